// Package vfs is the file system as a command line will find it: the real one,
// under the links and files that earlier parts of the same line make.
package vfs

import (
	"os"
	"path"
	"strings"
	"syscall"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// Kind is what a path holds.
type Kind uint8

// The kinds of thing at a path.
const (
	Absent Kind = iota
	File
	Dir
	Link
	// Special is a device, a socket or a pipe.
	Special
)

// maxContents is the size of the largest file that is looked into.
const maxContents = 256 << 10

// Contents yields a file's text, if that is known.
type Contents func() (text string, known bool)

// FS is the real file system under the changes noted so far. It never writes,
// and asks the kernel about each path once. Its methods, but for Resolve and
// Glob, take resolved paths.
//
// A noted change may not happen: its command can fail or be skipped. FS answers
// as if it did, and Guessed tells when an answer hung on that.
type FS struct {
	view          View
	disk, changes map[string]node
	// parents holds where each directory leads, as it was spelled. Most paths of a line share a few.
	parents map[spelling]string
	// made holds the last names of what has been noted.
	made    map[string]bool
	guessed bool
	// listed counts the directory entries that patterns have looked at.
	listed int
}

type spelling struct{ dir, name string }

type node struct {
	kind     Kind
	target   string   // of a link
	contents Contents // of a file that the line wrote
	noted    bool
	// granted are the rights that the kernel has been found to give.
	granted Right
}

// View is how a command's files differ from the machine's. Nil is the machine's own view.
type View interface {
	// Real returns the real file that the command finds at a resolved path.
	Real(path string) string
	// Unlisted reports whether the machine's file at a resolved path is missing when the command lists its directory.
	Unlisted(path string) bool
}

// New returns the real file system, with no changes noted.
func New(view View) *FS {
	return &FS{view: view, disk: map[string]node{}, parents: map[spelling]string{}}
}

// Real returns the file that the kernel must be asked about for p.
func (f *FS) Real(p string) string {
	if f.view == nil {
		return p
	}
	return f.view.Real(p)
}

// Resolve is fspath.Resolve over the noted changes.
func (f *FS) Resolve(dir, name string, follow bool) (string, error) {
	parent, base := path.Split(name)
	resolved, known := f.parents[spelling{dir, parent}]
	if !known {
		resolved, _ = f.walk(dir, parent, true) // An error leaves it empty.
		f.parents[spelling{dir, parent}] = resolved
	}
	if p, plain := fspath.Child(resolved, base); plain && (!follow || !f.isLink(p)) {
		return p, nil
	}
	return f.walk(dir, name, follow)
}

func (f *FS) walk(dir, name string, follow bool) (string, error) {
	return fspath.ResolveWith(dir, name, follow, func(step, _ string) (string, bool) {
		if !f.isLink(step) {
			return "", false
		}
		return f.Target(step), true
	})
}

func (f *FS) isLink(p string) bool {
	n := f.node(p)
	f.guessed = f.guessed || n.noted && f.onDisk(p).kind == Link
	return n.kind == Link
}

// Guessed reports whether some answer could be wrong if a change did not happen.
func (f *FS) Guessed() bool { return f.guessed }

// Symlink notes a link at p.
func (f *FS) Symlink(p, target string) { f.note(p, node{kind: Link, target: target}) }

// Write notes a file at p. Nil contents are unknown.
func (f *FS) Write(p string, contents Contents) { f.note(p, node{kind: File, contents: contents}) }

// Mkdir notes a directory at p and at each parent, where there is nothing yet.
func (f *FS) Mkdir(p string) {
	for ; p != "/" && f.Kind(p) == Absent; p = path.Dir(p) {
		f.note(p, node{kind: Dir})
	}
}

// Remove notes that p is gone, with all that the disk has beneath it.
func (f *FS) Remove(p string) { f.note(p, node{}) }

func (f *FS) note(p string, n node) {
	if f.changes == nil {
		f.changes, f.made = map[string]node{}, map[string]bool{}
	}
	if n.kind != File || f.Kind(p) != Absent && f.Kind(p) != File { // Anything but writing a file may alter where paths lead.
		clear(f.parents)
	}
	n.noted = true
	f.changes[p], f.made[path.Base(p)] = n, true
}

// Kind tells what is at p, without following a link there.
func (f *FS) Kind(p string) Kind { return f.node(p).kind }

// Target is what the link at p holds. It is empty for anything else.
func (f *FS) Target(p string) string { return f.node(p).target }

// OnDisk is Kind without the changes.
func (f *FS) OnDisk(p string) Kind { return f.onDisk(p).kind }

// Noted reports whether what is at p is the result of a noted change.
func (f *FS) Noted(p string) bool { return f.node(p).noted }

// Streamed reports whether p is a file that the line has filled from a command's output.
func (f *FS) Streamed(p string) bool { return f.node(p).contents != nil }

// Lacks reports whether there is certainly nothing at an absolute path, which need not be resolved.
func (f *FS) Lacks(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if f.made[part] {
			return false
		}
	}
	return f.onDisk(name).kind == Absent
}

// Lacked is Lacks for a path that the kernel has been asked about already.
func (f *FS) Lacked(name string) bool {
	_, asked := f.disk[name]
	return asked && f.Lacks(name)
}

// Right is a mode of access(2).
type Right uint8

// The rights. To enter a directory is to execute it.
const (
	Execute Right = 1
	Read    Right = 4
)

// Permits reports whether the real file at p gives a right.
func (f *FS) Permits(p string, right Right) bool {
	n := f.onDisk(p)
	if n.granted&right == 0 && syscall.Access(f.Real(p), uint32(right)) == nil {
		n.granted |= right
		f.disk[p] = n
	}
	return n.granted&right != 0
}

// Contents returns the text that the small regular file at p has now. It asks allow before it opens a real file.
func (f *FS) Contents(p string, allow func(onDisk string) bool) Contents {
	n := f.node(p)
	return func() (string, bool) {
		if n.contents != nil {
			f.guessed = true
			return n.contents()
		}
		if n.kind != File || n.noted || !allow(p) {
			return "", false
		}
		data, whole, _ := text.ReadWhole(f.Real(p), maxContents)
		return string(data), whole
	}
}

func (f *FS) node(p string) node {
	for dir := p; dir != "" && len(f.changes) > 0; dir = dir[:max(strings.LastIndexByte(dir, '/'), 0)] {
		switch above, changed := f.changes[dir]; {
		case changed && dir == p:
			return above
		case changed && (above.kind == Absent || above.kind == Dir):
			return node{noted: true}
		}
	}
	return f.onDisk(p)
}

func (f *FS) onDisk(p string) node {
	n, ok := f.disk[p]
	if ok {
		return n
	}
	if parent, seen := f.disk[p[:max(strings.LastIndexByte(p, '/'), 0)]]; !seen || parent.kind != Absent {
		switch fspath.Type(f.Real(p), false) {
		case 0:
		case syscall.S_IFREG:
			n.kind = File
		case syscall.S_IFDIR:
			n.kind = Dir
		case syscall.S_IFLNK:
			if target, err := os.Readlink(f.Real(p)); err == nil {
				n = node{kind: Link, target: target}
			}
		default:
			n.kind = Special
		}
	}
	f.disk[p] = n
	return n
}
