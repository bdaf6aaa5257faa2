// Package gitdir finds the git directory of a work tree, without running git.
package gitdir

import (
	"errors"
	"os"
	"path"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// Own returns the repository that git finds from a project's root: its git
// directory and work tree, resolved. One at or above the home, as dotfiles
// make, is not the project's. Both are empty if there is none.
func Own(project, home string) (gitDir, workTree string) {
	for dir := project; len(dir) > 1 && !fspath.Within(home, dir); dir = path.Dir(dir) {
		info, err := os.Lstat(dir + "/.git")
		if err != nil {
			continue
		}
		if info.IsDir() {
			return dir + "/.git", dir
		}
		name := ".git"
		if data, err := text.ReadFile(dir + "/.git"); err == nil {
			name, _ = Pointer(string(data))
		}
		gitDir, _ = fspath.Resolve(dir, name, true) // a loop is no repository
		return gitDir, dir
	}
	return "", ""
}

// Pointer returns the directory that the text of a .git file points to.
func Pointer(contents string) (dir string, ok bool) {
	return strings.CutPrefix(strings.TrimSpace(contents), "gitdir: ")
}

// Censor returns a configuration file's text without its secrets, and whether it may hold any.
// One that cannot be opened shows nothing; one that is too large to read may hold anything.
func Censor(file string) (shown string, secret bool) {
	config, err := text.ReadFile(file)
	shown = redact.GitConfig(string(config))
	return shown, shown != string(config) || errors.Is(err, text.ErrTooLarge)
}
