package tools

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/agy/hook"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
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
	also(a.world.Local)
	// "~" and "file:" are plain names only where something of that name exists.
	readings = slices.DeleteFunc(readings, func(s string) bool { return a.world.Local(s) != s && !a.startsHere(s) })
	also(foldParents)
	also(func(s string) string {
		if a.opaque && !path.IsAbs(s) {
			return s // an unknown tool's argument may be any text
		}
		return strings.ReplaceAll(s, `\`, "/")
	})
	also(a.world.Local) // `~\x` has become "~/x"
	also(foldParents)
	return readings
}

// startsHere reports whether the first part of a relative name exists in the call's directory.
func (a *analysis) startsHere(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return fspath.Lexists(a.Dir + "/" + first)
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
	local := strings.ReplaceAll(a.world.Local(name), `\`, "/")
	drive := startsWithDrive(local) || path.IsAbs(local) && startsWithDrive(path.Clean(local))
	oddURL := isFileURL(name) && !isPlainURL(name)
	if !a.opaque && (drive || oddURL) {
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
		add("CommandLine", "cd "+text.Quote(path.Clean(named))+" || exit\n"+action.Command)
	}
	return variants
}

// Local returns the path that a file URL or a leading "~" stands for.
func (w World) Local(name string) string {
	if !isFileURL(name) {
		return w.Home.Expand(name)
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
