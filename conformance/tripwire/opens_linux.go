package tripwire

import (
	"encoding/binary"
	"errors"
	"fmt"

	"agy-auto/internal/fspath"

	"golang.org/x/sys/unix"
)

// openWatcher uses inotify, which watches inodes and so sees an open through
// any link, mount or nested jail.
type openWatcher struct {
	fd    int
	paths map[int]string // by watch descriptor
	// accessed has the access times of the paths that a jail may open. To map a file raises no event, but moves that time.
	accessed map[string]unix.Timespec
}

func newOpenWatcher() (*openWatcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("inotify (see fs.inotify.max_user_instances): %w", err)
	}
	return &openWatcher{fd: fd}, nil
}

func (w *openWatcher) close() error { return unix.Close(w.fd) }

// arm forgets earlier opens and reports those of paths from now on. Beneath one of the trees, only a read or a mapping counts.
func (w *openWatcher) arm(paths []string, trees ...string) error {
	w.paths, w.accessed = make(map[int]string, len(paths)), map[string]unix.Timespec{}
	for _, path := range paths {
		event := uint32(unix.IN_OPEN)
		var st unix.Stat_t
		if fspath.WithinAny(path, trees) && unix.Stat(path, &st) == nil {
			event, w.accessed[path] = unix.IN_ACCESS, st.Atim
		}
		wd, err := unix.InotifyAddWatch(w.fd, path, event)
		if err != nil {
			return fmt.Errorf("watching %s: %w", path, err)
		}
		w.paths[wd] = path
	}
	_, _, err := w.read()
	return err
}

func (w *openWatcher) collect() ([]string, error) {
	opened, overflow, err := w.read()
	if err == nil && overflow && len(opened) == 0 {
		err = errors.New("too many files were opened to tell which")
	}
	for path, was := range w.accessed {
		var st unix.Stat_t
		if unix.Stat(path, &st) == nil && st.Atim != was && st.Atim.Nano() > st.Mtim.Nano() { // Not one that was just replaced.
			opened = append(opened, path)
		}
	}
	return opened, err
}

func (w *openWatcher) read() (opened []string, overflow bool, err error) {
	var buf [4096]byte
	for {
		n, err := unix.Read(w.fd, buf[:])
		if errors.Is(err, unix.EAGAIN) {
			return opened, overflow, nil
		} else if err != nil {
			return nil, false, fmt.Errorf("inotify: %w", err)
		}
		for rest := buf[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			size, err := binary.Decode(rest, binary.NativeEndian, &event)
			if err != nil {
				return nil, false, err
			}
			rest = rest[size+int(event.Len):]
			overflow = overflow || event.Mask&unix.IN_Q_OVERFLOW != 0
			// An event with a name is of a directory's child, which has its own watch if it matters.
			if path, ok := w.paths[int(event.Wd)]; ok && event.Mask&(unix.IN_OPEN|unix.IN_ACCESS) != 0 && event.Len == 0 {
				opened = append(opened, path)
			}
		}
	}
}
