package programs

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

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

// indexEntry is one tracked path. Its bytes are valid only while it is being visited.
type indexEntry struct{ stat, name []byte }

func (e indexEntry) field(offset int) uint32 { return binary.BigEndian.Uint32(e.stat[offset:]) }

// describes reports whether a file still has the size and time that git noted.
func (e indexEntry) describes(file fs.FileInfo) bool {
	return e.field(sizeOffset) == uint32(file.Size()) && e.field(modifiedOffset) == uint32(file.ModTime().Unix())
}

// walkIndex visits the entries of the repository's index, in constant memory.
func (c *call) walkIndex(visit func(indexEntry)) error {
	// In a split index, an entry without a name replaces one of the shared index, whose older stat errs towards "changed".
	nameless := false
	shared, err := c.walkIndexFile("index", func(e indexEntry) {
		if len(e.name) > 0 {
			visit(e)
		} else if e.field(modeOffset) == gitlinkMode {
			nameless = true
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if shared != "" {
		_, err = c.walkIndexFile(shared, visit)
	}
	if nameless {
		return errIndex // It is not known where that nested repository lies.
	}
	return err
}

// walkIndexFile visits the entries of one file. If that is a split index, shared names the file with the rest.
func (c *call) walkIndexFile(name string, visit func(indexEntry)) (shared string, err error) {
	file, err := text.Open(c.git.dir+"/"+name, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hashSize := 20
	if format, _ := c.setting("extensions.objectformat"); format.is("sha256") {
		hashSize = 32
	}
	r, header := bufio.NewReaderSize(file, maxIndexName), make([]byte, indexHeaderSize)
	if _, err := io.ReadFull(r, header); err != nil || string(header[:4]) != "DIRC" {
		return "", errIndex
	}
	e := indexEntry{stat: make([]byte, statSize+hashSize+2)}
	for range binary.BigEndian.Uint32(header[8:]) {
		if err := e.read(r, binary.BigEndian.Uint32(header[4:]) == 4); err != nil {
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
		if id := hex.EncodeToString(start[extensionHeaderSize:]); string(start[:4]) == "link" && strings.Trim(id, "0") != "" {
			return "sharedindex." + id
		}
		_, _ = r.Discard(extensionHeaderSize + int(binary.BigEndian.Uint32(start[4:]))) // The next Peek fails if this did.
	}
}

// read replaces the entry by the next. A compressed name is how much to drop from the last one, then what to add.
func (e *indexEntry) read(r *bufio.Reader, compressed bool) error {
	size, err := io.ReadFull(r, e.stat)
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint16(e.stat[size-2:])&extendedFlag != 0 {
		skipped, _ := r.Discard(2) // reading the name fails if this did
		size += skipped
	}
	drop := len(e.name)
	if compressed {
		drop = -1
		for b := byte(0x80); b&0x80 != 0; drop = (drop+1)<<7 | int(b&0x7f) {
			if b, err = r.ReadByte(); err != nil || drop > maxIndexName {
				return errIndex
			}
		}
	}
	added, err := r.ReadSlice(0)
	if err != nil || drop > len(e.name) || len(e.name) > maxIndexName {
		return errIndex
	}
	if e.name = append(e.name[:len(e.name)-drop], added[:len(added)-1]...); !compressed {
		_, err = r.Discard(-(size + len(added)) & 7)
	}
	return err
}
