package broker

import (
	"context"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/state"
)

// indexFacts is a repository's index, and what it means for the jail that git gets.
type indexFacts struct {
	// key changes with the index file.
	key     string
	entries git.Index
	// credentials are hidden files that git tracks.
	credentials []string
	// foreign are the repositories recorded in this one that are not its own
	// submodules. Git would obey their configuration, which confined code may have written.
	foreign []string
}

func (g *gitCall) readIndex(ctx context.Context) (indexFacts, error) {
	key := state.Contents([]string{g.indexFile()})
	g.broker.mu.Lock()
	last := g.broker.index
	g.broker.mu.Unlock()
	if last.key == key {
		return last, nil
	}
	listing, err := g.askDirectly(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return indexFacts{}, err
	}
	facts := indexFacts{key: key, entries: git.ParseIndex(listing)}
	for _, e := range facts.entries {
		if e.Mode == "160000" && !g.ownsSubmodule(g.repo.Tree+"/"+e.Name) {
			facts.foreign = append(facts.foreign, g.repo.Tree+"/"+e.Name)
		}
	}
	for _, name := range g.credentialNames() {
		// A hidden file that git was told to add is recorded as empty, and stays hidden.
		if slices.ContainsFunc(facts.entries.At(name), func(e git.Entry) bool { return !isEmptyBlob(e.ID) }) {
			facts.credentials = append(facts.credentials, g.repo.Tree+"/"+name)
		}
	}
	g.broker.mu.Lock()
	defer g.broker.mu.Unlock()
	g.broker.index = facts
	return facts, nil
}

func isEmptyBlob(id string) bool { return id == git.BlobID(nil, len(id)) }

// ownsSubmodule reports whether a nested repository keeps its configuration in the call's own git directory.
func (g *gitCall) ownsSubmodule(tree string) bool {
	repo, ok := g.plan.RepositoryAt(tree)
	return ok && repo.Tree == tree && fspath.Within(repo.Common, g.repo.Common)
}

// namesInTree returns those of the files that lie in the work tree, as git names them.
func (g *gitCall) namesInTree(files []string) (names []string) {
	for _, file := range files {
		if name, ok := strings.CutPrefix(file, g.repo.Tree+"/"); ok {
			names = append(names, name)
		}
	}
	return names
}

func (g *gitCall) credentialNames() []string { return g.namesInTree(g.plan.Found.Credentials) }

// tracksCredential starts no program, and errs towards yes.
func (g *gitCall) tracksCredential() bool {
	names := g.credentialNames()
	if len(names) == 0 {
		return false
	}
	return g.indexFile() != g.repo.Dir+"/index" || remembered(g, "tracks "+state.Key(append(names, g.repo.Dir)...), func() (tracked bool) {
		slices.Sort(names)
		err := g.repo.WalkIndex(func(e git.IndexEntry) {
			_, found := slices.BinarySearch(names, string(e.Name))
			tracked = tracked || found
		})
		return tracked || err != nil
	})
}

// fullStat has git notice an edit that keeps a file's size and modification time, whatever the user has set.
var fullStat = []string{"-c", "core.trustctime=true", "-c", "core.checkStat=default"}

// Indexed returns those of the files that are just as their repository's index has them, as after a checkout,
// in the jail or beside it. A file that is neither there nor in the index is one.
func (b *Broker) Indexed(files []string) (indexed []string) {
	byTree := map[string][]string{}
	for _, file := range files {
		tree := git.Top(path.Dir(file))
		byTree[tree] = append(byTree[tree], strings.TrimPrefix(file, tree+"/"))
	}
	for tree, all := range byTree {
		g, ok := b.gitAt(tree)
		if tree == "" || !ok {
			continue
		}
		const mostArguments = 500
		for names := range slices.Chunk(all, mostArguments) {
			list, err := g.ask(context.Background(), slices.Concat(fullStat,
				[]string{"--literal-pathspecs", "ls-files", "-v", "-z", "--cached", "--modified", "--others", "--"}, names)...)
			// H is an entry that git compares with its file; it is listed again if they differ. S is left out of a sparse checkout.
			tags := map[string]string{}
			for entry := range strings.SplitSeq(list, "\x00") {
				tag, name, _ := strings.Cut(entry, " ")
				tags[name] += tag
			}
			for _, name := range names {
				tag := tags[name]
				inNeither := (tag == "" || tag == "S") && !fspath.Lexists(tree+"/"+name)
				if err == nil && (tag == "H" || inNeither) {
					indexed = append(indexed, tree+"/"+name)
				}
			}
		}
	}
	return indexed
}
