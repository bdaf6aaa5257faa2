package broker

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/state"
)

// credentialPast is what is known of a repository's credentials, from all the commits that the tips lead to.
type credentialPast struct {
	// stamp is that of the refs, before the tips were read.
	stamp string
	tips  []string
	// versions are the ids of the blobs.
	versions []string
}

func (p credentialPast) isCurrent(stamp string) bool { return stamp != "" && stamp == p.stamp }

// pastKey names what the search depends on, beside the tips. A shallow clone can gain older commits.
func (g *gitCall) pastKey() string {
	depth := state.Contents([]string{g.repo.Common + "/shallow"})
	return "past " + state.Key(append(g.credentialNames(), g.repo.Common, depth, strconv.FormatBool(g.tracksCredential()))...)
}

func (g *gitCall) knownPast() credentialPast {
	past, _ := g.plan.Lasting.Recall(g.pastKey()).(credentialPast)
	return past
}

// refsStamp changes whenever a ref does: git writes each one by a rename, which changes its directory.
func (g *gitCall) refsStamp() string {
	common := g.repo.Common
	files := []string{common + "/HEAD", common + "/packed-refs", common + "/reftable"}
	for _, top := range []string{"/refs", "/worktrees"} {
		_ = filepath.WalkDir(common+top, func(file string, entry fs.DirEntry, err error) error { // Most have no work trees.
			if err == nil && entry.IsDir() {
				files = append(files, file)
			}
			return nil
		})
	}
	return fileclock.Stamp(files...)
}

// pastVersions reads only the commits that are new since the last call.
func (g *gitCall) pastVersions(ctx context.Context) ([]string, error) {
	key, known, now := g.pastKey(), g.knownPast(), credentialPast{stamp: g.refsStamp()}
	if known.isCurrent(now.stamp) {
		return known.versions, nil
	}
	tips, err := g.askDirectly(ctx, "rev-list", "--no-walk", "--all", "--reflog")
	if err != nil {
		return known.versions, err
	}
	if now.tips, now.versions = strings.Fields(tips), known.versions; !slices.Equal(now.tips, known.tips) {
		added, err := g.versionsSince(ctx, known.tips)
		if err != nil {
			return nil, err
		}
		now.versions = slices.Concat(known.versions, added)
	}
	g.plan.Lasting.Remember(key, now)
	return now.versions, nil
}

const (
	// pastCommits bounds the search for the past of credentials that git no longer tracks.
	pastCommits = "--max-count=5000"
	// recentCommits bounds the search of whole trees, which is much slower than that for known paths.
	recentCommits = 1000
)

// versionsSince returns the versions of credentials, present or past, in the commits that tips do not lead to.
func (g *gitCall) versionsSince(ctx context.Context, tips []string) ([]string, error) {
	query, names := g.directQuery(ctx), g.credentialNames()
	walk := []string{"rev-list", "--ignore-missing", "--all", "--reflog", "--stdin"}
	if !g.tracksCredential() {
		walk = append(walk, pastCommits)
	}
	var excluded strings.Builder
	for _, tip := range tips {
		excluded.WriteString("^" + tip + "\n")
	}
	commits, err := query.Output(ctx, excluded.String(), walk...)
	if err != nil {
		return nil, err
	}
	compare := []string{"--no-literal-pathspecs", "diff-tree", "--stdin", "--root", "-r", "-m", "-z", "--no-commit-id", "--no-renames"}
	lines := strings.SplitAfterN(commits, "\n", recentCommits+1)
	changes, err := query.Output(ctx, strings.Join(lines[:min(len(lines), recentCommits)], ""), compare...)
	if err == nil && len(lines) > recentCommits {
		compare = append(compare, "--", ":(glob).env*")
		for _, name := range names {
			compare = append(compare, ":(literal)"+name)
		}
		var older string
		older, err = query.Output(ctx, lines[recentCommits], compare...)
		changes += older
	}
	var versions []string
	for _, e := range git.ParseRaw(changes) {
		if strings.HasPrefix(e.Mode, "100") && (slices.Contains(names, e.Name) || g.wasCredential(e.Name)) {
			versions = append(versions, strings.Clone(e.ID)) // The jail keeps this, and must not keep all of changes.
		}
	}
	return versions, err
}

// wasCredential reports whether a path in a commit has gone, and is named like a credential.
func (g *gitCall) wasCredential(name string) bool {
	file, paths := g.repo.Tree+"/"+name, g.plan.Policy.Paths
	return paths.CredentialName(path.Base(name)) && !fspath.Exists(file) && paths.Credential(file)
}

// credentialVersions returns the ids of the blobs that git must not print, and the credentials that the index has.
func (g *gitCall) credentialVersions(ctx context.Context) (blobs map[string]bool, staged []git.Entry, err error) {
	past, err := g.pastVersions(ctx)
	switch {
	case len(past) == 0 && !g.tracksCredential():
		return nil, nil, nil // Even with an error: a partial clone's history cannot be read, and its diffs must work.
	case err != nil:
		return nil, nil, err
	}
	index, err := g.readIndex(ctx)
	if err != nil {
		return nil, nil, err
	}
	names := g.credentialNames()
	for _, name := range names {
		staged = append(staged, index.entries.At(name)...)
	}
	blobs = map[string]bool{}
	for _, e := range staged {
		past = append(slices.Clip(past), e.ID)
	}
	for _, id := range past {
		if !isEmptyBlob(id) {
			blobs[id] = true
		}
	}
	for _, e := range index.entries {
		if blobs[e.ID] && !slices.Contains(names, e.Name) {
			delete(blobs, e.ID) // It is another file's too, as a template that a .env once equalled.
		}
	}
	return blobs, staged, nil
}
