package git

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"agy-auto/internal/text"
)

// Refs reads a repository's refs.
type Refs struct {
	// Opaque says that they are kept in a format, such as reftable, that is not read here. Any ref may then exist.
	Opaque bool

	files FS
	repo  Repository
}

// Refs returns r's refs. c must have loaded r.
func (c *Config) Refs(files FS, r Repository) Refs {
	format, set := c.format("extensions.refstorage")
	return Refs{Opaque: set && format.Value != "files", files: files, repo: r}
}

// Branch is the branch that is checked out, or empty.
func (r Refs) Branch() string {
	if name, ok := strings.CutPrefix(r.loose(r.repo.Dir, "HEAD"), "ref: refs/heads/"); ok && !r.Opaque {
		return name
	}
	return ""
}

// Target is what a full ref names, or empty.
func (r Refs) Target(ref string) string {
	if target := r.loose(r.repo.Common, ref); target != "" {
		return target
	}
	id, _, _ := strings.Cut(lineWith(r.repo.Common+"/packed-refs", " "+ref+"\n"), " ")
	return id
}

func (r Refs) loose(dir, ref string) string {
	contents, _ := r.files.Read(dir + "/" + ref)
	return strings.TrimSpace(contents)
}

// HeadIsPushed reports whether a remote branch points, or ever pointed, at HEAD's commit.
func (r Refs) HeadIsPushed() bool {
	head := r.loose(r.repo.Dir, "HEAD")
	if branch := r.Branch(); branch != "" {
		head = r.Target("refs/heads/" + branch)
	}
	return r.IsPushed(head)
}

// IsPushed is HeadIsPushed for any commit, given by its id.
func (r Refs) IsPushed(id string) bool {
	if id == "" || strings.HasPrefix(id, "ref:") {
		return false
	}
	pushed := lineWith(r.repo.Common+"/packed-refs", id+" refs/remotes/") != ""
	for _, dir := range []string{"/refs/remotes", "/logs/refs/remotes"} {
		_ = filepath.WalkDir(r.repo.Common+dir, func(name string, _ fs.DirEntry, _ error) error { // There need be no remote.
			if pushed = pushed || lineWith(name, id) != ""; pushed {
				return fs.SkipAll
			}
			return nil
		})
	}
	return pushed
}

// Stashes returns the commits of the stashes, the oldest first.
func (r Repository) Stashes() (ids []string) {
	log, _ := readFile(r.Common + "/logs/refs/stash") // There need be none.
	for line := range strings.Lines(log) {
		if fields := strings.Fields(line); len(fields) > 1 {
			ids = append(ids, fields[1])
		}
	}
	return ids
}

// lineWith returns the first line of a file that holds part. Packed refs and reflogs can be very large.
func lineWith(name, part string) string {
	file, _, err := text.OpenRegular(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	for lines, wanted := bufio.NewReader(file), []byte(part); ; {
		line, err := lines.ReadSlice('\n')
		if bytes.Contains(line, wanted) {
			return string(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return ""
		}
	}
}
