package finder

import (
	"bytes"
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// inotify is used directly, since a library's channel could not say that every event up to now has been seen.
// The kernel queues an event before the call that caused it returns, so after drain there is no news.
type inotify struct {
	fd   int
	file *os.File
	// buffer is for drain, which one goroutine at a time may call.
	buffer []byte
}

type event struct {
	watch int
	mask  uint32
	name  string
}

// entryEvents are those by which a directory's entries come and go.
const entryEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_ONLYDIR

// newInotify calls ready, which must drain, whenever there are events.
func newInotify(ready func(*inotify)) (*inotify, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	n := &inotify{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), buffer: make([]byte, 16<<10)}
	raw, err := n.file.SyscallConn()
	if err != nil {
		return nil, err
	}
	go func() {
		_ = raw.Read(func(uintptr) bool { // It ends when the file is closed.
			ready(n)
			return false
		})
	}()
	return n, nil
}

// close does not wait: ready may be waiting for a lock that the caller holds.
func (n *inotify) close() { go n.file.Close() }

func (n *inotify) drain(handle func(event)) {
	for {
		size, _ := unix.Read(n.fd, n.buffer)
		if size <= 0 {
			return
		}
		for rest := n.buffer[:size]; len(rest) >= unix.SizeofInotifyEvent; {
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			handle(event{int(int32(binary.NativeEndian.Uint32(rest))), binary.NativeEndian.Uint32(rest[4:]), string(name)})
			rest = rest[end:]
		}
	}
}

// seesEveryChange is false of file systems that another machine can change, which raises no event here.
func seesEveryChange(dir string) bool {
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
