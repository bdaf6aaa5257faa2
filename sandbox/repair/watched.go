package repair

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// watched lists what decides which code runs later and that the jail cannot
// protect: a mount needs something to stand on, and Landlock has no exceptions.
func watched(p *plan.Plan) (items []guard.Item) {
	if p.Grant.ReadOnly {
		return nil
	}
	landlock := p.Base.Backend == jail.Landlock
	for _, project := range p.Grant.Where.Projects {
		if _, err := os.Lstat(project + "/.git"); err != nil || landlock {
			items = append(items, guard.Item{Base: project, Name: ".git", Kind: guard.Repository})
		}
		for _, name := range agy.CustomisationDirs {
			if landlock || !fspath.Exists(project+"/"+name) {
				items = append(items, guard.Item{Base: project, Name: name, Kind: guard.Unchanged})
			}
		}
	}
	if project, rel, ok := p.Grant.Where.Project(p.Grant.Where.Extra); ok && landlock {
		items = append(items, guard.Item{Base: project, Name: rel, Kind: guard.Unchanged})
	}
	for _, repo := range p.Repos {
		if project, rel, _ := p.Grant.Where.Project(repo.Tree); landlock && rel != "" {
			items = append(items, guard.Item{Base: project, Name: rel + "/.git", Kind: guard.Repository})
		}
	}
	for _, file := range p.Found.Guarded {
		if project, rel, ok := p.Grant.Where.Project(file); ok && !slices.Contains(agy.CustomisationDirs, strings.SplitN(rel, "/", 2)[0]) {
			items = append(items, guard.Item{Base: project, Name: rel, Kind: guard.Absent})
		}
	}
	return items
}

// created picks the guarded files that have appeared since the plan was made
// and that the agent may not write: frozen rails, and what agy loads.
func created(p *plan.Plan, guarded []string) (items []guard.Item) {
	for _, file := range guarded {
		if _, existed := slices.BinarySearch(p.Existing, file); existed || plan.HoldsPackages(path.Base(file)) {
			continue
		}
		project, rel, inProject := p.Grant.Where.Project(file)
		harmless := p.Policy.Paths.GateFile(file) && (plan.Disposable(rel) || onlyInstructs(p, file))
		if inProject && p.Policy.Paths.Protected(file) && !harmless {
			items = append(items, guard.Item{Base: project, Name: rel})
		}
	}
	return items
}

// onlyInstructs reports whether dir is one such as .agents with no more in it than a template brings: skills and rules.
func onlyInstructs(p *plan.Plan, dir string) bool {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !slices.Contains(agy.CustomisationDirs, fspath.Fold(path.Base(dir))) {
		return false
	}
	entries, err := os.ReadDir(dir)
	isProtected := func(entry os.DirEntry) bool { return p.Policy.Paths.Protected(dir + "/" + entry.Name()) }
	return err == nil && !slices.ContainsFunc(entries, isProtected)
}
