package plan

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

// unusedSince dates a file that is a placeholder, so that any use of it shows, and `cp -u` replaces it.
const unusedSince = 1

// Placeholders stand at the approved paths that did not exist, since a jail can open only what exists.
type Placeholders struct {
	Directories []string
	files       []string
}

// MakePlaceholders creates them.
func (p *Plan) MakePlaceholders() *Placeholders {
	g, made := p.Grant, &Placeholders{}
	made.Directories = slices.DeleteFunc(slices.Clone(g.Directories), func(dir string) bool {
		return fspath.WithinAny(dir, g.Where.Projects) || fspath.Exists(dir)
	})
	for _, dir := range made.Directories {
		_ = os.MkdirAll(dir, 0o777) // The command will say what is wrong.
	}
	for _, file := range g.Write {
		if fspath.WithinAny(file, slices.Concat(g.Where.Projects, g.Directories)) || os.MkdirAll(filepath.Dir(file), 0o777) != nil {
			continue
		}
		if f, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			f.Close()
			_ = os.Chtimes(file, time.Time{}, time.Unix(unusedSince, 0)) // If this fails, the file counts as used and is kept.
			made.files = append(made.files, file)
		}
	}
	return made
}

// Unused returns the files that the command has not touched.
func (p *Placeholders) Unused() []string {
	return slices.DeleteFunc(slices.Clone(p.files), func(file string) bool {
		info, err := os.Lstat(file)
		return err != nil || info.Size() > 0 || info.ModTime().Unix() != unusedSince
	})
}

// RemoveUnused removes them.
func (p *Placeholders) RemoveUnused() {
	for _, file := range p.Unused() {
		os.Remove(file)
	}
}

// HoldAgyDirs gives a project that has none an empty .agents, which git does not see and the jail makes read-only.
// What appears there is then known to be the user's. It returns the directories that it made.
func (p *Plan) HoldAgyDirs() (made []string) {
	if p.Grant.KnownPrograms || len(p.Grant.Changes) > 0 || p.Base.Backend.Gaps().Has(jail.NoExceptions) {
		return nil
	}
	for _, project := range p.Grant.Where.Projects {
		dir := project + "/" + agy.CustomisationDirs[0]
		exists := func(name string) bool { return fspath.Exists(project + "/" + name) }
		if slices.Contains(p.Found.Guarded, dir) && !slices.ContainsFunc(agy.CustomisationDirs, exists) &&
			!looksEmpty(project) && os.Mkdir(dir, 0o777) == nil {
			made = append(made, dir)
		}
	}
	return made
}

// ReleaseAgyDirs removes those that are still empty.
func ReleaseAgyDirs(made []string) {
	for _, dir := range made {
		_ = syscall.Rmdir(dir)
	}
}

// looksEmpty reports whether a scaffolding tool, which wants an empty folder, may be about to fill the project.
func looksEmpty(project string) bool {
	dir, err := os.Open(project)
	if err != nil {
		return true
	}
	defer dir.Close()
	const enough = 32
	names, _ := dir.Readdirnames(enough)
	return len(names) < enough && !slices.ContainsFunc(names, func(name string) bool { return name[0] != '.' && name != "LICENSE" })
}
