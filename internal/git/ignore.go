package git

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// Ignored reports whether the .gitignore files of a work tree certainly ignore
// the file at the resolved path file. In doubt it says no.
func Ignored(workTree, file string) bool {
	// Nothing can be let back in below a directory that is ignored.
	for p := file; p != workTree && fspath.Within(p, workTree); p = path.Dir(p) {
		if lastMatch(workTree, p, p != file) {
			return true
		}
	}
	return false
}

// lastMatch goes by the last pattern for p, in the nearest .gitignore that has one.
func lastMatch(workTree, p string, isDir bool) (ignored bool) {
	for dir := path.Dir(p); fspath.Within(dir, workTree) && dir != "/"; dir = path.Dir(dir) {
		// git reads no .gitignore through a link.
		if target, _ := fspath.Resolve(dir, ".gitignore", true); target != dir+"/.gitignore" {
			continue
		}
		rules, _ := text.ReadFile(dir + "/.gitignore") // most directories have none
		matched := false
		for line := range strings.Lines(string(rules)) {
			pattern, negated := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
			// git has no braces, and doublestar no named classes.
			odd := strings.ContainsAny(pattern, "{}") || strings.Contains(pattern, "[:")
			applies := negated // An odd pattern may let any file back in, and is not known to ignore one.
			if !odd {
				applies = matches(pattern, p[len(dir)+1:], isDir, negated)
			}
			if applies {
				matched, ignored = true, !negated
			}
		}
		if matched {
			return ignored
		}
	}
	return false
}

func matches(pattern, rel string, isDir, anyCase bool) bool {
	pattern, dirsOnly := strings.CutSuffix(pattern, "/")
	if pattern == "" || pattern[0] == '#' && !anyCase || dirsOnly && !isDir {
		return false
	}
	if !strings.Contains(pattern, "/") {
		rel = path.Base(rel)
	}
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*" // what is in a directory, and not the directory
	}
	if anyCase { // core.ignoreCase may be on
		pattern, rel = strings.ToLower(pattern), strings.ToLower(rel)
	}
	matched, _ := doublestar.Match(strings.TrimPrefix(pattern, "/"), rel) // a bad pattern matches nothing, as in git
	return matched
}
