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

func rootConfigs(gitDir string) []string {
	files := []string{gitDir + "/config", gitDir + "/config.worktree"}
	dirs := subdirectories(gitDir + "/modules")
	for _, tree := range subdirectories(gitDir + "/worktrees") {
		files, dirs = append(files, tree+"/config.worktree"), append(dirs, subdirectories(tree+"/modules")...)
	}
	for ; len(dirs) > 0; dirs = dirs[1:] {
		if fspath.Lexists(dirs[0] + "/HEAD") {
			files = append(files, rootConfigs(dirs[0])...)
		} else { // A submodule's name may hold slashes.
			dirs = append(dirs, subdirectories(dirs[0])...)
		}
	}
	return files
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
