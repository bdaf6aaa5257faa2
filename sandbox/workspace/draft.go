package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

// Draft lets an install treat a workspace's root as writable, since package managers replace the lock file by a rename, make
// temporary files beside it, and change modes in other members. All that goes to an overlay, from which only the locks are taken.
type Draft struct {
	Overlay jail.Overlay
	Locks   []string

	mu sync.Mutex
	// delivered holds each lock as it was last taken.
	delivered map[string]string
}

// Deliver copies the lock files that have changed to the real root.
func (d *Draft) Deliver() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range d.Locks {
		data, ok := readPlain(d.Overlay.Upper() + "/" + name)
		if last, done := d.delivered[name]; !ok || done && last == string(data) {
			continue
		}
		if d.delivered == nil {
			d.delivered = map[string]string{}
		}
		d.delivered[name] = string(data)
		err = errors.Join(err, overwrite(d.Overlay.Path+"/"+name, data))
	}
	return err
}

// overwrite writes in place, so that the commands that have the file mounted see the change.
func overwrite(name string, data []byte) error {
	file, err := text.Open(name, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Close())
}

// readPlain reads a regular file, and follows no link that jailed code has put in its place.
func readPlain(name string) ([]byte, bool) {
	const largest = 256 << 20
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(file, largest))
	return data, err == nil
}

// Dropped lists the other files that were changed, and that stay as they were outside the jail.
func (d *Draft) Dropped() (files []string) {
	_ = fs.WalkDir(os.DirFS(d.Overlay.Upper()), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || slices.Contains(d.Locks, rel) {
			return nil //nolint:nilerr // What cannot be listed is not told.
		}
		original := d.Overlay.Path + "/" + rel
		differs := entry.Type() == fs.ModeSymlink || fspath.Exists(original) // Any other entry marks a removal.
		if now, isFile := readPlain(d.Overlay.Upper() + "/" + rel); isFile {
			was, wasFile := readPlain(original)
			differs = !wasFile || !bytes.Equal(now, was)
		}
		if differs {
			files = append(files, original)
		}
		return nil
	})
	return files
}
