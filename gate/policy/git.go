package policy

import (
	"os"
	"path"
	"path/filepath"

	"agy-auto/internal/fspath"
)

// TrustedGit returns the first git on the gate's own PATH that the agent cannot have written, or nothing.
func (s *Scope) TrustedGit() string {
	writable := append(s.Globs.Expand(s.Policy.Confine.Write), s.Artifacts, s.Home.CacheDir())
	isOpen := func(file string) bool {
		_, _, inProject := s.Project(file)
		_, inScratch := s.Scratch(file)
		return inProject || inScratch || fspath.WithinAny(file, writable)
	}
	self, _ := os.Executable() // It stands in for git in a jail.
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := filepath.EvalSymlinks(dir + "/git")
		if err == nil && path.IsAbs(dir) && !isOpen(dir) && !isOpen(program) && program != self {
			return program
		}
	}
	return ""
}
