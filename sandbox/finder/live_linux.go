package finder

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/inotify"
)

// maxTrees bounds the inotify instances that one Live takes, of which a user may have only 128.
const maxTrees = 8

// Live repeats searches at no cost, by watching their trees. A tree that cannot be watched is searched afresh.
type Live struct {
	changed chan struct{}

	mu    sync.Mutex
	trees map[string]*liveTree
	// files serves WatchFiles. entries holds the names that matter to it in each watched directory.
	files   *inotify.Queue
	entries map[inotify.Event]bool
}

// NewLive returns one that watches nothing yet.
func NewLive() *Live {
	return &Live{changed: make(chan struct{}, 1), trees: map[string]*liveTree{}}
}

// Changed tells when a wanted entry, anything beneath one, or one of the watched files may have changed.
func (l *Live) Changed() <-chan struct{} { return l.changed }

func (l *Live) announce() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Run is Search.Run, for a Search with an Index, which tells one from another, and no Budget.
func (l *Live) Run(s Search) (Result, error) {
	if result, ok := l.recall(s); ok {
		return result, nil
	}
	return s.Run()
}

func (l *Live) recall(s Search) (Result, bool) {
	var root unix.Stat_t
	if err := unix.Stat(s.Root, &root); err != nil || root.Mode&unix.S_IFMT != unix.S_IFDIR {
		return Result{Watched: true}, err == nil || errors.Is(err, unix.ENOENT)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.trees[s.Root]
	if t != nil {
		l.update(t)
		if t.state == stale || t.search.Index != s.Index || t.inode != root.Ino {
			t.close()
			delete(l.trees, s.Root)
			t = nil
		}
	}
	if t == nil {
		if len(l.trees) >= maxTrees || !inotify.SeesEveryChange(s.Root) {
			return Result{}, false
		}
		t = &liveTree{search: s, inode: root.Ino}
		l.trees[s.Root] = t
		t.start(func(*inotify.Queue) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.update(t)
		})
	}
	if t.look(s.Looks) {
		l.announce()
	}
	l.lookLater(t)
	return t.result(), t.state == current
}

// lookLater reads a tree's suspects in the background, a few at a time, so that no search waits for it.
func (l *Live) lookLater(t *liveTree) {
	const batch = 16
	if t.looking || len(t.suspects) == 0 {
		return
	}
	t.looking = true
	go func() {
		for more := true; more; runtime.Gosched() {
			l.mu.Lock()
			if t.look(batch) {
				l.announce()
			}
			more = len(t.suspects) > 0 && t.events != nil
			t.looking = more
			l.mu.Unlock()
		}
	}()
}

func (l *Live) update(t *liveTree) {
	if t.update() {
		l.announce()
	}
	l.lookLater(t)
}

// WatchFiles has Changed tell of these files, which need not exist, in place of those of the last call.
// Call it again after each change. It reports whether it can.
func (l *Live) WatchFiles(files []string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files == nil {
		var err error
		if l.files, err = inotify.New(l.readFileEvents); err != nil {
			return false
		}
	}
	l.entries = map[inotify.Event]bool{}
	return !slices.ContainsFunc(files, func(file string) bool {
		target, err := filepath.EvalSymlinks(file)
		return !l.watchFile(file) || err == nil && !l.watchFile(target)
	})
}

// watchFile watches the file's entry, or that of the first directory on the way to it that is missing.
func (l *Live) watchFile(file string) bool {
	dir := filepath.Dir(file)
	watch, err := l.files.Add(dir, inotify.Entries|unix.IN_CLOSE_WRITE)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return l.watchFile(dir)
	}
	l.entries[inotify.Event{Watch: watch, Name: filepath.Base(file)}] = true
	return err == nil && inotify.SeesEveryChange(dir)
}

func (l *Live) readFileEvents(files *inotify.Queue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	files.Drain(func(e inotify.Event) {
		if e.Name == "" || l.entries[inotify.Event{Watch: e.Watch, Name: e.Name}] { // An event without a name is about the watch itself.
			l.announce()
		}
	})
}

// Close ends the watch.
func (l *Live) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.trees {
		t.close()
	}
	if l.files != nil {
		l.files.Close()
	}
}
