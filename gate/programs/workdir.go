package programs

import (
	"path"
	"strings"

	"agy-auto/gate/effect"
)

// workdir finds files from where a program works.
type workdir struct {
	sh Shell
	// dir is where a flag has moved the program to.
	dir *Word
}

// resolveLink is resolve for a program that acts on a link itself.
func (d *workdir) resolveLink(word Word) (string, bool) { return d.sh.Resolve(d.at(word), false) }

// moveTo changes the directory that relative paths start from.
func (d *workdir) moveTo(dir Word) {
	dir = d.at(dir)
	d.dir = &dir
}

// at spells a path so that the shell, which has not moved, finds it.
func (d *workdir) at(word Word) Word {
	if d.dir == nil {
		return word
	}
	return under(*d.dir, word)
}

func (d *workdir) resolve(word Word) (string, bool) { return d.sh.Resolve(d.at(word), true) }

func (d *workdir) exists(word Word) bool {
	if word.Unknown || word.Text == "" {
		return false
	}
	exists, _ := d.sh.Stat(d.at(word))
	return exists
}

func (d *workdir) isDir(word Word) bool {
	if word.Unknown {
		return false
	}
	_, isDir := d.sh.Stat(d.at(word))
	return isDir
}

func (d *workdir) isLink(word Word) bool {
	followed, _ := d.resolve(word)
	own, _ := d.resolveLink(word)
	return followed != own
}

// fileText is a small file's text; ok is false if it is missing or cannot be told.
func (d *workdir) fileText(name string) (text string, ok bool) {
	contents := d.sh.Contents(d.at(literal(name)))
	if contents.Unknown {
		return "", false
	}
	return contents.Text, true
}

// input is what a program reads from a file operand; none, or "-", is its standard input.
func (d *workdir) input(file Word) Word {
	if file == (Word{}) || file.is("-") {
		return content(d.sh.Stdin())
	}
	return d.sh.Contents(d.at(file))
}

// findUp returns the nearest directory, from the program's own upwards, that holds name.
func (d *workdir) findUp(name string) (string, bool) {
	dir, ok := d.resolve(literal("."))
	for ok && !d.exists(literal(path.Join(dir, name))) {
		dir, ok = path.Dir(dir), dir != "/"
	}
	return dir, ok
}

// home is a path under the user's home directory.
func (d *workdir) home(name string) Word {
	home, set := d.sh.Getenv("HOME")
	if !set {
		home = unknown("~")
	}
	return under(home, literal(name))
}

// directoryIn is the directory that a variable names, or else one under home.
func (d *workdir) directoryIn(variable, underHome string) Word {
	if dir, set := d.sh.Getenv(variable); set && dir.Text != "" {
		return dir
	}
	return d.home(underHome)
}

// prefixOf is the directory above the bin directory that holds a program.
func (d *workdir) prefixOf(program string) Word {
	search, _ := d.sh.Getenv("PATH")
	for dir := range strings.SplitSeq(search.Text, ":") {
		if path.IsAbs(dir) && path.Dir(dir) != "/" && d.exists(literal(path.Join(dir, program))) {
			return literal(path.Dir(dir))
		}
	}
	return literal("/usr/local")
}

func (d *workdir) concealsFile(name string) bool {
	resolved, ok := d.resolve(literal(name))
	return !ok || d.sh.Conceals(effect.Effect{Kind: effect.Read, Path: resolved})
}
