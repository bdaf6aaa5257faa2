package vfs

import (
	"cmp"
	"errors"
	"os"
	"path"
	"strings"
	"syscall"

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

const (
	// MaxContents is the size of the largest file that is looked into.
	MaxContents = 256 << 10
	// maxDetours bounds the work of tracing paths back through copies.
	maxDetours = 100_000
)

// Text is what a file holds.
type Text struct {
	// Value is the text if it is Known, and otherwise its writer's guess, if any.
	Value string
	Known bool
	// Decoded marks unknown text that came out of a decoder.
	Decoded bool
}

// Contents yields a file's text.
type Contents func() Text

// FS is the real file system under the changes noted so far. It never writes,
// and asks the kernel about each path once. Its methods, but for Resolve and
// Glob, take resolved paths.
//
// A noted change may not happen: its command can fail or be skipped. FS answers
// as if it did, and Guessed tells when an answer hung on that.
type FS struct {
	*store
	// until hides the changes from this number on; 0 hides none.
	until int
}

type store struct {
	view    View
	disk    map[string]node
	changes map[string]*change
	count   int
	links   int
	// reshaped is the number of the first change that may not just concern a file.
	reshaped int
	detours  int
	guessed  bool
}

type node struct {
	kind     Kind
	target   string   // of a link
	source   string   // the real file or directory that has its contents
	contents Contents // of a file that the line wrote
	noted    bool
}

// A change puts a node, or a copy of the tree that was at from before
// change number asOf, at a path.
type change struct {
	node
	from    string
	asOf    int
	number  int
	earlier *change
}

// View is how a command's files differ from the machine's. Nil is the machine's own view.
type View interface {
	// Real returns the real file that the command finds at a resolved path.
	Real(path string) string
	// Unlisted reports whether the machine's file at a resolved path is missing when the command lists its directory.
	Unlisted(path string) bool
}

// New returns the real file system, with no changes noted.
func New(view View) FS { return FS{store: &store{view: view, disk: map[string]node{}}} }

// Real returns the file that the kernel must be asked about for p.
func (f FS) Real(p string) string {
	if f.view == nil {
		return p
	}
	return f.view.Real(p)
}

// Snapshot returns a view that later changes do not affect.
func (f FS) Snapshot() FS { return FS{f.store, f.count + 1} }

// Original returns a view without any of the changes.
func (f FS) Original() FS { return FS{f.store, 1} }

// Changed reports whether any change has been noted.
func (f FS) Changed() bool { return f.count > 0 }

// Relinked counts the noted changes that can alter where a path leads.
func (f FS) Relinked() int { return f.links }

// Reshaped reports whether a directory or link was made or removed, in this view.
func (f FS) Reshaped() bool { return f.reshaped != 0 && (f.until == 0 || f.reshaped < f.until) }

// Guessed reports whether some answer could be wrong if a change did not happen.
func (f FS) Guessed() bool { return f.guessed }

// Symlink notes a link at p.
func (f FS) Symlink(p, target string) {
	f.links++
	f.note(p, &change{node: node{kind: Link, target: target}})
}

// Copy notes that to holds what from holds in this view, links included.
func (f FS) Copy(from, to string) {
	if kind := f.Kind(from); kind == Link || kind == Dir {
		f.links++
	}
	f.note(to, &change{from: from, asOf: cmp.Or(f.until, f.count+1)})
}

// Write notes a file at p. Nil contents are unknown.
func (f FS) Write(p string, contents Contents) {
	f.note(p, &change{node: node{kind: File, contents: contents}})
}

// Mkdir notes a directory at p and at each parent, where there is nothing
// yet but the write that makes it.
func (f FS) Mkdir(p string) {
	for ; p != "/" && (f.Kind(p) == Absent || f.Kind(p) == File && f.Noted(p)); p = path.Dir(p) {
		f.note(p, &change{node: node{kind: Dir}})
	}
}

// Remove notes that p and all beneath it are gone.
func (f FS) Remove(p string) { f.note(p, &change{}) }

func (f FS) note(p string, c *change) {
	if f.changes == nil {
		f.changes = map[string]*change{}
	}
	f.count++
	c.noted, c.number, c.earlier = true, f.count, f.changes[p]
	if f.reshaped == 0 && (c.kind > File || f.links > 0 || c.kind == Absent && c.from == "" && f.Kind(p) > File) {
		f.reshaped = f.count
	}
	f.changes[p] = c
}

// Kind tells what is at p, without following a link there.
func (f FS) Kind(p string) Kind { return f.node(p).kind }

// Noted reports whether what is at p is the result of a noted change.
func (f FS) Noted(p string) bool { return f.node(p).noted }

// Missing is a quick test that an absolute name, as it is spelled, leads nowhere. It is false when in doubt.
func (f FS) Missing(name string) bool {
	const fewChanges = 16
	if f.reshaped != 0 || len(f.changes) > fewChanges {
		return false
	}
	for p := range f.changes {
		if path.Base(p) == path.Base(name) {
			return false
		}
	}
	var stat syscall.Stat_t
	return errors.Is(syscall.Lstat(name, &stat), syscall.ENOENT)
}

// Origin returns the real file that p is a copy of, or else p.
func (f FS) Origin(p string) string { return cmp.Or(f.node(p).source, p) }

// Displaced reports whether something real at p has been removed or replaced.
func (f FS) Displaced(p string) bool {
	return f.reshaped != 0 && f.Noted(p) && f.onDisk(p).kind != Absent
}

// Contents returns the text of the small regular file at p. It asks allow
// before it opens a real file.
func (f FS) Contents(p string, allow func(onDisk string) bool) Text {
	n := f.node(p)
	f.guessed = f.guessed || n.noted && (n.contents != nil || n.source != "")
	switch {
	case n.kind != File:
		return Text{}
	case n.contents != nil:
		return n.contents()
	case n.source == "" || !allow(n.source):
		return Text{}
	}
	data, whole, _ := text.ReadWhole(f.Real(n.source), MaxContents)
	if !whole {
		return Text{}
	}
	return Text{Value: string(data), Known: true}
}

func (f FS) node(p string) node {
	c, at := f.latest(p)
	if c == nil {
		return f.onDisk(p)
	}
	if f.detours++; f.detours > maxDetours {
		f.guessed = true
		return f.onDisk(p)
	}
	before, n := FS{f.store, c.number}, c.node
	if c.from != "" {
		// Copying a directory onto another merges the two.
		if n = (FS{f.store, c.asOf}).node(c.from + p[len(at):]); n.kind == Absent && p != at {
			return before.node(p)
		}
		n.noted = true
	}
	// With no link in play, the path leads to the same place either way.
	if f.links > 0 || f.onDisk(p).kind == Link {
		old := before.node(p)
		displaced := old.kind != Absent && (old.kind != File || f.onDisk(p).kind != Absent)
		f.guessed = f.guessed || displaced && old.target != n.target
	}
	return n
}

// latest finds the last change that decides what is at p, and where it was made.
func (f FS) latest(p string) (found *change, at string) {
	if f.count == 0 {
		return nil, ""
	}
	for dir := p; dir != ""; dir = dir[:max(strings.LastIndexByte(dir, '/'), 0)] {
		c := f.changes[dir]
		for c != nil && (f.until != 0 && c.number >= f.until || dir != p && c.kind != Absent) {
			c = c.earlier
		}
		if c != nil && (found == nil || c.number > found.number) {
			found, at = c, dir
		}
	}
	return found, at
}

func (f FS) onDisk(p string) node {
	n, ok := f.disk[p]
	if ok {
		return n
	}
	var stat syscall.Stat_t
	if parent, seen := f.disk[path.Dir(p)]; (!seen || parent.kind != Absent) && syscall.Lstat(f.Real(p), &stat) == nil {
		switch stat.Mode & syscall.S_IFMT {
		case syscall.S_IFREG:
			n = node{kind: File, source: p}
		case syscall.S_IFDIR:
			n = node{kind: Dir, source: p}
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
