package rails

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/git"
)

// repository is any directory inside a git checkout.
type repository string

// change is a path that differs. A rename is a deletion and an addition.
type change struct {
	path, what  string
	uncommitted bool
	// leadsOn marks a link or a submodule, beneath which git lists no paths.
	leadsOn bool
}

func (r repository) git(stdin string, args ...string) (string, error) {
	query := git.Query{Program: "git", Options: []string{"--no-replace-objects", "-C", string(r)}}
	return query.Output(context.Background(), stdin, args...)
}

func (r repository) commit(ref string) (string, error) {
	id, err := r.git("", "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%q names no commit here; fetch it first (%w)", ref, err)
	}
	return strings.TrimSpace(id), nil
}

// changes returns head's commit and what merging it would change in base.
func (r repository) changes(base, head string) (tip string, changes []change, err error) {
	if tip, err = r.commit(cmp.Or(head, "HEAD")); err != nil {
		return "", nil, err
	}
	forks, err := r.git("", "merge-base", "--all", base, tip)
	if err != nil {
		return "", nil, fmt.Errorf("the branch and its base share no commit; a shallow clone needs `git fetch --unshallow` (%w)", err)
	}
	if changes, err = r.diff(base, tip); err == nil && strings.TrimSpace(forks) != base {
		changes, err = r.since(strings.Fields(forks), tip, changes)
	}
	if head != "" || err != nil {
		return tip, changes, err
	}
	pending, err := r.uncommitted()
	return tip, append(changes, pending...), err
}

// since drops the changes that differ only because the base has moved on.
func (r repository) since(forks []string, tip string, changes []change) ([]change, error) {
	touched := map[string]bool{}
	for _, fork := range forks {
		own, err := r.diff(fork, tip)
		if err != nil {
			return nil, err
		}
		for _, c := range own {
			touched[c.path] = true
		}
	}
	return slices.DeleteFunc(changes, func(c change) bool { return !touched[c.path] }), nil
}

// parentsOf lists the directories of a commit that hold an entry of this name.
func (r repository) parentsOf(commit, name string) ([]string, error) {
	out, err := r.git("", "ls-tree", "-r", "-t", "-z", "--name-only", "--full-tree", commit)
	var parents []string
	for entry := range strings.SplitSeq(out, "\x00") {
		if path.Base(entry) == name {
			parents = append(parents, path.Dir(entry))
		}
	}
	return parents, err
}

func (r repository) diff(from, to string) ([]change, error) {
	out, err := r.git("", "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	var changes []change
	for record := range slices.Chunk(strings.Split(out, "\x00"), 2) {
		// ":OLDMODE NEWMODE OLDID NEWID STATUS", then the path.
		fields := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) < 2 || len(fields) < 5 {
			continue
		}
		c := change{path: record[1], what: "modified"}
		c.leadsOn = slices.ContainsFunc(fields[:2], func(mode string) bool { return mode == git.LinkMode || mode == "160000" })
		switch {
		case fields[4] == "A":
			c.what = "added"
		case fields[4] == "D":
			c.what = "deleted or renamed"
		case fields[0] != fields[1]:
			c.what = "mode changed"
		}
		changes = append(changes, c)
	}
	return changes, err
}

func (r repository) uncommitted() ([]change, error) {
	out, err := r.git("", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	var changes []change
	for record := range strings.SplitSeq(out, "\x00") {
		if len(record) > len("XY ") {
			changes = append(changes, change{path: strings.TrimSuffix(record[len("XY "):], "/"), what: "uncommitted", uncommitted: true})
		}
	}
	return changes, err
}

// read returns those of the files that exist in a commit.
func (r repository) read(commit string, files []string) (map[string][]byte, error) {
	// A request is a line, so a name with a newline cannot be asked for.
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return strings.Contains(file, "\n") })
	var requests strings.Builder
	for _, file := range files {
		requests.WriteString(commit + ":" + file + "\n")
	}
	out, err := r.git(requests.String(), "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks", "--buffer")
	if err != nil {
		return nil, err
	}
	texts := map[string][]byte{}
	for _, file := range files {
		var header string
		if header, out, _ = strings.Cut(out, "\n"); strings.HasSuffix(header, " missing") {
			continue
		}
		kind, digits, _ := strings.Cut(header, " ")
		size, err := strconv.Atoi(digits)
		if err != nil || size >= len(out) || kind != "blob" && kind != "notdir" {
			return nil, fmt.Errorf("%s is not a file inside the repository (%s)", file, header)
		}
		if kind == "blob" {
			texts[file] = []byte(out[:size])
		}
		out = out[size+1:]
	}
	return texts, nil
}
