package tripwire

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fileclock"
)

// Opened calls run, and returns those of paths that any process opened meanwhile.
func Opened(paths []string, run func()) (opened []string, err error) {
	watcher, err := newOpenWatcher()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, watcher.close()) }()
	if err := watcher.arm(paths); err != nil {
		return nil, err
	}
	run()
	return watcher.collect()
}

// Prime turns back the access time of each file that has been read since its last change, or the next access would not move it.
// That is a change too, so it comes before the hook: a checkpoint made during the call would read the file again.
func Prime(paths []string) {
	for _, path := range paths {
		for range 2 {
			var st unix.Stat_t
			if unix.Stat(path, &st) != nil {
				break
			}
			if fileclock.Coarse(st.Ctim.Nano()) { // A checkpoint would not trust that time either.
				fileclock.Outwait(st.Ctim.Nano())
			} else if st.Atim.Nano() <= st.Ctim.Nano() {
				break
			}
			// With the access time alone, inotify would report no change, and the hook's checkpoint would pass the file over.
			_ = os.Chtimes(path, time.Unix(1, 0), time.Unix(st.Mtim.Unix())) // If this fails, a read still fires.
		}
	}
}
