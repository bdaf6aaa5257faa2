package fspath

import (
	"slices"
	"strings"
)

// buildDirs hold what builds download and delete again, clones included.
var buildDirs = []string{
	"build", "_build", "_deps", ".build", "target", "dist", "out", "tmp", ".cache",
	".terraform", ".venv", ".tox", "deps", "vendor",
}

// Disposable reports whether a path in a project lies in a directory that builds make.
func Disposable(rel string) bool {
	return slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool { return slices.Contains(buildDirs, name) })
}
