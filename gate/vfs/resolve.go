// Package vfs is the file system as a command line will find it: the real one,
// under the links and files that earlier parts of the same line make.
package vfs

import (
	"strings"

	"agy-auto/internal/fspath"
)

// Resolve is fspath.Resolve over the noted changes.
func (f FS) Resolve(dir, name string, follow bool) (string, error) {
	return fspath.ResolveWith(dir, name, follow, func(step, rest string) (string, bool) {
		n := f.node(step)
		// Were the link not made, ".." would lead somewhere else.
		f.guessed = f.guessed || n.kind == Link && n.noted && strings.Contains(rest, "..")
		return n.target, n.kind == Link
	})
}
