package broker

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

// The hooks at which the broker makes checks of its own.
const (
	// patchHook is fired by git am when it has staged a patch, and can stop the commit.
	patchHook = "pre-applypatch"
	// refHook is fired before a ref moves, and can stop a commit or a merge from being recorded.
	refHook  = "reference-transaction"
	pushHook = "pre-push"
)

func (h *gitHelpers) routeHooks() error {
	g, dir := h.g, h.g.job.work+"/"+hookDir
	var names []string
	entries, _ := os.ReadDir(h.hooksDir) // There need be no hooks.
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") && unix.Access(h.hooksDir+"/"+entry.Name(), unix.X_OK) == nil {
			names = append(names, entry.Name())
		}
	}
	if !g.keyed {
		h.jailHooks = g.plan.JailHooks(g.repo, h.hooksDir)
		names = append(names, h.jailHooks.Names...)
	}
	if g.appliesPatch() {
		names = append(names, patchHook)
	}
	if g.args.merges() || g.guard.checksRefs {
		names = append(names, refHook)
	}
	if g.push != nil {
		names, h.settings = append(names, pushHook), append(h.settings, plainPushSettings...)
	}
	if g.args.is("rebase") {
		names, h.env = append(names, execHook), h.env.With(execVariable+"="+dir+"/"+execHook)
	}
	h.settings = append(h.settings, "core.hooksPath="+dir)
	return g.broker.linkSelf(dir, names...)
}

// runHook makes the broker's own check, and then runs the repository's hook. Through sh, one without a #! line runs as it does under git.
func (h *gitHelpers) runHook(ctx context.Context, c *call) (_ int, err error) {
	g, name := h.g, c.argv[0]
	switch movesRef := name == refHook && slices.Contains(c.argv, "prepared"); {
	case name == execHook && g.args.is("rebase"):
		return h.runHookCommand(ctx, c, "/bin/sh")
	case name == pushHook && g.push != nil:
		err = g.checkPush(ctx, c)
	case name == patchHook, movesRef && g.args.merges():
		_, _, err = g.guard.checkStaged(ctx)
	case movesRef && g.guard.checksRefs:
		err = g.guard.checkRefUpdates(ctx, c)
	}
	if err != nil {
		return 0, err
	}
	hook := h.hooksDir + "/" + path.Base(name)
	if unix.Access(hook, unix.X_OK) != nil {
		if slices.Contains(h.jailHooks.Names, name) {
			return h.runHookCommand(ctx, c, text.Quote(h.jailHooks.Dir+"/"+name), h.jailHooks.Overlays...)
		}
		return 0, nil // The broker asked for this hook, and the repository has none.
	}
	if name == pushHook {
		g.broker.mu.Lock()
		g.job.prePush = c.argv
		g.broker.mu.Unlock()
	}
	return h.runHookCommand(ctx, c, text.Quote(hook))
}

// runHookCommand runs a hook's shell command. One that may edit the commit message, which lies in .git, gets a copy.
func (h *gitHelpers) runHookCommand(ctx context.Context, c *call, command string, overlays ...jail.Overlay) (int, error) {
	spec, args := h.g.plan.Spec(), slices.Clone(c.argv[1:])
	spec.Overlays = slices.Concat(spec.Overlays, overlays)
	var message string
	if len(args) > 0 {
		message, _ = fspath.Resolve(c.dir, args[0], true)
	}
	isMessage := strings.HasSuffix(message, "MSG") || path.Base(message) == "EDIT_DESCRIPTION"
	if !isMessage || path.Dir(message) != h.g.repo.Dir {
		return h.runScript(ctx, c, spec, command, args)
	}
	dir, err := os.MkdirTemp(h.g.job.work, "message")
	if err != nil {
		return 0, err
	}
	spec.Write, args[0] = append(slices.Clone(spec.Write), dir), dir+"/"+path.Base(message)
	if err := copyFile(args[0], message); err != nil {
		return 0, err
	}
	code, err := h.runScript(ctx, c, spec, command, args)
	return code, cmp.Or(err, copyFile(message, args[0]))
}

// setsJailHooksPath serves an installer's `git config core.hooksPath DIR`, and leaves the real configuration alone.
func (g *gitCall) setsJailHooksPath() bool {
	args := slices.DeleteFunc(slices.Clone(g.args), func(arg string) bool { return arg == "--local" || arg == "set" })
	return g.args.is("config") && len(args) == 3 && git.NewKey(args[1]) == "core.hookspath" && g.plan.SetHooksPath(g.repo, args[2])
}
