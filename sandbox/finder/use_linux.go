package finder

import (
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/inotify"
)

// AwaitUse closes used once some process has made each of the uses. It never does if there are none, or if one cannot be watched.
func AwaitUse(uses []Use) (used <-chan struct{}, stop func()) {
	// Closing a file is no sign: a paused process does that too, if it is killed.
	const reads, writes = unix.IN_OPEN, unix.IN_MODIFY | unix.IN_MOVED_TO
	var mu sync.Mutex
	var awaited []inotify.Event
	all := make(chan struct{})
	mu.Lock()
	defer mu.Unlock()
	n, err := inotify.New(func(n *inotify.Queue) {
		mu.Lock()
		defer mu.Unlock()
		n.Drain(func(e inotify.Event) {
			before := len(awaited)
			awaited = slices.DeleteFunc(awaited, func(a inotify.Event) bool { return a.Watch == e.Watch && a.Name == e.Name && a.Mask&e.Mask != 0 })
			if before > 0 && len(awaited) == 0 {
				close(all)
			}
		})
	})
	if err != nil {
		return nil, func() {}
	}
	for _, use := range uses {
		watch, err := n.Add(filepath.Dir(use.Path), reads|writes)
		if err != nil {
			return nil, n.Close
		}
		sign := inotify.Event{Watch: watch, Mask: reads, Name: filepath.Base(use.Path)}
		if use.Write {
			sign.Mask = writes
		}
		awaited = append(awaited, sign)
	}
	return all, n.Close
}
