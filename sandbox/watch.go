package sandbox

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
)

// watched lists what decides which code runs later and that the jail cannot
// protect: a mount needs something to stand on, and Landlock has no exceptions.
func (p *plan) watched() (items []guard.Item) {
	if p.ReadOnly {
		return nil
	}
	landlock := p.base.Backend == jail.Landlock
	for _, project := range p.Projects {
		if _, err := os.Lstat(project + "/.git"); err != nil || landlock {
			items = append(items, guard.Item{Base: project, Name: ".git", Kind: guard.Repository})
		}
		for _, name := range agy.CustomisationDirs {
			if landlock || !exists(project+"/"+name) {
				items = append(items, guard.Item{Base: project, Name: name, Kind: guard.Urgent})
			}
		}
	}
	if project, rel, ok := p.scope.Project(p.Extra); ok && landlock {
		items = append(items, guard.Item{Base: project, Name: rel, Kind: guard.Urgent})
	}
	for _, repo := range p.repos {
		if project, rel, _ := p.scope.Project(repo.tree); landlock && rel != "" {
			items = append(items, guard.Item{Base: project, Name: rel + "/.git", Kind: guard.Repository})
		}
	}
	for _, file := range p.steering {
		if project, rel, ok := p.scope.Project(file); ok && !slices.Contains(agy.CustomisationDirs, strings.SplitN(rel, "/", 2)[0]) {
			items = append(items, guard.Item{Base: project, Name: rel, Kind: guard.Absent})
		}
	}
	return items
}

// sweep takes out what has appeared in these trees, where the jail could not prevent it.
func (s *session) sweep(trees []string) {
	var now survey
	for _, tree := range trees {
		_ = now.add(s.scope, tree) // A tree that cannot be searched stops the next command.
	}
	s.guard.Sweep(s.committed, s.newcomers(now.steering)...)
}

// largeTree is the number of directories beyond which a second search would cost every command milliseconds.
const largeTree = 2000

// lastSearch returns the trees to sweep before exec returns. Of large projects those are
// only the parts where the user's own patterns can match, and the rest is left for later.
func (p *plan) lastSearch() (trees []string, rest bool) {
	if p.ReadOnly {
		return nil, false
	}
	if p.directories <= largeTree {
		return p.Projects, false
	}
	pol := p.scope.Policy
	for _, pattern := range slices.Concat(pol.Rails.Frozen, pol.Workspace.Protected) {
		if namesOnePlace(pattern) {
			continue // It is watched.
		}
		fixed, _ := doublestar.SplitPattern(pattern)
		for _, tree := range p.anchored(fixed) {
			if !within(path.Dir(tree), p.Projects) {
				return p.Projects, false
			}
			if target, ok := resolveAround(p.Projects, tree); ok && !within(target, trees) {
				trees = append(trees, target)
			}
		}
	}
	return trees, true
}

// newcomers picks the steering files that have appeared since the plan was made
// and that the agent may not write: frozen rails, and what agy loads.
func (p *plan) newcomers(steering []string) (items []guard.Item) {
	for _, file := range steering {
		if _, stood := slices.BinarySearch(p.standing, file); stood || holdsPackages(path.Base(file)) {
			continue
		}
		project, rel, inProject := p.scope.Project(file)
		harmless := p.scope.GateFile(file) && (disposable(rel) || p.onlyInstructs(file))
		if inProject && locked(p.scope, file) && !harmless {
			items = append(items, guard.Item{Base: project, Name: rel})
		}
	}
	return items
}

// onlyInstructs reports whether dir is one such as .agents with no more in it than a template brings: skills and rules.
func (p *plan) onlyInstructs(dir string) bool {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !slices.Contains(agy.CustomisationDirs, fspath.Fold(path.Base(dir))) {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return locked(p.scope, dir+"/"+entry.Name()) })
}

func approvalsDir(home agy.Home) string { return CacheDir(home) + "/approved" }

// Announce tells the confined commands that are running, such as a dev server,
// that a person has approved changes to these paths, so that they undo none.
func Announce(home agy.Home, paths []string) {
	dir := approvalsDir(home)
	if len(paths) == 0 || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	for _, file := range paths {
		_ = os.WriteFile(dir+"/"+state.Key(file), []byte(file), 0o600) // Unannounced, a change is set aside and not lost.
	}
	state.Tidy(dir, time.Now().AddDate(0, -1, 0))
}

// approved is guard.Approved: for this command, or for a call made while it runs.
func (s *session) approved(file string) bool {
	const clockSlack = 2 * time.Second
	for place := file; within(path.Dir(place), s.Projects); place = path.Dir(place) {
		info, err := os.Stat(approvalsDir(s.Home) + "/" + state.Key(place))
		if slices.Contains(s.Write, place) || err == nil && info.ModTime().After(s.started.Add(-clockSlack)) {
			return !locked(s.scope, file)
		}
	}
	return false
}
