package checkpoint

import (
	"cmp"
	"os"
	"time"

	"agy-auto/internal/agy"
)

// expire removes what has outlived its time in any project: the stores that no call has used for that long,
// and the files that were taken out of a project. keep is for a project that has not said.
func expire(home agy.Home, keep time.Duration) {
	projects, _ := os.ReadDir(home.ProjectsDir()) // There may be none.
	for _, project := range projects {
		dir := home.ProjectsDir() + "/" + project.Name()
		keep := cmp.Or(readCall(dir).Keep, keep)
		for _, old := range olderThan(dir+takenOutDir, keep) {
			_ = os.RemoveAll(old) // What stays is tried again.
		}
		if entries, err := os.ReadDir(dir); err != nil || len(olderThan(dir, keep)) < max(len(entries), 1) {
			continue
		}
		if lock, err := lockDir(dir, false); err == nil || os.IsNotExist(err) {
			os.Remove(dir + databaseFile) // First, so that no checkpoint is listed without its contents.
			_ = os.RemoveAll(dir)
			lock.Close()
		}
	}
}

// olderThan returns the entries of a directory that have not been written for that long.
func olderThan(dir string, age time.Duration) (old []string) {
	entries, _ := os.ReadDir(dir) // There may be none.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			old = append(old, dir+"/"+entry.Name())
		}
	}
	return old
}
