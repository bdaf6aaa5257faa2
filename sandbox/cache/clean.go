package cache

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/agy"
	"agy-auto/internal/filelock"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

// Limits bound the caches of all projects together.
type Limits struct {
	Bytes int64
	// Unused is how long caches outlast their last use.
	Unused time.Duration
}

// usage is what Clean knows of one Dir.
type usage struct {
	dir   Dir
	used  time.Time
	bytes int64
}

// Clean removes the caches of deleted projects and those past the limits, the least recently used first. Those in use stay.
// It may take long and may be cut off at any point. What it fails to remove is left for the next time.
func Clean(home agy.Home, limits Limits) {
	cleaning, err := filelock.Claim(storesDir(home)+"/cleaning", filelock.Exclusive|filelock.NoWait)
	if err != nil {
		return
	}
	defer cleaning.Close()
	trash := storesDir(home) + "/trash"
	if old := home.CacheDir() + "/builds"; fspath.Exists(old) { // The first release kept its caches there.
		moveInto(trash, old)
	}
	var kept []usage
	entries, _ := os.ReadDir(storesDir(home))
	for _, entry := range entries {
		dir := Dir(storesDir(home) + "/" + entry.Name())
		if !entry.IsDir() || string(dir) == trash {
			continue
		}
		if used, orphaned := dir.lastUse(); !orphaned && time.Since(used) < limits.Unused || !dir.discard(trash) {
			kept = append(kept, usage{dir: dir, used: used})
		}
	}
	_ = jail.RemoveAll(trash)

	var total int64
	for i, u := range kept {
		kept[i].bytes = u.dir.size(u.used)
		total += kept[i].bytes
	}
	slices.SortFunc(kept, func(a, b usage) int { return a.used.Compare(b.used) })
	for _, u := range kept {
		if total > limits.Bytes && u.dir.discard(trash) {
			total -= u.bytes
		}
	}
	_ = jail.RemoveAll(trash)
}

// lastUse also reports whether one of the projects is gone.
func (d Dir) lastUse() (used time.Time, orphaned bool) {
	info, err := os.Stat(d.record())
	if err != nil {
		return time.Time{}, true
	}
	record, _ := os.ReadFile(d.record())
	return info.ModTime(), slices.ContainsFunc(strings.Split(string(record), "\x00"), func(project string) bool {
		_, err := os.Stat(project)
		return project != "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR))
	})
}

// discard moves the caches away in one step, so that no command waits for their removal or finds half of them.
func (d Dir) discard(trash string) bool {
	unused, err := filelock.Claim(d.record(), filelock.Exclusive|filelock.NoWait)
	if err != nil {
		return false
	}
	defer unused.Close()
	return moveInto(trash, string(d))
}

func moveInto(trash, dir string) bool {
	return os.MkdirAll(trash, 0o700) == nil && os.Rename(dir, trash+"/"+rand.Text()) == nil
}

// size returns the space that the caches take. Measuring can take seconds, and each jail's start asks.
// So the last figure stands until they have been used, and for at least an hour.
func (d Dir) size(used time.Time) (bytes int64) {
	note := string(d) + "/size"
	if info, err := os.Stat(note); err == nil && (info.ModTime().After(used) || time.Since(info.ModTime()) < time.Hour) {
		text, _ := os.ReadFile(note)
		if bytes, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return bytes
		}
	}
	_ = filepath.WalkDir(string(d), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
		}
		return nil
	})
	_ = os.WriteFile(note, strconv.AppendInt(nil, bytes, 10), 0o600)
	return bytes
}
