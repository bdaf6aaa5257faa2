package finder

import (
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// AwaitUse closes used once some process has made each of the uses. It never does if there are none, or if one cannot be watched.
func AwaitUse(uses []Use) (used <-chan struct{}, stop func()) {
	// Closing a file is no sign: a paused process does that too, if it is killed.
	const reads, writes = unix.IN_OPEN, unix.IN_MODIFY | unix.IN_MOVED_TO
	var mu sync.Mutex
	var awaited []event
	all := make(chan struct{})
	mu.Lock()
	defer mu.Unlock()
	n, err := newInotify(func(n *inotify) {
		mu.Lock()
		defer mu.Unlock()
		n.drain(func(e event) {
			before := len(awaited)
			awaited = slices.DeleteFunc(awaited, func(a event) bool { return a.watch == e.watch && a.name == e.name && a.mask&e.mask != 0 })
			if before > 0 && len(awaited) == 0 {
				close(all)
			}
		})
	})
	if err != nil {
		return nil, func() {}
	}
	for _, use := range uses {
		watch, err := unix.InotifyAddWatch(n.fd, filepath.Dir(use.Path), reads|writes)
		if err != nil {
			return nil, n.close
		}
		sign := event{watch, reads, filepath.Base(use.Path)}
		if use.Write {
			sign.mask = writes
		}
		awaited = append(awaited, sign)
	}
	return all, n.close
}
