package finder

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// An index is the header, then for each directory its stamp and three strings
// that end in NUL, then the footer. Anything else is treated as no index.
const (
	header    = "agy-auto index 1\n"
	footer    = "\nend\n"
	stampSize = 16
)

// smallTree is the number of directories below which an index saves nothing.
const smallTree = 32

// load sizes its memory beforehand: touching new pages is most of what it costs, and spare room is never touched.
func load(file string) []directory {
	body, starts := strings.CutPrefix(contents(file), header)
	body, ends := strings.CutSuffix(body, footer)
	if !starts || !ends {
		return nil
	}
	dirs := make([]directory, 0, strings.Count(body, "\x00")/3)
	for body != "" {
		var d directory
		var whole bool
		if body, whole = d.decode(body); !whole {
			return nil
		}
		dirs = append(dirs, d)
	}
	return dirs
}

// contents is empty or cut short if the file cannot be read.
func contents(file string) string {
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	var text strings.Builder
	if info, err := f.Stat(); err == nil {
		text.Grow(int(info.Size()))
	}
	_, _ = io.Copy(&text, f)
	return text.String()
}

// decode takes the first entry from text.
func (d *directory) decode(text string) (rest string, whole bool) {
	if len(text) < stampSize {
		return "", false
	}
	raw := []byte(text[:stampSize])
	d.stamp = stamp{binary.LittleEndian.Uint64(raw), binary.LittleEndian.Uint64(raw[8:])}
	d.rel, rest, _ = strings.Cut(text[stampSize:], "\x00")
	d.found, rest, _ = strings.Cut(rest, "\x00")
	d.subdirs, rest, whole = strings.Cut(rest, "\x00")
	return rest, whole
}

// save ignores errors: without an index the next search is only slower.
func save(file string, dirs []*directory) {
	if file == "" || len(dirs) < smallTree || os.MkdirAll(filepath.Dir(file), 0o700) != nil {
		return
	}
	data := []byte(header)
	for _, d := range dirs {
		data = binary.LittleEndian.AppendUint64(data, d.stamp.inode)
		data = binary.LittleEndian.AppendUint64(data, d.stamp.changed)
		for _, field := range []string{d.rel, d.found, d.subdirs} {
			data = append(append(data, field...), 0)
		}
	}
	// No fsync, which would cost more than the search: a cut file lacks the footer.
	temp := file + "." + strconv.Itoa(os.Getpid())
	if os.WriteFile(temp, append(data, footer...), 0o600) != nil || os.Rename(temp, file) != nil {
		os.Remove(temp)
	}
}
