package broker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
)

// transfer runs a fetch, a push or their like outside, with the user's keys.
func (g *gitCall) transfer(ctx context.Context) (int, error) {
	if err := g.checkTransfer(); err != nil {
		return 0, err
	}
	if err := g.checkUnconfirmedPush(ctx); err != nil {
		return 0, err
	}
	env, err := g.outsideEnvironment()
	if err != nil {
		return 0, err
	}
	// git would obey the configuration of each repository that it enters.
	settings := []string{"fetch.recurseSubmodules=no", "submodule.recurse=false"}
	if len(g.before.foreign) > 0 || g.exposed {
		settings = append(settings, "push.recurseSubmodules=no")
	}
	if g.args.is("fetch push ls-remote") && !g.usesLocalRemote() {
		settings = append(settings, "protocol.file.allow=never") // git takes any other word for a path.
	}
	cmd := g.command(env, settings...)
	if g.args.is("lfs") && !slices.Contains(g.args, "pull") {
		err = g.withoutWorkTree(cmd)
	}
	if err != nil {
		return 0, err
	}
	return g.broker.runOutside(ctx, cmd)
}

func (g *gitCall) outsideEnvironment() (environ.List, error) {
	prompts, err := g.broker.promptVariables(g.job)
	return g.jobEnvironment(g.broker.userEnvironment(g.call.dir)).With(prompts...), err
}

// checkTransfer refuses a call in which jailed code would have a say outside.
func (g *gitCall) checkTransfer() error {
	b := g.broker
	recurses := g.args.is("submodule submodule--helper") || slices.ContainsFunc(g.args, func(arg string) bool {
		return strings.HasPrefix(arg, "--recu") && !strings.HasSuffix(arg, "=no")
	})
	if i := slices.IndexFunc(g.before.foreign, func(dir string) bool { return fspath.Exists(dir + "/.git") }); i >= 0 && recurses {
		return planted(g.before.foreign[i] + "/.git")
	}
	if g.args.is("lfs") && slices.Contains(g.args, "pull") && fspath.Exists(g.repo.Tree+"/.lfsconfig") {
		return planted(".lfsconfig")
	}
	if err := g.checkTransferSettings(); err != nil {
		return err
	}
	if link := g.linkInGitDir(); link != "" {
		return planted(link)
	}
	return cmp.Or(b.checkSSHSettings(), g.checkUnconfirmedRemotes())
}

func (g *gitCall) checkTransferSettings() error {
	var origin git.File
	for _, s := range g.config {
		if s.File == nil {
			continue // It is the broker's own.
		}
		inNested := g.nested && (s.File.Scope == git.Local || s.File.Scope == git.Worktree)
		if *s.File != origin { // A file's settings come together.
			origin = *s.File
			if err := g.checkOrigin(origin.Path, inNested); err != nil {
				return err
			}
		}
		if inNested && !s.Key.Is(git.Plain|git.Routine) && !s.Key.Matches("remote.*.url remote.*.fetch") {
			return planted(string(s.Key) + " in " + g.repo.Common)
		}
		if !s.Key.Is(git.Transport) {
			continue
		}
		if word, untrusted := g.broker.untrustedWord(g.repo.Tree, s.Value); untrusted {
			return planted(word)
		}
	}
	return nil
}

// checkOrigin refuses a configuration file that git must not obey outside. A nested repository's is judged by its keys.
func (g *gitCall) checkOrigin(file string, inNested bool) error {
	if resolved, _ := fspath.Resolve("/", file, true); slices.Contains(g.plan.Policy.GitIncludes, resolved) {
		return obeysWorkingFile(resolved) // Another workspace's, or one that gh's git meets.
	}
	own := path.Dir(file) == g.repo.Common || path.Dir(file) == g.repo.Dir
	if file != "" && !inNested && !own && !g.broker.trusts(file) {
		return planted(file)
	}
	return nil
}

