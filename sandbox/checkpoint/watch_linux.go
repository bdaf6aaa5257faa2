package checkpoint

import (
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/inotify"
)

// watcher marks the paths that have had an event. A nil one, or one without a queue, knows nothing.
type watcher struct {
	mu    sync.Mutex
	queue *inotify.Queue
	// dirs holds each watch's path. That of a directory that has moved is stale until its new place is scanned.
	dirs map[int]string
	// marked is nil once events have been lost.
	marked *marks
	events int
}

const (
	watched = inotify.Entries | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_EXCL_UNLINK
	// mostEvents bounds the memory that marks take between two checkpoints.
	mostEvents = 1 << 20
	// readGap lets the kernel merge the events of a busy file, so that a build's writes do not each wake this process.
	readGap = 10 * time.Millisecond
)

func newWatcher() *watcher {
	w := &watcher{dirs: map[int]string{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue, _ = inotify.New(func(*inotify.Queue) { // Without a queue, each checkpoint looks everywhere.
		w.mu.Lock()
		w.drain()
		w.mu.Unlock()
		time.Sleep(readGap)
	})
	return w
}

// add watches an open directory. If it cannot, the watcher gives all its watches back: the user's editor needs some too.
func (w *watcher) add(dir int, rel string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queue == nil {
		return
	}
	name := "/proc/self/fd/" + strconv.Itoa(dir)
	watch, err := w.queue.Add(name, watched)
	if w.dirs[watch] = rel; err != nil || !inotify.SeesEveryChange(name) {
		w.end()
	}
}

func (w *watcher) drain() {
	if w.queue == nil {
		return
	}
	w.queue.Drain(func(e inotify.Event) {
		dir, known := w.dirs[e.Watch]
		is := func(mask uint32) bool { return e.Mask&mask != 0 }
		if is(unix.IN_IGNORED) {
			delete(w.dirs, e.Watch)
		}
		projectGone := is(unix.IN_IGNORED) && dir == root
		if w.events++; projectGone || is(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) || w.events > mostEvents {
			w.marked = nil
		}
		if w.marked == nil || !known || e.Name == "" {
			return
		}
		mark := w.marked.at(join(dir, e.Name))
		mark.deep = mark.deep || is(unix.IN_ISDIR) && !is(unix.IN_ATTRIB)
		mark.written = mark.written || is(unix.IN_CLOSE_WRITE)
	})
}

func (w *watcher) watches() bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.queue != nil
}

// take returns where to look for every change since the last call.
func (w *watcher) take() (where *marks) {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.drain(); w.queue != nil {
		where, w.marked, w.events = w.marked, &marks{}, 0
	}
	return where
}

func (w *watcher) close() {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.end()
	}
}

func (w *watcher) end() {
	if w.queue != nil {
		w.queue.Close()
	}
	w.queue, w.dirs, w.marked = nil, nil, nil
}
