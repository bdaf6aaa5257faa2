// Package rails finds the changes that a branch makes to frozen paths. The gate
// stops the agent's own writes; this catches whatever reached the branch anyway.
package rails

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/gate/policy"
	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/fspath"
)

// Violation is a change under a rail.
type Violation struct {
	Path string `json:"path"`
	// Change says in a few words what happened to the path.
	Change string `json:"change"`
	Rail   string `json:"rail"`
}

// Outcome is what Guard found.
type Outcome struct {
	// Rails counts the base's globs that could apply to the changed paths.
	Rails      int         `json:"rails"`
	Changes    int         `json:"changes"`
	Violations []Violation `json:"violations"`
}

// Guard compares head with base in the repository that holds dir. An empty head
// is the checkout, uncommitted work included. The rails come from base alone,
// so that a branch cannot excuse itself.
func Guard(dir, base, head string) (Outcome, error) {
	repo := repository(dir)
	base, err := repo.commit(base)
	if err != nil {
		return Outcome{}, err
	}
	tip, changes, err := repo.changes(base, head)
	if err != nil {
		return Outcome{}, err
	}
	projects, err := repo.parentsOf(base, path.Dir(policy.ProjectFile))
	if err != nil {
		return Outcome{}, err
	}
	rails, err := railsAt(repo, base, concerned(projects, changes))
	if err != nil {
		return Outcome{}, fmt.Errorf("the base's rails: %w", err)
	}
	outcome := Outcome{Changes: len(changes), Violations: []Violation{}}
	for _, globs := range rails {
		outcome.Rails += len(globs)
	}
	for _, c := range changes {
		if rail, ok := rails.over(c); ok {
			outcome.Violations = append(outcome.Violations, Violation{c.path, c.what, rail})
		} else if !c.uncommitted {
			outcome.Violations = append(outcome.Violations, rails.lifted(repo, tip, c)...)
		}
	}
	return outcome, nil
}

// railSet holds the frozen globs of each project, by its directory in the repository.
type railSet map[string][]string

// concerned keeps the root, and the projects that hold a change.
func concerned(projects []string, changes []change) []string {
	dirs := map[string]bool{".": true}
	for _, c := range changes {
		for dir := path.Dir(c.path); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return slices.DeleteFunc(projects, func(project string) bool { return !dirs[project] })
}

func railsAt(repo repository, commit string, projects []string) (railSet, error) {
	files := make([]string, len(projects))
	for i, project := range projects {
		files[i] = path.Join(project, policy.ProjectFile)
	}
	texts, err := repo.read(commit, files)
	if err != nil {
		return nil, err
	}
	rails := railSet{}
	for i, file := range files {
		if text, ok := texts[file]; ok {
			parsed, err := policy.Parse(file, text)
			if err != nil {
				return nil, err
			}
			rails[projects[i]] = parsed.Rails.Frozen
		}
	}
	return rails, nil
}

// over returns a rail that covers the change. Letter case is ignored, since a
// checkout on macOS lays Tests/a over tests/a.
func (r railSet) over(c change) (string, bool) {
	for project := c.path; project != "."; {
		project = path.Dir(project)
		for _, glob := range r[project] {
			pattern, rel := fspath.Fold(glob), fspath.Fold(strings.TrimPrefix(c.path, project+"/"))
			fixed, _ := doublestar.SplitPattern(pattern)
			if pathglob.Covers(pattern, rel) || c.leadsOn && fspath.Within(fixed, rel) {
				return path.Join(project, glob), true
			}
		}
	}
	return "", false
}

// lifted returns the rails that a change to a policy file takes away. Once
// merged, that change would let the next branch through.
func (r railSet) lifted(repo repository, tip string, c change) []Violation {
	project := path.Dir(path.Dir(c.path))
	if c.path != path.Join(project, policy.ProjectFile) {
		return nil
	}
	kept, _ := railsAt(repo, tip, []string{project}) // a file that cannot be read keeps no rail
	var lifted []Violation
	for _, glob := range r[project] {
		if !slices.Contains(kept[project], glob) {
			lifted = append(lifted, Violation{c.path, "rail removed", path.Join(project, glob)})
		}
	}
	return lifted
}
