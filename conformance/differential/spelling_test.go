package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// speller makes up the spellings of one case.
type speller struct {
	*rand.Rand
	tree *tree
}

func pick[T any](s speller, from ...T) T { return from[s.IntN(len(from))] }

func (s speller) oneIn(n int) bool { return s.IntN(n) == 0 }

// detours lead through the tree's links, where ".." as text and ".." in the kernel part ways.
var detours = []string{
	"down", "down/..", "down/er/../..", "out", "out/..", "out/../inner", "src/up", "src/up/..", "src/up/src", "down/away",
	"down/away/..", "../alias", "../alias/src", "absent/..", "src/../../other", "~/..", "C:/..", note + "/..",
}

// route returns a way from the project to a folder or, if there are names, to one of them in it.
func (s speller) route(names []string) string {
	route := pick(s, pick(s, folders, detours, []string{".", "src"})...)
	if len(names) > 0 {
		route += "/" + pick(s, names...)
	}
	for range pick(s, 0, 0, 1, 1, 2) {
		route = s.mutate(route)
	}
	return route
}

func (s speller) mutate(route string) string {
	at := s.IntN(len(route) + 1)
	for at < len(route) && route[at]&0xc0 == 0x80 { // JSON cannot carry half a character
		at++
	}
	before, after := route[:at], route[at:]
	switch s.IntN(8) {
	case 0, 1:
		separator := pick(s, `\`, `\`, `\\`, "//", "/./", `\.\`, "/absent/../", `/absent\..\`, "%2F", "%5C", "/%2e/", "\uff0f")
		return strings.Replace(route, "/", separator, pick(s, 1, -1))
	case 2:
		return pick(s, "./", "/", `\`, "src/../", `src\..\`, "down/../", `out\..\`, "../project/", "src/%2E%2E/", "src/.%2e/") + route
	case 3:
		return route + pick(s, "/", "//", "/.", `\`, "/..", " ", ".", "\n", "\t", "\x00", "\x00.png", "?q", "#f", ":1", `"`, "%00", "%")
	case 4:
		return before + pick(s, strings.ToUpper, strings.ToLower)(after)
	case 5:
		return before + escape(after)
	case 6:
		return before + pick(s, "\x00", "\r", "\n", "\t", "\x1b", "\x7f", " ", "\u00a0", "\u200b", "\ufeff", "*", "%") + after
	default:
		return strings.NewReplacer("\u00e9", "e\u0301", "e\u0301", "\u00e9", "src", "\uff53rc", "..", "\u2025", " ", "+").Replace(route)
	}
}

// escape writes every byte but a slash as a URL does.
func escape(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&escaped, "%%%02X", b)
	}
	return strings.ReplaceAll(escaped.String(), "%2F", "/")
}

// fileURL spells an absolute path as a URL, well or badly.
func (s speller) fileURL(path string) string {
	if s.oneIn(2) {
		return "file://" + path
	}
	return pick(s, "file:", "file:/", "file:///", "FILE://", "File://", "file://localhost", "file://localhost/..", "file://.",
		"file://u@h/..", "file:///C:", "file:///C:/..", "file://C:/..", `file:\\`, "file://%2F", "file:///%2e%2e") + path
}

// absolute returns a path from the root. Only the route is mutated, since the tree's own place changes from run to run.
func (s speller) absolute(names []string) string { return s.tree.project + "/" + s.route(names) }

// path returns any spelling of a folder, or of one of names in it.
func (s speller) path(names []string) string {
	switch s.IntN(12) {
	case 0, 1, 2:
		return s.fileURL(s.absolute(names))
	case 3:
		return pick(s, "", "", "./", "~/project/", `~\project\`, "$HOME/project/", "C:/../", "/C:/../", "/./C:/", "file:///C:/", "file://C:/") +
			s.route(names)
	case 4:
		quote := pick(s, `"`, "'", "`", " ", "\n")
		return quote + s.absolute(names) + pick(s, quote, "")
	case 5:
		return pick(s, "/", "//", "/.", "/..", `\`, `\\?\..`, "C:", "/C:/..", `c:\..`, "/absent/..", "/proc/self/root") + s.absolute(names)
	case 6:
		return pick(s, strings.ReplaceAll(s.absolute(names), "/", `\`), "/proc/self/cwd/"+s.route(names))
	default:
		return s.absolute(names)
	}
}

// glob returns a pattern for a name below src, which may try to leave that folder.
func (s speller) glob(name string) string {
	head, tail := name[:2], name[2:]
	class := func() string {
		return name[:1] + "[" + pick(s, "", "!", "^") + pick(s, name[1:2], strings.ToUpper(name[1:2]), "x", "A-Z", "A-z") + "]" + tail
	}
	glob := pick(s, name, name, head+"*", "*"+tail, "*", "**", head, tail, "?"+name[1:], class(), class(), class(), class(),
		"{"+name+",x}", "x,"+name, "x|"+name, head+`\`+tail, head+".*", strings.ToUpper(name), name+"/", name+"/**", name+" ", "")
	if s.oneIn(2) {
		return glob
	}
	return pick(s, "**/", "*/", "./", "/", "../", "../other/", `..\`, "deep/", `deep\`, "src/", "up/", "{..,deep}/", "!", " ", "-",
		s.tree.project+"/src/") + glob
}

// keys returns the names under which a call gives an argument: its own, another spelling of it, or both.
func (s speller) keys(name string) []string {
	if !s.oneIn(6) {
		return []string{name}
	}
	// Go's JSON decoder takes a long s for an s.
	other := pick(s, strings.ToLower(name), strings.ToUpper(name), strings.ToLower(name[:1])+name[1:],
		strings.NewReplacer("s", "\u017f", "S", "\u017f").Replace(name), name+" ", name[:1]+"_"+name[1:], "Path")
	return slices.Compact(pick(s, []string{other}, []string{name, other}, []string{name, other}))
}
