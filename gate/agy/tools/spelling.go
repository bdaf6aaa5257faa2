package tools

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/agy/hook"
	"agy-auto/internal/fspath"
)

// readings lists the ways in which agy might take a path. Its engine decodes a file URL, turns backslashes
// into slashes and folds ".." as text. Another version may skip any of these steps, so each is optional.
func (a *analysis) readings(name string) []string {
	readings := []string{name}
	also := func(step func(string) string) {
		for _, reading := range readings {
			if other := step(reading); !slices.Contains(readings, other) {
				readings = append(readings, other)
			}
		}
	}
	also(func(s string) string { return strings.Trim(s, "\"' \t\r\n") })
	also(a.Local)
	// "~" and "file:" are plain names only where something of that name exists.
	readings = slices.DeleteFunc(readings, func(s string) bool { return a.Local(s) != s && !a.startsHere(s) })
	also(foldParents)
	also(func(s string) string {
		if a.opaque && !path.IsAbs(s) {
			return s // an unknown tool's argument may be any text
		}
		return strings.ReplaceAll(s, `\`, "/")
	})
	also(a.Local) // `~\x` has become "~/x"
	also(foldParents)
	return readings
}

// startsHere reports whether the first part of a relative name exists in the call's directory.
func (a *analysis) startsHere(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	_, err := os.Lstat(a.Dir + "/" + first)
	return err == nil
}

func foldParents(name string) string {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return path.Clean(name)
	}
	return name
}

// vetPath refuses the spellings whose readings cannot be listed. The engine takes a drive letter for a root
// on every system, and a URL's host for a directory; other parsers split such a URL in other places.
func (a *analysis) vetPath(name string) {
	name = strings.Trim(name, "\"' \t\r\n")
	local := strings.ReplaceAll(a.Local(name), `\`, "/")
	drive := startsWithDrive(local) || path.IsAbs(local) && startsWithDrive(path.Clean(local))
	if !a.opaque && (drive || isFileURL(name) && !isPlainURL(name)) {
		a.Ambiguous = "names a file as " + name + ", which has more than one reading"
	}
}

func startsWithDrive(name string) bool {
	name = strings.TrimLeft(name, `/\`)
	return len(name) > 1 && name[1] == ':' && (len(name) == 2 || name[2] == '/' || name[2] == '\\')
}

func isPlainURL(name string) bool {
	u, err := url.Parse(name)
	lower := strings.ToLower(name)
	return err == nil && u.Host == "" && u.User == nil && u.Opaque == "" &&
		!strings.ContainsAny(name, "?#") && !strings.Contains(lower, "%2f") && !strings.Contains(lower, "%5c")
}

// vetCwd refuses a Cwd that is not absolute. The engine expands nothing in it,
// and starts from the directory of agy's own process, which no payload names.
func (a *analysis) vetCwd(cwd string) {
	if cwd == "" || path.IsAbs(cwd) {
		return
	}
	a.Ambiguous = "has the Cwd " + cwd + ", which agy takes literally and from a directory that the gate cannot see"
	if a.Dir != "" {
		a.Ambiguous += " (for " + a.Dir + ", write that)"
	}
}

// Variants returns the other commands that agy might make of a call, whose own reading is action.
func Variants(call hook.Call, action *Action, world World) []hook.Call {
	if action.Command == "" {
		return nil
	}
	var variants []hook.Call
	add := func(name, value string) {
		variant := call
		variant.Args = call.Args.With(name, value)
		variants = append(variants, variant)
	}
	// The versions that send a directory of their own have no Cwd argument, and may pass over one.
	if call.Cwd != "" && world.directory(call.Cwd) != action.Dir {
		add("Cwd", "")
	}
	// A shell that inherits $PWD remembers the links on the way to its directory, and `cd ..` goes back along them.
	if named := cmp.Or(call.Args.Text("Cwd"), call.Cwd, world.Workspace); path.IsAbs(named) && path.Clean(named) != action.Dir {
		quoted, _ := syntax.Quote(path.Clean(named), syntax.LangBash) // only a NUL cannot be quoted, and no directory has one
		add("CommandLine", "cd "+quoted+" || exit\n"+action.Command)
	}
	return variants
}

// Local returns the path that a file URL or a leading "~" stands for.
func (w World) Local(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return string(w.Home) + name[1:]
	}
	if !isFileURL(name) {
		return name
	}
	if u, err := url.Parse(name); err == nil && u.Path != "" {
		return u.Path
	}
	return "/" + strings.TrimLeft(name[len("file:"):], "/")
}

func isFileURL(name string) bool { return len(name) > 5 && strings.EqualFold(name[:5], "file:") }

// directory returns the first of dirs that is given, each relative to the next
// and the last to the workspace. It is empty when there is nothing to start from.
func (w World) directory(dirs ...string) string {
	resolved := ""
	if len(w.Projects) > 0 {
		resolved = w.Projects[0]
	}
	for _, dir := range slices.Backward(append(slices.Clip(dirs), w.Workspace)) {
		if dir = w.Local(dir); dir != resolved && dir != "" && (resolved != "" || path.IsAbs(dir)) {
			resolved, _ = fspath.Resolve(resolved, dir, true) // a loop leaves it unknown
		}
	}
	return resolved
}
