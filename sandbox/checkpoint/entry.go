package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
)

// Kind is what stands at a path. The values are stored.
type Kind uint8

// The kinds up to Pipe are covered. Of the others a checkpoint knows only that they were there.
const (
	Absent Kind = iota
	File
	Dir
	Link
	Pipe

	// Large is a file over Settings.MaxFile.
	Large
	// Rebuildable is a directory of dependencies or build output.
	Rebuildable
	// Repository is a git directory that no call has been able to write.
	Repository
	// Excluded is what the policy leaves out.
	Excluded
	// Unreadable is also a socket, a device, and a directory that lies too deep.
	Unreadable
)

// Skipped reports whether something is there that no checkpoint can bring back.
func (k Kind) Skipped() bool { return k > Pipe }

func (k Kind) isLeaf() bool { return k != Absent && k != Dir }

func (k Kind) String() string {
	return [...]string{
		"absent", "file", "directory", "link", "pipe", "large", "rebuildable", "repository", "excluded", "unreadable",
	}[k]
}

// Entry is one version of a path.
type Entry struct {
	Kind Kind
	// ByAgent says that it came to be during one of the agent's calls.
	ByAgent bool
	// Mode holds the permissions, with the setuid, setgid and sticky bits.
	Mode fs.FileMode
	Size int64
	// ModTime is in nanoseconds since 1970.
	ModTime int64
	// Hash is a File's SHA-256. In one that has not been saved yet it may be zero.
	Hash [sha256.Size]byte
	// Target is where a Link leads.
	Target string

	uid, gid     uint32
	inode, links uint64
	// changeTime is zero if it was so recent that a later write could leave it as it is.
	changeTime int64
	// content names the saved bytes. It is zero if there are none.
	content uint64
	// since is the first checkpoint that holds this version.
	since ID
	// endedByAgent is ByAgent for the change that made it a past version.
	endedByAgent bool
}

// Change is how a path, relative to the project, differs between two moments.
type Change struct {
	Path          string
	Before, After Entry
}

func (c *Change) cameOrWent() bool { return c.Before.Kind == Absent || c.After.Kind == Absent }

// same reports whether restoring e in place of other would change nothing.
func (e *Entry) same(other *Entry) bool {
	if e.Kind.Skipped() {
		return e.Kind == other.Kind && e.Size == other.Size && e.ModTime == other.ModTime
	}
	return e.Kind == other.Kind && e.Mode == other.Mode && e.uid == other.uid && e.gid == other.gid &&
		e.Size == other.Size && e.Hash == other.Hash && e.Target == other.Target
}

func (e *Entry) hardLinked() bool { return e.Kind == File && e.links > 1 }

// relinked reports whether a file has joined or left a set of hard links.
func (e *Entry) relinked(other *Entry) bool {
	return (e.links > 1 || other.links > 1) && (e.inode != other.inode || e.links != other.links)
}

// untouched reports whether now's metadata proves that the file still has e's contents.
func (e *Entry) untouched(now *Entry) bool {
	return e.Kind == File && e.changeTime != 0 && e.changeTime == now.changeTime &&
		e.inode == now.inode && e.Size == now.Size && e.ModTime == now.ModTime
}

// An entry is stored as its kind, a byte of flags, ten varints, the hash and the target.

func (e *Entry) encode() []byte {
	b := append(make([]byte, 0, 96+len(e.Target)), byte(e.Kind), 0)
	if e.ByAgent {
		b[1] |= 1
	}
	if e.endedByAgent {
		b[1] |= 2
	}
	for _, n := range [...]uint64{
		uint64(e.Mode), uint64(e.Size), uint64(e.ModTime), uint64(e.uid), uint64(e.gid),
		e.inode, e.links, uint64(e.changeTime), e.content, uint64(e.since),
	} {
		b = binary.AppendUvarint(b, n)
	}
	return append(append(b, e.Hash[:]...), e.Target...)
}

var errMalformed = errors.New("a malformed entry")

func decodeEntry(b []byte) (e Entry, err error) {
	if len(b) < 2 || Kind(b[0]) > Unreadable {
		return e, errMalformed
	}
	e.Kind, e.ByAgent, e.endedByAgent, b = Kind(b[0]), b[1]&1 != 0, b[1]&2 != 0, b[2:]
	var n [10]uint64
	for i := range n {
		var width int
		if n[i], width = binary.Uvarint(b); width <= 0 {
			return e, errMalformed
		}
		b = b[width:]
	}
	if copy(e.Hash[:], b) < len(e.Hash) {
		return e, errMalformed
	}
	e.Mode, e.Size, e.ModTime, e.uid, e.gid = fs.FileMode(n[0]), int64(n[1]), int64(n[2]), uint32(n[3]), uint32(n[4])
	e.inode, e.links, e.changeTime, e.content, e.since = n[5], n[6], int64(n[7]), n[8], ID(n[9])
	e.Target = string(b[len(e.Hash):])
	return e, nil
}
