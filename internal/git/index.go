package git

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"agy-auto/internal/text"
)

// The layout of an index file, from gitformat-index(5).
const (
	indexHeaderSize = 12
	modifiedOffset  = 8
	modeOffset      = 24
	sizeOffset      = 36
	statSize        = 40
	gitlinkMode     = 0o160000
	extendedFlag    = 0x4000
	// An extension starts with four letters and its size.
	extensionHeaderSize = 8
	// maxIndexName is the longest name that is read; no file system holds a longer path.
	maxIndexName = 8 << 10
)

var errIndex = errors.New("not an index that can be read")

// IndexEntry is one tracked path. Its bytes are valid only while it is being visited.
type IndexEntry struct {
	// Name is relative to the work tree.
	Name []byte
	stat []byte
}

func (e IndexEntry) field(offset int) uint32 { return binary.BigEndian.Uint32(e.stat[offset:]) }

// IsGitlink reports whether the entry stands for a nested repository.
func (e IndexEntry) IsGitlink() bool { return e.field(modeOffset) == gitlinkMode }

// Describes reports whether a file still has the size and time that git noted.
func (e IndexEntry) Describes(file fs.FileInfo) bool {
	return e.field(sizeOffset) == uint32(file.Size()) && e.field(modifiedOffset) == uint32(file.ModTime().Unix())
}

// Matches is Describes to the nanosecond, for a time counted from 1970.
func (e IndexEntry) Matches(size, modTime int64) bool {
	return e.field(sizeOffset) == uint32(size) &&
		e.field(modifiedOffset) == uint32(modTime/1e9) && e.field(modifiedOffset+4) == uint32(modTime%1e9)
}

// Clone returns an entry that outlasts the visit.
func (e IndexEntry) Clone() IndexEntry { return IndexEntry{bytes.Clone(e.Name), bytes.Clone(e.stat)} }

// Object is the id of the staged contents.
func (e IndexEntry) Object() string { return hex.EncodeToString(e.stat[statSize : len(e.stat)-2]) }

// WalkIndex visits the entries of r's index, in constant memory. c must have loaded r.
// Of a split index it may also visit entries that have since been replaced or removed.
func (c *Config) WalkIndex(r Repository, visit func(IndexEntry)) error {
	hashSize := 20
	if format, _ := c.format("extensions.objectformat"); format.Value == "sha256" {
		hashSize = 32
	}
	// In a split index, an entry without a name replaces one of the shared index, whose older stat errs towards "changed".
	nameless := false
	shared, err := walkIndexFile(r.Dir+"/index", hashSize, func(e IndexEntry) {
		if len(e.Name) > 0 {
			visit(e)
		} else if e.IsGitlink() {
			nameless = true
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if shared != "" {
		_, err = walkIndexFile(r.Dir+"/"+shared, hashSize, visit)
	}
	if nameless {
		return errIndex // It is not known where that nested repository lies.
	}
	return err
}

func walkIndexFile(name string, hashSize int, visit func(IndexEntry)) (shared string, err error) {
	file, err := text.Open(name, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readIndex(file, hashSize, visit)
}

// readIndex visits the entries of one file. If that is a split index, shared names the file with the rest.
func readIndex(file io.Reader, hashSize int, visit func(IndexEntry)) (shared string, err error) {
	r, header := bufio.NewReaderSize(file, maxIndexName), make([]byte, indexHeaderSize)
	if _, err := io.ReadFull(r, header); err != nil || string(header[:4]) != "DIRC" {
		return "", errIndex
	}
	version := binary.BigEndian.Uint32(header[4:])
	if version < 2 || version > 4 {
		return "", errIndex
	}
	e := IndexEntry{stat: make([]byte, statSize+hashSize+2)}
	for range binary.BigEndian.Uint32(header[8:]) {
		if err := e.read(r, version == 4); err != nil {
			return "", err
		}
		visit(e)
	}
	return sharedIndex(r, hashSize), nil
}

// sharedIndex returns the file that the link extension names, if there is one among those that r holds.
func sharedIndex(r *bufio.Reader, hashSize int) string {
	for {
		// The checksum that ends the file is too short for this.
		start, err := r.Peek(extensionHeaderSize + hashSize)
		if err != nil {
			return ""
		}
		if id := hex.EncodeToString(start[extensionHeaderSize:]); string(start[:4]) == "link" && !IsNull(id) {
			return "sharedindex." + id
		}
		_, _ = r.Discard(extensionHeaderSize + int(binary.BigEndian.Uint32(start[4:]))) // The next Peek fails if this did.
	}
}

// read replaces the entry by the next. A compressed name is how much to drop from the last one, then what to add.
func (e *IndexEntry) read(r *bufio.Reader, compressed bool) error {
	size, err := io.ReadFull(r, e.stat)
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint16(e.stat[size-2:])&extendedFlag != 0 {
		skipped, _ := r.Discard(2) // reading the name fails if this did
		size += skipped
	}
	drop := len(e.Name)
	if compressed {
		drop = -1
		for b := byte(0x80); b&0x80 != 0; drop = (drop+1)<<7 | int(b&0x7f) {
			if b, err = r.ReadByte(); err != nil || drop > maxIndexName {
				return errIndex
			}
		}
	}
	added, err := r.ReadSlice(0)
	if err != nil || drop > len(e.Name) || len(e.Name) > maxIndexName {
		return errIndex
	}
	if e.Name = append(e.Name[:len(e.Name)-drop], added[:len(added)-1]...); !compressed {
		_, err = r.Discard(-(size + len(added)) & 7)
	}
	return err
}

// WalkIndex is Config.WalkIndex for a caller that has loaded no configuration.
func (r Repository) WalkIndex(visit func(IndexEntry)) error {
	var config Config
	config.LoadRepository(r)
	return config.WalkIndex(r, visit)
}
