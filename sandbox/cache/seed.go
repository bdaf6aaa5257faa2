package cache

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// A command waits for the copy, which therefore takes the newest files and stops at these bounds.
const (
	seedBytes = 512 << 20
	seedTime  = 3 * time.Second
)

func (s seed) suits(hasFile func(string) bool) bool {
	return len(s.marks) == 0 || slices.ContainsFunc(s.marks, hasFile)
}

// seed starts the projects' own cache from the user's. Only links and indexes are brought up to date later.
func (s *Store) seed(own *os.Root, p Place) {
	if target, _ := own.Readlink(p.name); target != "" {
		_ = own.Remove(p.name) // It led to an overlay.
	}
	users := os.DirFS(p.Path)
	for _, pattern := range p.seed.links {
		matches, _ := fs.Glob(users, pattern)
		for _, rel := range matches {
			_, _ = own.MkdirAll(path.Dir(p.name+"/"+rel), 0o700), own.Symlink(p.Path+"/"+rel, p.name+"/"+rel)
		}
	}
	for _, rel := range p.indexes {
		theirs, err := fs.Stat(users, rel)
		if ours, missing := own.Lstat(p.name + "/" + rel); err == nil && (missing != nil || ours.ModTime().Before(theirs.ModTime())) {
			_, _ = own.Remove(p.name+"/"+rel), p.copyFile(own, rel, theirs)
		}
	}
	if done := s.layers(p); len(p.seed.copies) > 0 && os.MkdirAll(done, 0o700) == nil && os.Mkdir(done+"/seeded", 0o700) == nil {
		p.copyNewest(own)
	}
}

func (p Place) copyNewest(own *os.Root) {
	type file struct {
		rel  string
		info fs.FileInfo
	}
	var files []file
	start := time.Now()
	for _, part := range p.seed.copies {
		_ = fs.WalkDir(os.DirFS(p.Path), part, func(rel string, entry fs.DirEntry, err error) error {
			if time.Since(start) > seedTime/2 {
				return fs.SkipAll
			}
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					files = append(files, file{rel, info})
				}
			}
			return nil
		})
	}
	slices.SortFunc(files, func(a, b file) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	var bytes int64
	for _, f := range files {
		if bytes += f.info.Size(); bytes > seedBytes || time.Since(start) > seedTime {
			return
		}
		_ = p.copyFile(own, f.rel, f.info)
	}
}

// copyFile gives the copy its name only when it is whole. The kernel shares the blocks where the file system can.
func (p Place) copyFile(own *os.Root, rel string, info fs.FileInfo) error {
	name := p.name + "/" + rel
	if _, err := own.Lstat(name); err == nil {
		return nil
	}
	file, err := text.Open(p.Path+"/"+rel, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var source io.Reader = file
	if p.isCensored(rel) {
		data, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		source = strings.NewReader(redact.Logins(string(data)))
	}
	_ = own.MkdirAll(path.Dir(name), 0o700) // The next step reports it.
	draft, err := own.OpenFile(name+".part", os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, source)
	if err = errors.Join(err, draft.Close()); err != nil {
		return errors.Join(err, own.Remove(name+".part"))
	}
	return own.Rename(name+".part", name)
}
