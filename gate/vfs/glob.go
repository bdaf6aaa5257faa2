package vfs

import (
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/pattern"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

const (
	maxMatches = 2000   // paths that one pattern is expanded to
	maxListed  = 20_000 // directory entries that all patterns look at
)

// errTooMany reports a pattern that costs too much to expand.
var errTooMany = errors.New("too many files")

// Glob returns the sorted paths that match a shell pattern, spelled as the
// shell would spell them. Paths that the line removed still match, since the
// removal may not have happened. A relative pattern starts from the resolved
// directory start, and listed is told of each directory that gives away names.
func (f *FS) Glob(start, glob string, listed func(dir string)) ([]string, error) {
	found, first := []string{""}, true
	for rest, more := glob, true; more; {
		var part, slash string
		if part, rest, more = strings.Cut(rest, "/"); more {
			slash = "/"
		}
		if !pattern.HasMeta(part, 0) {
			for i := range found {
				found[i] += Unescape(part) + slash
			}
			continue
		}
		var err error
		if found, err = f.matchPart(start, found, part, slash, first, listed); err != nil {
			return nil, err
		}
		first = false
	}
	found = slices.DeleteFunc(found, func(name string) bool {
		p, err := f.Resolve(start, name, false)
		if err != nil {
			return errors.Is(err, fspath.ErrLinkLoop)
		}
		kind := f.Kind(p)
		if kind == Absent {
			kind = f.onDisk(p).kind
		}
		return kind == Absent || kind != Dir && strings.HasSuffix(name, "/")
	})
	slices.Sort(found)
	return found, nil
}

// matchPart extends each of the parents with its entries that match part.
func (f *FS) matchPart(start string, parents []string, part, slash string, first bool, listed func(string)) ([]string, error) {
	matches, err := matcher(part)
	if err != nil {
		return nil, err
	}
	hidden := strings.HasPrefix(Unescape(part), ".")
	var found []string
	for _, parent := range parents {
		dir, err := f.Resolve(start, parent, true)
		if errors.Is(err, fspath.ErrLinkLoop) {
			continue
		} else if err != nil {
			return nil, err
		}
		before := len(found)
		names, err := f.names(dir)
		for _, name := range names {
			if (hidden || name[0] != '.') && matches(name) {
				found = append(found, parent+name+slash)
			}
		}
		if first && f.Kind(dir) == Dir || len(found) > before {
			listed(dir)
		}
		if err != nil || len(found) > maxMatches {
			return nil, errTooMany
		}
	}
	return found, nil
}

// MatchStar matches a name against a pattern that is plain text but for at most one "*".
func MatchStar(pattern, name string) bool {
	before, after, wild := strings.Cut(pattern, "*")
	return name == pattern || wild && strings.HasPrefix(name, before) && strings.HasSuffix(name[len(before):], after)
}

// Match reports whether a shell pattern matches a name. A bad pattern matches nothing.
func Match(pattern, name string) bool {
	matches, err := matcher(pattern)
	return err == nil && matches(name)
}

func matcher(part string) (func(name string) bool, error) {
	// Most patterns are like *.go, and compiling one costs more than the listing.
	if strings.Count(part, "*") <= 1 && !strings.ContainsAny(part, `?[\(`) {
		return func(name string) bool { return MatchStar(part, name) }, nil
	}
	expr, err := pattern.Regexp(part, pattern.EntireString)
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(expr)
	return func(name string) bool { return compiled.MatchString(name) || compiled.MatchString(bytewise(name)) }, err
}

// bytewise is a name as the C locale sees it, where ? matches one byte.
func bytewise(name string) string {
	if utf8.RuneCountInString(name) == len(name) {
		return name
	}
	runes := make([]rune, len(name))
	for i := range len(name) {
		runes[i] = rune(name[i])
	}
	return string(runes)
}

// names lists what is, was or may be in a directory.
func (f *FS) names(dir string) ([]string, error) {
	if f.listed += 1 + len(f.changes); f.listed > maxListed {
		return nil, errTooMany
	}
	var names []string
	for p := range f.changes {
		if p != "/" && path.Dir(p) == dir {
			names = append(names, path.Base(p))
		}
	}
	if f.onDisk(dir).kind == Dir {
		// A view may have some of a directory's entries elsewhere.
		for _, real := range slices.Compact([]string{dir, f.Real(dir)}) {
			more, err := f.readNames(real)
			if err != nil {
				return nil, err
			}
			if real == dir && f.view != nil {
				more = slices.DeleteFunc(more, func(name string) bool { return f.view.Unlisted(path.Join(dir, name)) })
			}
			names = append(names, more...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// readNames lists a real directory. One that cannot be read is empty, as it is to a shell.
func (f *FS) readNames(dir string) ([]string, error) {
	file, err := text.Open(dir, os.O_RDONLY, 0)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	names, err := file.Readdirnames(maxListed - f.listed + 1)
	if f.listed += len(names); f.listed > maxListed {
		return nil, errTooMany
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

// Unescape removes the backslashes that quote characters in a pattern.
func Unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		out = append(out, s[i])
	}
	return string(out)
}
