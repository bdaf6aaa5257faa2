package broker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// gitHelpers leads git to a shim for each program that it might start, and serves those shims.
type gitHelpers struct {
	g *gitCall
	// settings and env are what git is given. Only a git in a jail gets env.
	settings []string
	env      environ.List
	// hooksDir holds the repository's real hooks. jailHooks run where it has none of that name.
	hooksDir  string
	jailHooks plan.JailHooks
}

// route fills the job's directory with the shims.
func (h *gitHelpers) route() error {
	g := h.g
	h.hooksDir = h.configuredPath("core.hookspath", g.repo.Common+"/hooks")
	if g.config.Has("core.hookspath") && g.config.Get("core.hookspath") == "" {
		h.hooksDir = os.DevNull // Tools switch hooks off this way too.
	}
	err := errors.Join(h.routeDrivers(), h.routeTerminal())
	if g.seen && (g.args.is("pull") || g.config.Has(partialClone)) {
		// Its fetch must run outside. git looks in this directory first for the git that it starts.
		dir := g.job.work + "/" + shimDir
		h.env, err = h.env.With("GIT_EXEC_PATH="+dir), errors.Join(err, g.broker.linkSelf(dir, "git"))
	}
	if g.access == readOnly {
		return err
	}
	h.settings = append(h.settings, "maintenance.auto=false", "gc.auto=0") // Either would be killed half-way, with the jail.
	return errors.Join(err, h.routeIgnored(), h.routeHooks(), h.routeSigners(), h.routeExecLines())
}

func (h *gitHelpers) configuredPath(key git.Key, usual string) string {
	value := h.g.broker.expandHome(h.g.config.Get(key))
	resolved, _ := fspath.Resolve(h.g.repo.Tree, cmp.Or(value, usual), true) // A loop holds nothing.
	return resolved
}

// routeIgnored gives git the user's list of files to ignore, and adds those that the call must leave alone.
func (h *gitHelpers) routeIgnored() error {
	g, list := h.g, []byte(nil)
	users, _ := g.plan.UserGitConfig() // Only what the jail shows is copied into it.
	usual := g.plan.Grant.Where.Home.Join(".config/git/ignore")
	configured := h.configuredPath("core.excludesfile", usual)
	for _, file := range append(users, usual) {
		if target, _ := fspath.Resolve("/", file, true); target == configured && g.broker.trusts(file) {
			list, _ = text.ReadFile(target)
		}
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, name := range g.namesInTree(g.guard.ignored()) {
		list = append(list, "\n/"+escape.Replace(name)...)
	}
	h.settings = append(h.settings, "core.excludesFile="+g.job.work+"/ignore")
	return os.WriteFile(g.job.work+"/ignore", list, 0o600)
}

// routeTerminal leads git to shims for the editor and the pager. With no terminal and
// no editor of the caller's choosing, nobody could edit, and a message is taken as it is.
// So is that of a commit which a conflict has held up.
func (h *gitHelpers) routeTerminal() (err error) {
	g := h.g
	chosen := slices.ContainsFunc([]string{"GIT_EDITOR", "VISUAL", "EDITOR"}, func(name string) bool {
		return g.call.env.Get(name) != g.broker.env.Get(name)
	})
	for name, wanted := range map[string]bool{
		"GIT_EDITOR": chosen || isTerminal(g.call.streams[0]) && !g.args.resumes(),
		"GIT_PAGER":  isTerminal(g.call.streams[1]),
	} {
		if dir := g.job.work + "/" + terminalDir; wanted && g.parent == nil {
			h.env, err = h.env.With(name+"="+text.Quote(dir+"/"+name)), errors.Join(err, g.broker.linkSelf(dir, name))
		}
	}
	return err
}

// runOnTerminal runs the editor or the pager that the caller's own git would choose, as unknown code.
func (h *gitHelpers) runOnTerminal(ctx context.Context, c *call) (int, error) {
	name := c.argv[0]
	if name != "GIT_EDITOR" && name != "GIT_PAGER" {
		return 0, errors.New("no such program")
	}
	words := []string{"git"}
	for _, option := range h.g.options {
		words = append(words, text.Quote(option))
	}
	c.env = c.env.Without("GIT_EDITOR")
	script := `program=$(` + strings.Join(words, " ") + ` var ` + name + `) && exec sh -c "$program \"\$@\"" sh`
	return h.runHookCommand(ctx, c, `export LESS="${LESS-FRX}" LV="${LV--c}"; `+script)
}

// runScript runs a shell command as the unknown code that it is. Its environment is that of
// whoever called git, and what git adds for its hooks.
func (h *gitHelpers) runScript(ctx context.Context, c *call, spec jail.Spec, script string, args []string) (int, error) {
	g := h.g
	env := g.broker.env
	if g.call.env.Get(environ.BrokerToken) == "" { // Otherwise the caller was outside the jail, with the user's secrets.
		env = env.With(g.call.env.Without("TMPDIR")...)
	}
	env = env.With(c.env.Filter(func(name, value string) bool {
		isOwnEditor := name == "GIT_EDITOR" && !strings.Contains(value, terminalDir)
		return slices.Contains(callerVariables, name) || name == "GIT_INDEX_FILE" || name == "GIT_PREFIX" || isOwnEditor
	})...)
	if len(args) > 0 {
		script += ` "$@"`
	}
	return g.broker.runJailed(ctx, spec, c.command("/bin/sh", append([]string{"-c", script, "sh"}, args...), env))
}

// copyFile follows no link that confined code may have left in either place.
func copyFile(to, from string) error {
	source, err := text.Open(from, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := text.Open(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, text.MaxFile))
	return errors.Join(err, target.Close())
}