// checkUnconfirmedPush keeps unconfirmed files from being pushed, where jailed code can commit them by itself.
func (g *gitCall) checkUnconfirmedPush(ctx context.Context) error {
	if !g.args.is("push") || !g.exposed {
		return nil
	}
	log, err := g.ask(ctx, unpushedLog()...)
	names := slices.DeleteFunc(namesOf(git.ParseRaw(log)), func(name string) bool { return !g.guard.unconfirmed(name) })
	if len(names) > 0 {
		return failure(text.Some(names) + " changed while jailed code ran, and is in a commit that no remote has: leave this push to the user")
	}
	return err
}

// unpushedLog lists the changes that no remote has. With -m, jailed code could hide a merge's by setting log.diffMerges.
func unpushedLog() []string {
	return slices.Concat(rawLog, []string{"--diff-merges=separate", "--branches", "--tags", "HEAD", "--not", "--remotes", "--"})
}

// linkInGitDir finds a symbolic link through which git would write, if jailed code can have made one.
func (g *gitCall) linkInGitDir() (link string) {
	if !g.exposed && !g.nested {
		return ""
	}
	_ = filepath.WalkDir(g.repo.Common, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case entry != nil && entry.Name() == "hooks" && path.Dir(file) == g.repo.Common && !entry.IsDir():
		case err != nil || entry.Type() == fs.ModeSymlink:
			link = file
			return fs.SkipAll
		case !entry.IsDir():
		case entry.Name() == "hooks" && fspath.Exists(path.Dir(file)+"/objects"), isObjectFan(file):
			return fs.SkipDir // git writes no hook, and never writes into an object that is there.
		}
		return nil
	})
	return link
}

func isObjectFan(dir string) bool {
	return len(path.Base(dir)) == 2 && path.Base(path.Dir(dir)) == "objects" && fspath.Exists(path.Dir(dir)+"/pack")
}

// localPath returns the directory of a remote that is on this machine.
func (g *gitCall) localPath(address string) (string, bool) {
	name, isFile := strings.CutPrefix(address, "file://")
	scheme, _, hasColon := strings.Cut(address, ":")
	return fspath.Under(g.repo.Tree, g.broker.expandHome(name)), isFile || !hasColon || strings.Contains(scheme, "/")
}

// usesLocalRemote reports whether the call names a configured remote, or none, and some remote is on this machine.
func (g *gitCall) usesLocalRemote() bool {
	isNumber := func(operand string) bool { return strings.Trim(operand, "0123456789") == "" } // As after --depth.
	named := append(slices.DeleteFunc(g.args.operands(), isNumber), "")[0]
	if named == "." {
		return true
	}
	configured, local := named == "", false
	for name, address := range g.config.Matching("remote.*.url remote.*.pushurl") {
		_, isLocal := g.localPath(address)
		configured, local = configured || name == named, local || isLocal
	}
	for replacement, prefix := range g.config.Matching("url.*.insteadof url.*.pushinsteadof") {
		if dir, isLocal := g.localPath(replacement); isLocal {
			if !g.broker.trusts(dir) {
				return false
			}
			configured, local = configured || strings.HasPrefix(named, prefix), true
		}
	}
	for _, remote := range g.config.Matching("branch.*.remote") {
		local = local || remote == "."
	}
	return configured && local
}

// localRemoteDrivers sends the far end of a transfer back into the jail, if that is a repository whose hooks jailed code can write.
func (g *gitCall) localRemoteDrivers() (drivers []git.Setting) {
	for name, address := range g.config.Matching("remote.*.url remote.*.pushurl") {
		if dir, isLocal := g.localPath(address); isLocal && !g.broker.trusts(dir) {
			drivers = append(drivers,
				git.Setting{Key: git.Key("remote." + name + ".receivepack"), Value: "git receive-pack"},
				git.Setting{Key: git.Key("remote." + name + ".uploadpack"), Value: "git upload-pack"})
		}
	}
	return drivers
}
