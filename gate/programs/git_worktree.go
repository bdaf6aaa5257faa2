package programs

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
)

// workTree reports what a call of git does to the working files that its pathspecs match.
type workTree struct{ *call }

func (c *call) workTree() workTree { return workTree{c} }

// pathspec is the path that a pathspec names; ok is false for one that excludes.
func (t workTree) pathspec(spec Word) (name Word, ok bool) {
	rest, magic := strings.CutPrefix(spec.Text, ":")
	if spec.Unknown || !magic {
		return spec, true
	}
	s := scanner{text: rest}
	words := s.span("/!^")
	if s.accept("(") {
		words, _ = s.delimited(")")
	}
	s.accept(":")
	name = literal(rest[s.pos:])
	switch {
	case strings.ContainsAny(words, "!^") || strings.Contains(words, "exclude"):
		return name, false
	case strings.Contains(words, "/") || strings.Contains(words, "top"):
		return under(t.git.top(), name), true
	}
	return name, true
}

// orHere adds the working directory to pathspecs that name nothing, or only exclude.
func (t workTree) orHere(specs []Word) []Word {
	for _, spec := range specs {
		if _, ok := t.pathspec(spec); ok {
			return specs
		}
	}
	return literals(".")
}

// rootsOf returns trees that hold all that the pathspecs may match.
func (t workTree) rootsOf(specs []Word) (roots []string) {
	for _, spec := range specs {
		root, ok := t.resolveLink(spec)
		if !ok || strings.ContainsAny(spec.Text, `:*?[\`) {
			root = t.git.Tree
		}
		roots = append(roots, root)
	}
	return roots
}

// fileInRevision is the file in a word such as HEAD:README.md or :2:./main.go.
func (t workTree) fileInRevision(revision Word) (Word, bool) {
	text := revision.Text
	// A date in braces may hold a colon of its own.
	if at := strings.Index(text, "}:"); at >= 0 {
		text = text[at:]
	}
	before, name, found := strings.Cut(text, ":")
	if before == "" && len(name) > 1 && name[1] == ':' {
		name = name[2:]
	}
	switch {
	case !found || name == "" || name[0] == '/' || strings.ContainsAny(name, "$`") && revision.Unknown:
		return Word{}, false
	case revision.Unknown:
		t.run(revision.Text)
		name = strings.Trim(name, `"'`)
	}
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		return literal(name), true
	}
	return under(t.git.top(), literal(name)), true
}

// namesFiles reports whether git checkout would take a word for paths rather than for a revision.
func (t workTree) namesFiles(word Word) bool {
	switch {
	case word.Unknown:
		return word.Beneath != ""
	case strings.ContainsAny(word.Text, "*?[") || strings.HasPrefix(word.Text, ":"):
		return true
	}
	return t.exists(word) && (word.Text[0] == '.' || t.git.refs().Target("refs/heads/"+word.Text) == "")
}

// touchPathspecs reports what r does to the files that pathspecs match. git acts on links themselves.
func (t workTree) touchPathspecs(specs []Word, r role) {
	for _, spec := range specs {
		name, ok := t.pathspec(spec)
		wildcard := strings.IndexAny(name.Text, "*?[")
		switch {
		case !ok:
		case name.Unknown:
			t.touch(name, r|itself)
		case wildcard >= 0 && r.has(tree):
			dir := name.Text[:strings.LastIndex(name.Text[:wildcard], "/")+1]
			t.touchTracked(literal(dir+"."), r|some)
		default:
			t.touchTracked(name, r)
		}
	}
}

// touchTracked reports an effect on what git tracks at a path, which in a directory is not everything.
func (t workTree) touchTracked(name Word, r role) {
	switch {
	case !t.isDir(name) || t.isLink(name):
		r &^= tree | some
	case r.has(writes):
		r |= some
	case r.has(reads) && r.has(some):
		r &^= some
	}
	t.touch(name, r|itself)
}

// readsUnignored reads the files that a pathspec matches. Ignored ones are passed over.
func (t workTree) readsUnignored(spec Word) {
	dir, ok := t.resolveLink(spec)
	if ok && t.isDir(spec) && !t.isLink(spec) && t.obeysIgnores() {
		t.sh.Emit(effect.Effect{Kind: effect.Read, Path: dir, Extent: effect.Tree, Unignored: t.git.Tree, Detail: t.name})
	} else {
		t.touchPathspecs([]Word{spec}, reads|tree)
	}
}

// obeysIgnores reports whether the call passes over what the top .gitignore on the disk ignores.
func (t workTree) obeysIgnores() bool {
	name := t.git.Tree + "/.gitignore"
	rules, known := t.fileText(name)
	onDisk, _ := git.Disk{}.Read(name)
	return known && rules == onDisk && t.unlisted == "" && !t.has("-f --force")
}

// discards reports the dropping of changes where specs may match, with what the rules need to tell whose they are.
func (t workTree) discards(d git.Discard, specs []Word, cause string) {
	e := effect.Effect{Kind: effect.DiscardWork, Detail: strings.TrimSpace(t.name + " " + cause)}
	recurses := t.has("--recurse-submodules") || t.exists(under(t.git.top(), literal(".gitmodules"))) &&
		slices.ContainsFunc(t.git.config.all(), func(s setting) bool { return s.key == "submodule.recurse" })
	understood := t.unlisted == "" && !joined(t.words).Unknown && len(t.git.config.overrides) == 0 && !t.has("-e --exclude")
	if understood && !recurses && t.git.Tree != "" && len(specs) > 0 && !t.git.conceals("index") {
		d.Repository, d.Roots = t.git.Repository, t.rootsOf(specs)
		e.Discard = &d
	}
	t.sh.Emit(e)
}

// overwrites reports that files are replaced by another version. Taking a side of a conflict loses nothing.
func (t workTree) overwrites(specs []Word, source string) {
	if !t.has("--ours --theirs") || !t.git.hasConflict() {
		t.discards(git.Discard{Source: source}, specs, joined(specs).Text)
	}
	t.touchPathspecs(specs, writes|tree)
}
