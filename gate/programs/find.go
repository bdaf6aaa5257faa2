package programs

import (
	"slices"
	"strings"
)

// The words of find's language, by what follows them.
const (
	findNameTests  = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname"
	findValueTests = "-samefile -inum -size -perm -links"
	// An age says nothing of what a file is, and may well fit them all.
	findAgeTests = "-anewer -cnewer -mtime -mmin -atime -amin -ctime -cmin -Btime -Bmin"
	findSettings = "-type -xtype -maxdepth -mindepth -user -group -uid -gid -fstype -regextype -printf"
	findSwitches = "-a -and -print -print0 -ls -prune -quit -true -false -depth -d -xdev -mount -noleaf -daystart " +
		"-readable -writable -executable -nouser -nogroup -ignore_readdir_race -nowarn -warn"
)

// maxFindSteps bounds the roots times the words of the expression.
const maxFindSteps = 16 << 10

// finder reads find's expression from left to right.
type finder struct {
	*call
	roots []Word
	// follows says that links are followed, so found paths may lie anywhere.
	follows bool
	// groups holds the state of each open parenthesis, the whole expression first.
	groups []findGroup
	negate bool
	// prints is set by -print, printsAll if no test came before that, and printsOther by output that is not paths.
	prints, printsAll, printsOther bool
}

// findGroup tracks whether the files that get this far are a selection.
type findGroup struct {
	// outer: a test before the group selects. branch: a test since the last -o does.
	outer, branch bool
	// leaks says that an earlier branch lets every file through.
	leaks   bool
	negated bool
}

func findFiles(c *call) Stream {
	f := &finder{call: c, groups: []findGroup{{}}}
	words := f.readRoots(c.words)
	c.touchAll(f.roots, lists|tree)
	if len(f.roots)*len(words) > maxFindSteps {
		c.givesUp("directories and tests")
		return nil
	}
	for len(words) > 0 {
		words = f.step(words[0], words[1:])
	}
	if f.printsOther {
		return nil
	}
	every := f.printsAll || !f.prints && (f.groups[0].leaks || !f.groups[0].branch)
	return func() Word { return f.found(f.roots, every) }
}

func (f *finder) readRoots(words []Word) []Word {
	for ; len(words) > 0 && words[0].is("-H -L -P -E -X -s -x -O1 -O2 -O3 --"); words = words[1:] {
		f.follows = f.follows || words[0].is("-L")
	}
	for ; len(words) > 0 && !strings.HasPrefix(words[0].start(), "-") && !words[0].is("( !"); words = words[1:] {
		f.roots = append(f.roots, words[0])
	}
	if len(f.roots) == 0 {
		f.roots = literals(".")
	}
	f.follows = f.follows || slices.Contains(words, literal("-follow"))
	return words
}

// step reads one primary or operator and returns the words after it.
func (f *finder) step(word Word, rest []Word) []Word {
	group, negated := &f.groups[len(f.groups)-1], f.negate
	f.negate = false
	value, afterValue := Word{}, rest
	if len(rest) > 0 {
		value, afterValue = rest[0], rest[1:]
	}
	switch {
	case word.is("! -not"):
		f.negate = !negated
	case word.is("("):
		f.groups = append(f.groups, findGroup{outer: f.selective(), negated: negated})
	case word.is(")") && len(f.groups) > 1:
		selects := group.branch && !group.leaks && !group.negated
		f.groups = f.groups[:len(f.groups)-1]
		f.selects(selects)
	case word.is("-o -or ,"):
		group.leaks, group.branch = group.leaks || !group.branch, false
	case word.is(findNameTests):
		matchesAll := !value.Unknown && strings.Trim(value.Text, "*?./+") == ""
		f.selects(!negated && !matchesAll)
		return f.skip(value, afterValue)
	case word.is(findAgeTests), !word.Unknown && strings.HasPrefix(word.Text, "-newer"):
		return f.skip(value, afterValue)
	case word.is(findValueTests):
		f.selects(!negated && !value.is("+0 +0c +1c"))
		return f.skip(value, afterValue)
	case word.is("-empty"):
		f.selects(!negated)
	case word.is(findSettings):
		f.selects(!negated && word.is("-type -xtype") && value.is("l s p"))
		f.printsOther = f.printsOther || word.is("-printf")
		return f.skip(value, afterValue)
	case word.is("-print -print0"):
		f.prints, f.printsAll = true, f.printsAll || !f.selective()
	case word.is("-ls"):
		f.printsOther = true
	case word.is("-fprint -fprint0 -fls"):
		f.touch(value, writes)
		return afterValue
	case word.is("-fprintf"):
		f.touch(value, writes)
		return afterValue[min(1, len(afterValue)):]
	case word.is("-delete"):
		for _, root := range f.roots {
			f.touch(f.found([]Word{root}, !f.selective()), deletes|itself)
		}
	case word.is("-exec -execdir -ok -okdir"):
		return f.start(word, rest)
	case !word.is(findSwitches + " -follow"):
		f.run(word.Text)
	}
	return rest
}

// skip passes over a test's value, which may hide more words if it is unknown.
func (f *finder) skip(value Word, rest []Word) []Word {
	if value.opaque() && !value.Single {
		f.run(value.Text)
	}
	return rest
}

func (f *finder) selects(does bool) {
	group := &f.groups[len(f.groups)-1]
	group.branch = group.branch || does
}

func (f *finder) selective() bool {
	group := f.groups[len(f.groups)-1]
	return group.outer || group.branch
}

// found is the word for the paths that find comes upon.
func (f *finder) found(roots []Word, every bool) Word {
	switch {
	case f.follows:
		return unknown("what find reaches through links")
	case len(roots) == 1 && (roots[0].Scratch || f.exists(roots[0]) && !f.isDir(roots[0])):
		return roots[0]
	}
	return f.pathsUnder(roots, every)
}

// start analyses the command of an -exec and returns the words after it.
func (f *finder) start(action Word, words []Word) []Word {
	end := 0
	for ; end < len(words); end++ {
		if words[end].is(";") || words[end].is("+") && end > 0 && words[end-1].is("{}") {
			break
		}
		if words[end].opaque() {
			f.run(words[end].Text)
		}
	}
	f.printsOther = true
	for _, root := range f.roots {
		found := f.found([]Word{root}, !f.selective())
		started := Command{Argv: substitute(f.call, words[:end], "{}", found)}
		if action.is("-execdir -okdir") {
			// Each directory under the root has its turn; the jail bounds those that are not analysed.
			f.run(action.Text)
			started.Dir = &root
		}
		if action.is("-exec -execdir") && f.sh.Piped() {
			started.Stdin = prints(unknown("the input of find"))
		}
		if end > 0 {
			for range turns {
				f.sh.Exec(started)
			}
		}
	}
	// A command's status is a test too.
	f.selects(end > 0 && words[0].is("grep test ["))
	return words[min(end+1, len(words)):]
}
