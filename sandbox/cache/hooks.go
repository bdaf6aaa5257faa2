package cache

import (
	"io/fs"
	"os"

	"agy-auto/internal/state"
)

func (d Dir) hooks() string { return string(d) + "/hooks" }

// HookLayers holds what jailed installers have written to a directory of git hooks.
func (d Dir) HookLayers(dir string) string { return d.hooks() + "/" + state.Key(dir)[:16] }

// HooksPathFile holds the core.hooksPath that a jailed installer has set for a work tree.
func (d Dir) HooksPathFile(tree string) string { return d.HookLayers(tree) + ".path" }

// HasHooks reports whether jailed code has installed any.
func (d Dir) HasHooks() bool {
	paths, _ := fs.Glob(os.DirFS(d.hooks()), "*.path") // Only a bad pattern is an error.
	files, _ := fs.Glob(os.DirFS(d.hooks()), "*/0/upper/*")
	return len(paths)+len(files) > 0
}
