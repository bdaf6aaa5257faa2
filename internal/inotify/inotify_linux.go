package inotify

import (
	"bytes"
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Queue is one inotify instance.
type Queue struct {
	fd   int
	file *os.File
	// buffer is for Drain, which one goroutine at a time may call.
	buffer []byte
}

// Event is about the entry Name of a watched directory, or with no Name about what is watched itself.
type Event struct {
	Watch int
	Mask  uint32
	Name  string
}

// Entries are the events by which a directory's entries come and go.
const Entries = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_ONLYDIR

// New calls ready, which must Drain, whenever there are events.
func New(ready func(*Queue)) (*Queue, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	q := &Queue{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), buffer: make([]byte, 16<<10)}
	raw, err := q.file.SyscallConn()
	if err != nil {
		return nil, err
	}
	go func() {
		_ = raw.Read(func(uintptr) bool { // It ends when the file is closed.
			ready(q)
			return false
		})
	}()
	return q, nil
}

// Add watches a path. A file that is watched already keeps its number, and gets the new mask.
func (q *Queue) Add(path string, mask uint32) (watch int, err error) {
	return unix.InotifyAddWatch(q.fd, path, mask)
}

// Remove ends a watch, unless it has ended with its file.
func (q *Queue) Remove(watch int) { _, _ = unix.InotifyRmWatch(q.fd, uint32(watch)) }

// Close does not wait: ready may be waiting for a lock that the caller holds.
func (q *Queue) Close() { go q.file.Close() }

// Drain handles every event so far.
func (q *Queue) Drain(handle func(Event)) {
	for {
		size, _ := unix.Read(q.fd, q.buffer)
		if size <= 0 {
			return
		}
		for rest := q.buffer[:size]; len(rest) >= unix.SizeofInotifyEvent; {
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			handle(Event{int(int32(binary.NativeEndian.Uint32(rest))), binary.NativeEndian.Uint32(rest[4:]), string(name)})
			rest = rest[end:]
		}
	}
}

// SeesEveryChange is false of file systems that another machine can change, which raises no event here.
func SeesEveryChange(dir string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}

const zfsMagic = 0x2fc12fc1
