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
	"agy-auto/internal/git"
)

func (c *call) walkIndex(visit func(git.IndexEntry)) error {
	return c.config().WalkIndex(c.git.Repository, visit)
}

// inspectsWorkTree reports the code that git runs when it compares the work
// tree with the index: drivers, and git itself inside every nested repository
// that the index lists. Only those that the repository keeps as submodules are its own.
func (c *call) inspectsWorkTree() {
	if c.usesDrivers(); c.git.Tree == "" {
		return
	}
	err := c.walkIndex(func(e git.IndexEntry) {
		if e.IsGitlink() {
			c.entersNested(path.Join(c.git.Tree, string(e.Name), ".git"))
		}
	})
	if err != nil {
		c.runsForRepository("has an index that cannot be read")
	}
}

// rootsOf returns trees that hold all that the pathspecs may match.
func (c *call) rootsOf(specs []Word) (roots []string) {
	for _, spec := range specs {
		root, ok := c.sh.Resolve(c.at(spec), false)
		if !ok || strings.ContainsAny(spec.Text, `:*?[\`) {
			root = c.git.Tree
		}
		roots = append(roots, root)
	}
	return roots
}

// holdsChanges reports whether a tracked file that a pathspec may match differs from the index.
func (c *call) holdsChanges(specs []Word) bool {
	roots, changed := c.rootsOf(specs), false
	err := c.walkIndex(func(e git.IndexEntry) {
		file := c.git.Tree + "/" + string(e.Name)
		if !changed && slices.ContainsFunc(roots, func(root string) bool { return within(file, root) }) {
			info, err := os.Lstat(file)
			changed = err == nil && !e.Describes(info)
		}
	})
	return changed || err != nil
}

// untracks reports the files that leave the index. Those that are named count even if the line has yet to stage them.
func (c *call) untracks(specs []Word) {
	var files, patterns []string
	for _, spec := range c.orHere(specs) {
		name, included := c.pathspec(spec)
		switch file, ok := c.sh.Resolve(c.at(name), false); {
		case !included:
		case !ok:
			c.runsForRepository("--cached " + spec.Text) // The broker will see it.
		case strings.HasPrefix(spec.Text, ":(") || strings.ContainsAny(name.Text, `[\`):
			patterns = append(patterns, "*")
		default:
			files, patterns = append(files, file), append(patterns, file, file+"/*")
		}
	}
	// In a pathspec a wildcard matches a slash too.
	flat := func(name string) string { return strings.ReplaceAll(name, "/", "\x00") }
	quotable := !c.concealsRepositoryFile("index")
	err := c.walkIndex(func(e git.IndexEntry) {
		file := c.git.Tree + "/" + string(e.Name)
		if quotable && slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(flat(pattern), flat(file))
			return matched || within(file, pattern)
		}) {
			files = append(files, file)
		}
	})
	if err != nil || !quotable {
		c.does(imports, "--cached, with an index that cannot be read")
	}
	c.sh.Emit(effect.Effect{Kind: effect.Untrack, Files: files, Detail: c.name + " --cached " + joined(specs).Text})
}

// readsEditedDotenvs reports the tracked .env files that have changed and that the
// operands take in. They are often committed with placeholders and filled in afterwards.
// Like a script's, the read is left to the jail, where the broker conceals them.
func (c *call) readsEditedDotenvs() {
	_ = c.walkIndex(func(e git.IndexEntry) { // inspectsWorkTree reports an index that cannot be read
		if !bytes.Contains(e.Name, []byte(".env")) {
			return
		}
		file := c.git.Tree + "/" + string(e.Name)
		if info, err := os.Lstat(file); err == nil && !e.Describes(info) && c.operandsTakeIn(file) {
			if c.concealsRepositoryFile("index") {
				file = c.git.Tree + "/.env" // The name is from outside the project.
			}
			c.sh.Emit(effect.Effect{Kind: effect.Read, Path: file, Program: c.program, Scripted: true})
		}
	})
}

// operandsTakeIn reports whether the pathspecs among the operands, if there are any, may match a file.
func (c *call) operandsTakeIn(file string) bool {
	narrowed, matched := false, false
	for i, operand := range c.operands {
		name, included := c.pathspec(operand)
		root, ok := c.sh.Resolve(c.at(name), false)
		byWildcard, _ := path.Match(path.Base(name.Text), path.Base(file))
		matches := ok && within(file, root) || byWildcard
		switch {
		case !included && matches:
			return false
		case included && (c.dashes && i >= c.beforeDashes || c.exists(name) || strings.Contains(name.Text, "*")):
			narrowed, matched = true, matched || matches || !ok
		}
	}
	return matched || !narrowed
}

// entersNested reports the repository that a .git entry stands for, unless it is the project's own or a submodule.
func (c *call) entersNested(entry string) {
	if nested, ok := git.Open(lineFiles{c}, path.Dir(entry)); ok && !within(nested.Dir, c.git.Common) {
		c.runsForRepository("enters a nested repository")
	}
}

// maxStaged bounds the search for nested repositories.
const maxStaged = 20_000

// stagesNested looks for the repositories that git add would put in the index,
// where the next git command of the same line would enter them.
func (c *call) stagesNested(spec Word) {
	name, included := c.pathspec(spec)
	if strings.ContainsAny(name.Text, "*?[") {
		name = c.top()
	}
	root, ok := c.resolve(name)
	if !included || !ok || !c.isDir(name) {
		return
	}
	obeys, left := c.obeysIgnores(), maxStaged
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch left--; {
		case entry == nil:
			return nil
		case left < 0 || err != nil:
			c.runsForRepository("cannot look through all of " + root)
			return fs.SkipAll
		case path.Base(file) == ".git":
			c.entersNested(file)
		case !obeys || path.Dir(file) != c.git.Tree || !entry.IsDir() || !git.Ignored(c.git.Tree, file+"/.git"):
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// obeysIgnores reports whether the call passes over what the top .gitignore on the disk ignores.
func (c *call) obeysIgnores() bool {
	name := c.git.Tree + "/.gitignore"
	rules, known := c.fileText(name)
	onDisk, _ := git.Disk{}.Read(name)
	return known && rules == onDisk && c.unlisted == "" && !c.has("-f --force")
}

// usesDrivers reports a Run if the configuration has git start one of the
// project's own files, which anything that works in the project can change.
func (c *call) usesDrivers() {
	if c.git.Tree == "" {
		return
	}
	for _, s := range c.settings() {
		if !s.key.Is(git.Inspector) {
			continue
		}
		for word := range strings.FieldsSeq(s.text) {
			file := under(c.top(), literal(strings.Trim(word, `"'`)))
			if resolved, _ := c.resolve(file); within(resolved, c.git.Tree) && c.exists(file) && !c.isDir(file) {
				c.runsForRepository("starts a working file as a driver")
			}
		}
	}
}
