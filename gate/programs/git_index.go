package programs

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// maxStaged bounds the search for nested repositories.
const maxStaged = 20_000

// index reports what a call of git does that only the index shows.
type index struct{ *call }

func (c *call) index() index { return index{c} }

func (x index) walk(visit func(git.IndexEntry)) error {
	return x.git.config.files().WalkIndex(x.git.Repository, visit)
}

// compare reports the code that git runs when it compares the work
// tree with the index: drivers, and git itself inside every nested repository
// that the index lists. Only those that the repository keeps as submodules are its own.
func (x index) compare() {
	if x.git.usesDrivers(); x.git.Tree == "" || x.sh.SkipsCode() {
		return
	}
	err := x.walk(func(e git.IndexEntry) {
		if e.IsGitlink() {
			x.entersNested(path.Join(x.git.Tree, string(e.Name), ".git"))
		}
	})
	if err != nil {
		x.runsForRepository("has an index that cannot be read")
	}
}

// holdsChanges reports whether a tracked file that a pathspec may match differs from the index.
func (x index) holdsChanges(specs []Word) bool {
	roots, changed := x.workTree().rootsOf(specs), false
	err := x.walk(func(e git.IndexEntry) {
		file := x.git.Tree + "/" + string(e.Name)
		if !changed && slices.ContainsFunc(roots, func(root string) bool { return fspath.Within(file, root) }) {
			info, err := os.Lstat(file)
			changed = err == nil && !e.Describes(info)
		}
	})
	return changed || err != nil
}

// untracks reports the files that leave the index. Those that are named count even if the line has yet to stage them.
func (x index) untracks(specs []Word) {
	var files, patterns []string
	for _, spec := range x.workTree().orHere(specs) {
		name, included := x.workTree().pathspec(spec)
		switch file, ok := x.resolveLink(name); {
		case !included:
		case !ok:
			x.runsForRepository("--cached " + spec.Text) // The broker will see it.
		case strings.HasPrefix(spec.Text, ":(") || strings.ContainsAny(name.Text, `[\`):
			patterns = append(patterns, "*")
		default:
			files, patterns = append(files, file), append(patterns, file, file+"/*")
		}
	}
	// In a pathspec a wildcard matches a slash too.
	flat := func(name string) string { return strings.ReplaceAll(name, "/", "\x00") }
	quotable := !x.git.conceals("index")
	err := x.walk(func(e git.IndexEntry) {
		file := x.git.Tree + "/" + string(e.Name)
		if quotable && slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(flat(pattern), flat(file))
			return matched || fspath.Within(file, pattern)
		}) {
			files = append(files, file)
		}
	})
	if err != nil || !quotable {
		x.does(imports, "--cached, with an index that cannot be read")
	}
	x.sh.Emit(effect.Effect{Kind: effect.Untrack, Files: files, Detail: x.name + " --cached " + joined(specs).Text})
}

// readsEditedDotenvs reports the tracked .env files that have changed and that the
// operands take in. They are often committed with placeholders and filled in afterwards.
// Like a script's, the read is left to the jail, where the broker conceals them.
func (x index) readsEditedDotenvs() {
	_ = x.walk(func(e git.IndexEntry) { // compare reports an index that cannot be read
		if !bytes.Contains(e.Name, []byte(".env")) {
			return
		}
		file := x.git.Tree + "/" + string(e.Name)
		if info, err := os.Lstat(file); err == nil && !e.Describes(info) && x.operandsTakeIn(file) {
			if x.git.conceals("index") {
				file = x.git.Tree + "/.env" // The name is from outside the project.
			}
			x.sh.Emit(effect.Effect{Kind: effect.Read, Path: file, Program: x.program, Scripted: true})
		}
	})
}

// operandsTakeIn reports whether the pathspecs among the operands, if there are any, may match a file.
func (x index) operandsTakeIn(file string) bool {
	narrowed, matched := false, false
	for i, operand := range x.operands {
		name, included := x.workTree().pathspec(operand)
		root, ok := x.resolveLink(name)
		byWildcard, _ := path.Match(path.Base(name.Text), path.Base(file))
		matches := ok && fspath.Within(file, root) || byWildcard
		switch {
		case !included && matches:
			return false
		case included && (x.dashes && i >= x.beforeDashes || x.exists(name) || strings.Contains(name.Text, "*")):
			narrowed, matched = true, matched || matches || !ok
		}
	}
	return matched || !narrowed
}

// entersNested reports the repository that a .git entry stands for, unless it is the project's own or a submodule.
func (x index) entersNested(entry string) {
	if nested, ok := git.Open(x.gitFiles(), path.Dir(entry)); ok && !fspath.Within(nested.Dir, x.git.Common) {
		x.runsForRepository("enters a nested repository")
	}
}

// stagesNested looks for the repositories that git add would put in the index,
// where the next git command of the same line would enter them.
func (x index) stagesNested(spec Word) {
	name, included := x.workTree().pathspec(spec)
	if strings.ContainsAny(name.Text, "*?[") {
		name = x.git.top()
	}
	root, ok := x.resolve(name)
	if !included || !ok || !x.isDir(name) || x.sh.SkipsCode() {
		return
	}
	obeys, left := x.workTree().obeysIgnores(), maxStaged
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch left--; {
		case entry == nil:
			return nil
		case left < 0 || err != nil:
			x.runsForRepository("cannot look through all of " + root)
			return fs.SkipAll
		case path.Base(file) == ".git":
			x.entersNested(file)
		case !obeys || path.Dir(file) != x.git.Tree || !entry.IsDir() || !git.Ignored(x.git.Tree, file+"/.git"):
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}
