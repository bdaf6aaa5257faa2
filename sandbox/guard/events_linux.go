package guard

import (
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/inotify"
)

// Notify calls changed whenever a watched path may have changed, until stop. Call it anew after each change, to cover
// what has appeared. stop is nil if events cannot tell of every change.
func (g *Guard) Notify(changed func()) (stop func()) {
	const changes = inotify.Entries&^unix.IN_ONLYDIR | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	var mu sync.Mutex
	// An entry without a name stands for all of a directory's.
	matters := map[inotify.Event]bool{}
	mu.Lock()
	defer mu.Unlock()
	queue, err := inotify.New(func(q *inotify.Queue) {
		mu.Lock()
		defer mu.Unlock()
		q.Drain(func(e inotify.Event) {
			if matters[inotify.Event{Watch: e.Watch}] || matters[inotify.Event{Watch: e.Watch, Name: e.Name}] || e.Name == "" {
				changed()
			}
		})
	})
	if err != nil {
		return nil
	}
	complete := true
	add := func(file, name string) {
		watch, err := queue.Add(file, changes)
		matters[inotify.Event{Watch: watch, Name: name}] = true
		complete = complete && err != unix.ENOSPC //nolint:errorlint // It is a bare errno. Any other is that of a missing path.
	}
	for _, w := range g.Watches {
		complete = complete && inotify.SeesEveryChange(w.Base)
		for name := w.Name; name != "."; name = path.Dir(name) {
			add(path.Join(w.Base, path.Dir(name)), path.Base(name))
		}
		if w.Kind != Repository {
			add(w.path(), "")
			for name := range w.Was { // A file's own watch also tells of a write through a hard link.
				add(path.Join(w.Base, name), "")
			}
		}
	}
	if !complete {
		queue.Close()
		return nil
	}
	return queue.Close
}
