package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// envMade lists the directories that were made for the command, a line each.
const envMade = "AGY_AUTO_MADE"

// unusedSince dates a file that only holds a place, so that any use of it shows, and `cp -u` replaces it.
const unusedSince = 1

// places are the approved paths that did not exist.
type places struct{ files, directories []string }

// holdPlaces makes them, since a jail can open only what exists.
func (s *session) holdPlaces() {
	s.made.directories = slices.DeleteFunc(slices.Clone(s.Directories), func(dir string) bool { return within(dir, s.Projects) || exists(dir) })
	for _, dir := range s.made.directories {
		_ = os.MkdirAll(dir, 0o777) // The command will say what is wrong.
	}
	for _, file := range s.Write {
		if within(file, slices.Concat(s.Projects, s.Directories)) || os.MkdirAll(filepath.Dir(file), 0o777) != nil {
			continue
		}
		if f, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			f.Close()
			_ = os.Chtimes(file, time.Time{}, time.Unix(unusedSince, 0)) // Undated, it stays.
			s.made.files = append(s.made.files, file)
		}
	}
}

func (p *places) unusedFiles() []string {
	return slices.DeleteFunc(slices.Clone(p.files), func(file string) bool {
		info, err := os.Lstat(file)
		return err != nil || info.Size() > 0 || info.ModTime().Unix() != unusedSince
	})
}

func (p *places) release() {
	for _, file := range p.unusedFiles() {
		os.Remove(file)
	}
}

// mkdirArgs lets a plain mkdir succeed on a directory that was made for it.
func mkdirArgs(argv []string, made string) []string {
	wasMade := func(arg string) bool {
		named, err := os.Stat(arg)
		return err == nil && slices.ContainsFunc(strings.Split(made, "\n"), func(dir string) bool {
			info, err := os.Stat(dir)
			return err == nil && os.SameFile(info, named)
		})
	}
	// With -p, a mode would be passed over in silence.
	hasOption := slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "-") && arg != "--" && arg != "-v" })
	if hasOption || !slices.ContainsFunc(argv[1:], wasMade) {
		return argv
	}
	return slices.Insert(argv, 1, "-p")
}
