package broker

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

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

// unsignedFile lies beside the shims, where the jail shows it.
const unsignedFile = "gitconfig-unsigned"

// runAsItIs leaves a call in a repository of jailed code's own, such as a test's, to the git in the jail.
func (g *gitCall) runAsItIs() error {
	b, env := g.broker, g.call.env
	isRemote := func(arg string) bool {
		return strings.Contains(arg, "://") && !strings.HasPrefix(arg, "file:") || strings.Contains(arg, "@") && strings.Contains(arg, ":")
	}
	if g.is("fetch pull push clone ls-remote") && slices.ContainsFunc(g.operands(), isRemote) { // A local one needs no keys.
		b.noteRefused([]string{"git", g.args[0]})
	}
	if _, chosen := env.Lookup("GIT_CONFIG_GLOBAL"); chosen || env.Get("HOME") != b.env.Get("HOME") || g.is("config var") {
		return errRunLocally
	}
	config := git.Config{Home: string(g.plan.Grant.Where.Home)}
	config.LoadGlobal(func(string) (string, bool) { return "", false })
	signs := func(s git.Setting) bool { return s.Key.Matches("*.gpgsign tag.forcesignannotated") && s.True() }
	if !slices.ContainsFunc(config.Settings, signs) {
		return errRunLocally
	}
	if file := b.shims + "/" + unsignedFile; !isFile(file) {
		// Another command may be reading it.
		draft := file + "." + rand.Text()
		if os.WriteFile(draft, []byte(unsignedConfig), 0o600) != nil || os.Rename(draft, file) != nil {
			return errRunLocally
		}
	}
	return errRunUnsigned
}
