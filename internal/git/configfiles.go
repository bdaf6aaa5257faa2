package git

import (
	"os"
	"path"

	"agy-auto/internal/fspath"
)

// ConfigFiles lists the configuration files that lie in a common git directory, whether or not git would read them now:
// those of the repository, its work trees and its submodules, and what these include from there.
func ConfigFiles(gitDir, home string) (files []string) {
	outside := func(file *File) bool { return !fspath.Within(path.Clean(file.Path), gitDir) }
	for _, root := range rootConfigs(gitDir) {
		config := Config{Home: home, Skip: outside}
		config.Load(&File{Path: root})
		for _, file := range config.Files {
			if !outside(file) && (file.Text != "" || config.Err != nil) {
				files = append(files, path.Clean(file.Path))
			}
		}
	}
	return files
}

func rootConfigs(gitDir string) (files []string) {
	for _, dir := range gitDirsIn(gitDir) {
		files = append(files, dir+"/config", dir+"/config.worktree")
	}
	return files
}

// Family lists r, and the other repositories in its common directory, without their work trees.
func (r Repository) Family() []Repository {
	family := []Repository{r}
	if r.Common == "" {
		return family
	}
	for _, dir := range gitDirsIn(r.Common) {
		if dir == r.Dir {
			continue
		}
		if other := OpenDir(Disk{}, dir); other.Dir != "" {
			family = append(family, other)
		}
	}
	return family
}

// gitDirsIn lists a common git directory, and those in it of its linked work trees and submodules, at any depth.
func gitDirsIn(common string) []string {
	gitDirs := append([]string{common}, subdirectories(common+"/worktrees")...)
	var modules []string
	for _, dir := range gitDirs {
		modules = append(modules, subdirectories(dir+"/modules")...)
	}
	for ; len(modules) > 0; modules = modules[1:] {
		if fspath.Lexists(modules[0] + "/HEAD") {
			gitDirs = append(gitDirs, gitDirsIn(modules[0])...)
		} else { // A submodule's name may hold slashes.
			modules = append(modules, subdirectories(modules[0])...)
		}
	}
	return gitDirs
}

func subdirectories(dir string) (dirs []string) {
	entries, _ := os.ReadDir(dir) // Most repositories have none.
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, dir+"/"+entry.Name())
		}
	}
	return dirs
}
