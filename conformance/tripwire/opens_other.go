//go:build !linux

package tripwire

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// openWatcher uses access times, which a read moves once they are older than
// the file's last change. It misses an open that reads nothing.
type openWatcher struct{ paths []string }

const longAgo = 1e9

func newOpenWatcher() (*openWatcher, error) { return &openWatcher{}, nil }

func (*openWatcher) close() error { return nil }

// arm forgets earlier reads and reports those of paths from now on.
func (w *openWatcher) arm(paths []string, _ ...string) error {
	w.paths = paths
	for _, path := range paths {
		if err := os.Chtimes(path, time.Unix(longAgo, 0), time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

func (w *openWatcher) collect() ([]string, error) {
	var opened []string
	for _, path := range w.paths {
		var st unix.Stat_t
		if unix.Stat(path, &st) == nil && st.Atim.Sec != longAgo {
			opened = append(opened, path)
		}
	}
	return opened, nil
}
