package broker

import (
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"agy-auto/internal/git"
	"agy-auto/sandbox/grant"
)

// readers are the everyday subcommands that change no repository, whatever their arguments.
const readers = "status diff log show blame grep ls-files ls-tree rev-parse rev-list merge-base"

// onlyReads reports whether git can answer the call in its caller's jail.
func (g *gitCall) onlyReads() bool {
	return g.args.is(readers) && !g.isHookRunnerCall() && !g.readsMoreThanTheJailShows()
}

// readsMoreThanTheJailShows reports whether even a call that changes nothing needs git's own jail.
func (g *gitCall) readsMoreThanTheJailShows() bool {
	if g.plan.GitConfigWithheld || g.args.is("worktree") || g.usesLFS() && !g.exposed {
		return true
	}
	var config git.Config
	config.LoadRepository(g.repo)
	ignoresFiles := g.args.is("rev-parse merge-base ls-tree branch") || g.args.listsSubjects()
	return g.seen && config.Settings.Has(partialClone) || !ignoresFiles && g.tracksCredential()
}

// partialClone are the keys of a repository in which git fetches what it lacks by itself.
const partialClone = "remote.*.promisor extensions.partialclone"

// runsUnserved reports whether the broker would only send a call of the command line back to its jail.
// It starts no program to find out, since the command waits.
func (b *Broker) runsUnserved(seen grant.Call) bool {
	argv, isLiteral := seen.Literal()
	if !isLiteral || argv[0] != "git" || seen.Dir == "" || len(seen.Env) > 0 {
		return false
	}
	g, ok := b.parseGit(&call{dir: b.plan.OutsidePath(seen.Dir), jailDir: seen.Dir, argv: argv, env: b.env})
	if !ok || !g.openRepository() {
		return false
	}
	if g.seen = true; !g.onlyReads() {
		return false
	}
	if len(g.plan.Found.Credentials) == 0 || !g.mayPrintFiles(g.args) {
		return true
	}
	past := g.knownPast()
	return past.isCurrent(g.refsStamp()) && len(past.versions) == 0
}

// unsignedConfig is the user's git configuration, less the signing that needs the user's keys.
// A repository's own settings still override it.
const unsignedConfig = `[include]
	path = ~/.config/git/config
	path = ~/.gitconfig
[commit]
	gpgSign = false
[tag]
	gpgSign = false
	forceSignAnnotated = false
[push]
	gpgSign = false
`

// runAsItIs leaves a call in a repository of jailed code's own, such as a test's, to the git in the jail.
func (g *gitCall) runAsItIs() error {
	b, env := g.broker, g.call.env
	if g.args.is("fetch pull push clone ls-remote") && slices.ContainsFunc(g.args.operands(), isRemoteAddress) {
		b.noteRefused([]string{"git", g.args[0]})
	}
	if _, chosen := env.Lookup("GIT_CONFIG_GLOBAL"); chosen || env.Get("HOME") != b.env.Get("HOME") || g.args.is("config var") {
		return errRunLocally
	}
	config := git.Config{Home: string(g.plan.Grant.Where.Home)}
	config.LoadGlobal(git.NoEnv)
	signs := func(s git.Setting) bool { return s.Key.Matches("*.gpgsign tag.forcesignannotated") && s.True() }
	if !slices.ContainsFunc(config.Settings, signs) {
		return errRunLocally
	}
	file := b.shims + "/gitconfig-unsigned" // The jail shows that directory, and another command may be reading the file.
	if !isFile(file) && renameio.WriteFile(file, []byte(unsignedConfig), 0o600) != nil {
		return errRunLocally
	}
	return &runLocally{env: []string{"GIT_CONFIG_GLOBAL=" + file}}
}

// isRemoteAddress is false of one on this machine, which needs no keys.
func isRemoteAddress(arg string) bool {
	isURL := strings.Contains(arg, "://") && !strings.HasPrefix(arg, "file:")
	return isURL || strings.Contains(arg, "@") && strings.Contains(arg, ":")
}
