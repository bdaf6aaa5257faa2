package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	archived     = regexp.MustCompile(`\bsrc: "?([^",]+)`)
	relativeLink = regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	sourcePath   = regexp.MustCompile("`((?:activate|bench|cmd|conformance|examples|fakeagy|gate|internal|sandbox)/[a-z0-9_./-]+)`")
)

// The manual is also read from a release archive, which has no source. So it links to its own pages, and only names source files.
func TestTheManualLinksOnlyToWhatTheArchiveHolds(t *testing.T) {
	root := os.DirFS("../..")
	found := func(pattern *regexp.Regexp, file string) (names []string) {
		text, err := fs.ReadFile(root, file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range pattern.FindAllStringSubmatch(string(text), -1) {
			names = append(names, match[1])
		}
		return names
	}
	var shipped []string
	for _, pattern := range found(archived, ".goreleaser.yaml") {
		files, _ := fs.Glob(root, pattern) // a bad pattern ships nothing
		shipped = append(shipped, files...)
	}
	if !slices.Contains(shipped, "README.md") {
		t.Fatalf("the archive holds only %q", shipped)
	}
	for _, page := range slices.DeleteFunc(slices.Clone(shipped), func(file string) bool { return !strings.HasSuffix(file, ".md") }) {
		for _, link := range found(relativeLink, page) {
			if !slices.Contains(shipped, path.Join(path.Dir(page), link)) {
				t.Errorf("%s links to %s, which the archive lacks; give a source file's path in backticks", page, link)
			}
		}
		for _, name := range found(sourcePath, page) {
			if _, err := fs.Stat(root, path.Clean(name)); err != nil && page != "CHANGELOG.md" {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
