package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
)

// runHook runs one of the repository's hook files. Through sh, one without a #! line runs as it does under git.
func (g *gitCall) runHook(ctx context.Context, c *call) (int, error) {
	if c.argv[0] == execHook && g.is("rebase") {
		return g.runHookCommand(ctx, c, "/bin/sh")
	}
	if c.argv[0] == pushHook && g.push != nil {
		if err := g.checkPush(ctx, c); err != nil {
			return 0, err
		}
	}
	hook := g.hooks + "/" + path.Base(c.argv[0])
	if c.argv[0] == patchHook || c.argv[0] == refHook && g.merges() && slices.Contains(c.argv, "prepared") {
		if _, err := g.checkStaged(ctx); err != nil {
			return 0, err
		}
	}
	if c.argv[0] == refHook && g.checksRefs && slices.Contains(c.argv, "prepared") {
		if err := g.checkRefUpdates(ctx, c); err != nil {
			return 0, err
		}
	}
	if unix.Access(hook, unix.X_OK) != nil {
		if slices.Contains(g.jailHooks.Names, c.argv[0]) {
			return g.runHookCommand(ctx, c, text.Quote(g.jailHooks.Dir+"/"+c.argv[0]), g.jailHooks.Overlays...)
		}
		return 0, nil // The broker asked for this hook, and the repository has none.
	}
	if c.argv[0] == pushHook {
		g.broker.mu.Lock()
		g.job.prePush = c.argv
		g.broker.mu.Unlock()
	}
	return g.runHookCommand(ctx, c, text.Quote(hook))
}

// setsJailHooksPath serves an installer's `git config core.hooksPath DIR`, and leaves the real configuration alone.
func (g *gitCall) setsJailHooksPath() bool {
	args := slices.DeleteFunc(slices.Clone(g.args), func(arg string) bool { return arg == "--local" || arg == "set" })
	return g.is("config") && len(args) == 3 && git.NewKey(args[1]) == "core.hookspath" && g.plan.SetHooksPath(g.repo, args[2])
}

// runHookCommand runs a hook's shell command as the unknown code that it is.
func (g *gitCall) runHookCommand(ctx context.Context, c *call, command string, overlays ...jail.Overlay) (int, error) {
	spec, env, args := g.plan.Spec(), g.helperEnvironment(c), slices.Clone(c.argv[1:])
	spec.Overlays = slices.Concat(spec.Overlays, overlays)
	if len(args) > 0 {
		command += ` "$@"`
	}
	run := func() (int, error) {
		cmd := c.command("/bin/sh", append([]string{"-c", command, "sh"}, args...), env)
		if c.input != nil {
			cmd.Stdin = bytes.NewReader(c.input)
		}
		return g.broker.runJailed(ctx, spec, cmd)
	}
	if len(args) == 0 {
		return run()
	}
	// Some hooks edit the commit message, which lies in .git: they get a copy.
	message, _ := fspath.Resolve(c.dir, args[0], true)
	if path.Dir(message) != g.repo.Dir || !strings.HasSuffix(message, "MSG") && path.Base(message) != "EDIT_DESCRIPTION" {
		return run()
	}
	dir, err := os.MkdirTemp(g.job.work, "message")
	if err != nil {
		return 0, err
	}
	spec.Write, args[0] = append(slices.Clone(spec.Write), dir), dir+"/"+path.Base(message)
	if err := copyFile(args[0], message); err != nil {
		return 0, err
	}
	code, err := run()
	return code, cmp.Or(err, copyFile(message, args[0]))
}

// runDriver runs a filter, merge driver or text converter as unknown code, like a hook.
func (g *gitCall) runDriver(ctx context.Context, c *call) (int, error) {
	i, err := strconv.Atoi(c.argv[0])
	if err != nil || i < 0 || i >= len(g.config) || !g.routes(g.config[i]) || len(c.argv) <= len(placeholders(g.config[i])) {
		return 0, errors.New("no such driver")
	}
	if isLFS(g.config[i]) {
		return g.runLFSFilter(ctx, c)
	}
	if g.config[i].Key.Is(git.Hook) {
		return g.runHookCommand(ctx, c, g.config[i].Value)
	}
	pairs, args := []string{"%%", "%"}, c.argv[1:]
	for _, placeholder := range placeholders(g.config[i]) {
		pairs, args = append(pairs, placeholder, text.Quote(args[0])), args[1:]
	}
	script := g.config[i].Value
	if len(args) > 0 {
		script += ` "$@"`
	} else {
		script = strings.NewReplacer(pairs...).Replace(script)
	}
	spec := g.plan.Spec()
	spec.Read = append(spec.Read, g.job.work+"/tmp")
	return g.broker.runJailed(ctx, spec, c.command("/bin/sh", append([]string{"-c", script, "sh"}, args...), g.helperEnvironment(c)))
}

// helperEnvironment is that of whoever called git, and what git adds for its hooks.
func (g *gitCall) helperEnvironment(c *call) environ.List {
	env := g.broker.env
	if g.call.env.Get(environ.BrokerToken) == "" { // Otherwise the caller was outside the jail, with the user's secrets.
		env = env.With(g.call.env.Filter(func(name, _ string) bool { return name != "TMPDIR" })...)
	}
	return env.With(c.env.Filter(func(name, value string) bool {
		return slices.Contains(callerVariables, name) || name == "GIT_INDEX_FILE" || name == "GIT_PREFIX" ||
			name == "GIT_EDITOR" && !strings.Contains(value, terminalDir)
	})...)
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
