package fakeagy

import (
	"net/url"
	"path/filepath"
	"strings"
)

// file returns what a file tool opens for a path from the model. Like agy's engine, it decodes a file URL, whose
// host becomes a directory, turns backslashes into slashes on every system, and folds ".." as text.
func (h *Host) file(call Call, name string) string {
	if isFileURL(name) {
		rest := name[len(fileScheme):]
		if decoded, err := url.PathUnescape(rest); err == nil {
			rest = decoded
		}
		if name = "/" + strings.TrimLeft(rest, "/"); strings.Index(name, ":/") == 2 {
			name = name[1:] // a drive
		}
	}
	name = strings.ReplaceAll(name, `\`, "/")
	// The engine takes a drive for a root, but to the kernel it is a folder in agy's own directory.
	if drive, rest, _ := strings.Cut(name, "/"); len(drive) == 2 && drive[1] == ':' {
		return filepath.Join(h.Dir, drive, filepath.Clean("/"+rest))
	}
	if name = filepath.Clean(h.locate(h.cwd(call), name)); strings.Index(name+"/", ":/") == 2 {
		return h.Dir + name // a drive that folding has brought to the front
	}
	return h.asOwnProcess(name)
}

const fileScheme = "file:"

func isFileURL(name string) bool {
	return strings.EqualFold(name[:min(len(name), len(fileScheme))], fileScheme)
}

// commandDir returns where a command starts. Nothing in Cwd is expanded, and a relative one starts at agy's own directory.
// Links are resolved, so the shell does not know by which way it came.
func (h *Host) commandDir(call Call) string {
	dir := call.Args.Text("Cwd")
	if dir == "" {
		dir = h.cwd(call)
	}
	if !filepath.IsAbs(dir) {
		dir = h.Dir + "/" + dir
	}
	if physical, err := filepath.EvalSymlinks(h.asOwnProcess(dir)); err == nil {
		return physical
	}
	return dir // starting the shell reports the error
}

// asOwnProcess gives /proc/self/cwd the meaning that it has for agy. A Host's process may be in any directory.
func (h *Host) asOwnProcess(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "/proc/self/cwd/"); ok {
		return strings.TrimSuffix(h.Dir+"/"+rest, "/")
	}
	return path
}
