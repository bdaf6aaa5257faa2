package broker

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// credentialBlob is one version of a credential.
type credentialBlob struct{ id, name string }

// history is what is known of a repository's credentials, from all the commits that the tips lead to.
type history struct {
	tips     []string
	versions []credentialBlob
}

// pastCommits bounds the search for the past of credentials that git no longer tracks.
const pastCommits = "--max-count=5000"

// pastVersions reads only the commits that are new since the last call.
func (g *gitCall) pastVersions(ctx context.Context, names []string, tracked bool) ([]credentialBlob, error) {
	key := fmt.Sprint(g.repo.Common, names, tracked)
	known, _ := g.plan.Lasting.Recall(key).(history)
	out, err := g.askDirectly(ctx, "rev-list", "--no-walk", "--all", "--reflog")
	tips := strings.Fields(out)
	if err != nil || slices.Equal(tips, known.tips) {
		return known.versions, err
	}
	walk := []string{"rev-list", "--ignore-missing", "--all", "--reflog", "--stdin"}
	if !tracked {
		walk = append(walk, pastCommits)
	}
	var seen strings.Builder
	for _, tip := range known.tips {
		seen.WriteString("^" + tip + "\n")
	}
	commits, err := g.fed(seen.String()).askDirectly(ctx, walk...)
	if err != nil {
		return nil, err
	}
	changes, err := g.credentialChanges(ctx, commits, names)
	if err != nil {
		return nil, err
	}
	now := history{tips, slices.Clone(known.versions)}
	for fields := strings.Split(changes, "\x00"); len(fields) > 1; fields = fields[2:] {
		// :MODE MODE ID ID STATUS, then the name
		change := strings.Fields(fields[0])
		if len(change) == 5 && strings.HasPrefix(change[1], "100") && g.mayBeCredential(fields[1], names) {
			now.versions = append(now.versions, credentialBlob{change[3], fields[1]})
		}
	}
	g.plan.Lasting.Remember(key, now)
	return now.versions, nil
}

// recentCommits bounds the search of whole trees, which is much slower than that for known paths.
const recentCommits = 1000

// credentialChanges lists what the commits did to the named files, and to others that may have been credentials.
func (g *gitCall) credentialChanges(ctx context.Context, commits string, names []string) (string, error) {
	compare := []string{
		"--no-literal-pathspecs", "diff-tree", "--stdin", "--root", "-r", "-m", "-z", "--no-commit-id", "--no-renames",
	}
	lines := strings.SplitAfterN(commits, "\n", recentCommits+1)
	changes, err := g.fed(strings.Join(lines[:min(len(lines), recentCommits)], "")).askDirectly(ctx, compare...)
	if err != nil || len(lines) <= recentCommits {
		return changes, err
	}
	compare = append(compare, "--", ":(glob).env*")
	for _, name := range names {
		compare = append(compare, ":(literal)"+name)
	}
	older, err := g.fed(lines[recentCommits]).askDirectly(ctx, compare...)
	return changes + older, err
}

// credentialVersions returns the ids of the blobs that git must not print, and the credentials that the index has.
func (g *gitCall) credentialVersions(ctx context.Context) (blobs map[string]bool, staged []credentialBlob, err error) {
	names, tracked := g.credentialNames(), g.tracksCredential()
	past, err := g.pastVersions(ctx, names, tracked)
	switch {
	case len(past) == 0 && !tracked:
		return nil, nil, nil // Nor is a history that cannot be read, as a partial clone's, a reason to fail every diff.
	case err != nil:
		return nil, nil, err
	}
	index, err := g.readIndex(ctx)
	if err != nil {
		return nil, nil, err
	}
	harmless := map[string]bool{}
	for entry := range strings.SplitSeq(index.entries, "\x00") {
		head, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(head); len(fields) == 3 && slices.Contains(names, name) {
			staged = append(staged, credentialBlob{fields[1], name})
		} else if len(fields) == 3 {
			harmless[fields[1]] = true // As a template is, that a .env once equalled.
		}
	}
	blobs = map[string]bool{}
	for _, v := range slices.Concat(past, staged) {
		if !harmless[v.id] && v.id != git.BlobID(nil, len(v.id)) {
			blobs[v.id] = true
		}
	}
	return blobs, staged, nil
}

// mayBeCredential reports whether a path in a commit is a credential now, or has gone and is named like one.
func (g *gitCall) mayBeCredential(name string, credentials []string) bool {
	file, paths := g.repo.Tree+"/"+name, g.plan.Policy.Paths
	return slices.Contains(credentials, name) ||
		paths.CredentialName(path.Base(name)) && !fspath.Exists(file) && paths.Credential(file)
}

// credentialNames are the hidden files as git names them.
func (g *gitCall) credentialNames() (names []string) {
	for _, file := range g.plan.Found.Credentials {
		if name, ok := strings.CutPrefix(file, g.repo.Tree+"/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// tracksCredential errs towards yes.
func (g *gitCall) tracksCredential() bool {
	if len(g.plan.Found.Credentials) == 0 {
		return false
	}
	var config git.Config
	config.LoadRepository(g.repo)
	names, tracked := map[string]bool{}, g.indexFile() != g.repo.Dir+"/index"
	for _, name := range g.credentialNames() {
		names[name] = true
	}
	err := config.WalkIndex(g.repo, func(e git.IndexEntry) { tracked = tracked || names[string(e.Name)] })
	return tracked || err != nil
}
