package git

import (
	"errors"
	"os"
	"path"
	"slices"

	"agy-auto/internal/fspath"
)

// Discard is a call of git that drops changes to working files: restore, checkout of paths, clean or reset --hard.
type Discard struct {
	Repository
	// Roots are the trees in which it acts.
	Roots []string
	// Source is the revision that the files come from, if not the index. MovesHead says that the branch goes there too.
	Source    string
	MovesHead bool
	// Untracked and Ignored are the kinds of file that clean deletes. With neither, it acts on tracked files.
	Untracked, Ignored bool
}

var errCommits = errors.New("it leaves commits behind")

// Files returns the paths that it may change, each with the id of the staged contents that it drops there, if any.
// It goes by sizes and times, since comparing contents would run the project's filters. program is the git to ask.
func (d *Discard) Files(program string) (map[string]string, error) {
	q := Offline(program, d.Dir)
	q.Dir, q.Options = d.Tree, append(q.Options, "--work-tree", d.Tree)
	// The user's own configuration says what else is ignored.
	q.Env = append(q.Env, "HOME="+os.Getenv("HOME"), "XDG_CONFIG_HOME="+os.Getenv("XDG_CONFIG_HOME"))
	files := map[string]string{}
	add := func(name, staged string) {
		if file := path.Join(d.Tree, name); fspath.WithinAny(file, d.Roots) && files[file] == "" {
			files[file] = staged
		}
	}
	if d.Untracked || d.Ignored {
		args := []string{"ls-files", "-z", "--others"}
		if !d.Untracked {
			args = append(args, "--ignored")
		}
		if d.Untracked != d.Ignored {
			args = append(args, "--exclude-standard")
		}
		names, err := q.Ask(args...)
		for _, name := range SplitNames(names) {
			add(name, "")
		}
		return files, err
	}
	if d.MovesHead && d.Source != "HEAD" {
		if lost, err := q.Ask("rev-list", "--max-count=1", "--end-of-options", "HEAD", "^"+d.Source, "--"); err != nil || lost != "" {
			return nil, errCommits
		}
	}
	if d.Source != "" {
		if err := d.addStaged(q, add); err != nil {
			return nil, err
		}
	}
	return files, d.WalkIndex(func(e IndexEntry) {
		if file := d.Tree + "/" + string(e.Name); !e.IsGitlink() && fspath.WithinAny(file, d.Roots) {
			if info, err := os.Lstat(file); err != nil || !e.Matches(info.Size(), info.ModTime().UnixNano()) {
				add(string(e.Name), "")
			}
		}
	})
}

// addStaged adds the paths at which the index differs from HEAD, or from the source.
func (d *Discard) addStaged(q Query, add func(name, staged string)) error {
	for _, revision := range slices.Compact([]string{"HEAD", d.Source}) {
		diff, err := q.Ask("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules", "--end-of-options", revision, "--")
		if err != nil {
			return err
		}
		for _, staged := range ParseRaw(diff) {
			if revision != "HEAD" || IsNull(staged.ID) {
				staged.ID = ""
			}
			add(staged.Name, staged.ID)
		}
	}
	return nil
}
