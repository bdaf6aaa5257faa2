package broker

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// prepare reads the index and the configuration, and fills the job's directory with a shim for each program that git might start.
func (g *gitCall) prepare(ctx context.Context) (err error) {
	work := g.job.work
	if err := os.Mkdir(work+"/tmp", 0o700); err != nil {
		return err
	}
	if g.needsConfigCopy() {
		if err := g.copyConfig(); err != nil {
			return err
		}
	}
	var reading sync.WaitGroup
	var indexErr error
	reading.Go(func() { g.before, indexErr = g.readIndex(ctx) })
	config, err := g.readConfig(ctx)
	if reading.Wait(); err != nil || indexErr != nil {
		return errors.Join(err, indexErr)
	}
	if g.config = config; !g.job.jailed {
		g.config = append(g.config, g.localRemoteDrivers()...)
	}
	g.hooks = g.configuredPath("core.hookspath", g.repo.Common+"/hooks")
	if g.access != readOnly {
		// Maintenance would be killed half-way, with the jail.
		g.settings = []string{"maintenance.auto=false", "gc.auto=0"}
		g.settings = append(g.settings, "core.hooksPath="+work+"/"+hookDir, "core.excludesFile="+work+"/ignore")
		err = errors.Join(os.WriteFile(work+"/ignore", g.ignored(g.before), 0o600), g.routeHooks(), g.routeSigners(), g.routeExecLines())
	}
	return errors.Join(err, g.routeDrivers(),
		g.broker.linkSelf(work+"/"+terminalDir, []string{"GIT_EDITOR", "GIT_PAGER"}), g.broker.linkSelf(work+"/"+shimDir, []string{"git"}))
}

// readConfig asks git, which alone knows which conditional files it includes.
func (g *gitCall) readConfig(ctx context.Context) ([]git.Setting, error) {
	list, err := g.askDirectly(ctx, slices.Concat(g.options, git.ListArguments)...)
	return git.ParseList(list, g.repo.Tree), err
}

// expandAlias names the subcommand that git will run, since the checks depend on it.
// The gate takes any alias that needs a shell for code.
func (g *gitCall) expandAlias(ctx context.Context) (err error) {
	const mostAliases = 8
	if g.access == readOnly || g.is(plainSubcommands) {
		return nil
	}
	if g.config, err = g.readConfig(ctx); err != nil {
		return err
	}
	for range mostAliases {
		words := strings.Fields(g.setting(git.NewKey("alias." + g.args[0])))
		if len(words) == 0 {
			break
		}
		// An alias cannot take the name of one of git's own.
		own, err := g.askDirectly(ctx, "--list-cmds=main,others")
		if err != nil || text.Among(own, g.args[0]) {
			return err
		}
		g.args = append(words, g.args[1:]...)
	}
	return nil
}

func (g *gitCall) routeHooks() error {
	var names []string
	entries, _ := os.ReadDir(g.hooks) // There need be no hooks.
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") && unix.Access(g.hooks+"/"+entry.Name(), unix.X_OK) == nil {
			names = append(names, entry.Name())
		}
	}
	if !g.keyed {
		g.jailHooks = g.plan.JailHooks(g.repo, g.hooks)
		names = append(names, g.jailHooks.Names...)
	}
	if g.appliesPatch() {
		names = append(names, patchHook)
	}
	if g.checksRefs = g.records() && g.mayRecordUnconfirmed(); g.merges() || g.checksRefs {
		names = append(names, refHook)
	}
	if g.push != nil {
		names, g.settings = append(names, pushHook), append(g.settings, plainPushSettings...)
	}
	if g.is("rebase") {
		names = append(names, execHook)
	}
	return g.broker.linkSelf(g.job.work+"/"+hookDir, names)
}

func (g *gitCall) routeSigners() error {
	dir := g.job.work + "/" + signerDir
	var names []string
	for _, signer := range signers {
		names, g.settings = append(names, signer.name), append(g.settings, signer.key+"="+dir+"/"+signer.name)
	}
	return g.broker.linkSelf(dir, names)
}

// routeDrivers names each shim by its setting's place in the configuration.
func (g *gitCall) routeDrivers() error {
	dir := g.job.work + "/" + driverDir
	var names []string
	for i, s := range g.config {
		// A listing of the configuration runs no driver, and must show the real ones.
		if !g.routes(s) || g.access == readOnly && g.is("config var") {
			continue
		}
		if strings.Contains(string(s.Key), "=") {
			return errors.New("cannot confine the driver " + string(s.Key))
		}
		name := strconv.Itoa(i)
		names, g.settings = append(names, name), append(g.settings, string(s.Key)+"="+driverCommand(dir+"/"+name, s))
	}
	return g.broker.linkSelf(dir, names)
}

// routes reports whether git must leave a setting's command to the broker.
func (g *gitCall) routes(s git.Setting) bool {
	if isLFS(s) {
		return s.Key.Name() == "process" && g.downloads()
	}
	isLocalRemote := s.File == nil // These are the broker's own.
	return s.Value != "" && (s.Key.Is(git.Driver|git.Hook) || isLocalRemote)
}

// setting returns the value that git uses for a key.
func (g *gitCall) setting(key git.Key) (value string) {
	for _, s := range g.config {
		if s.Key == key {
			value = s.Value
		}
	}
	return value
}

func (g *gitCall) configuredPath(key git.Key, usual string) string {
	value := g.broker.expandHome(g.setting(key))
	resolved, _ := fspath.Resolve(g.repo.Tree, cmp.Or(value, usual), true) // A loop holds nothing.
	return resolved
}

// ignored is the user's list of files for git to ignore, and the untracked
// credentials, which it would otherwise add as the empty files that it sees.
func (g *gitCall) ignored(index indexFacts) (list []byte) {
	// Only what the jail shows is copied into it.
	users, _ := g.plan.UserGitConfig()
	usual := g.plan.Grant.Where.Home.Join(".config/git/ignore")
	for _, file := range append(users, usual) {
		if target, _ := fspath.Resolve("/", file, true); target == g.configuredPath("core.excludesfile", usual) && g.broker.trusts(file) {
			list, _ = text.ReadFile(target)
		}
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	// The guard keeps agy's hooks in place on a branch that lacks them. Being ignored, they do not block the way back.
	for _, file := range slices.Concat(g.plan.Found.Credentials, g.keptExtensions(), g.keptFromStash()) {
		if rel, ok := strings.CutPrefix(file, g.repo.Tree+"/"); ok && !slices.Contains(index.credentials, file) {
			list = append(list, "\n/"+escape.Replace(rel)...)
		}
	}
	return list
}

// placeholders returns those, such as %f, that git fills in in a driver's command.
func placeholders(s git.Setting) []string {
	var known []string
	switch {
	case s.Key.Name() == "driver":
		known = []string{"%O", "%A", "%B", "%L", "%P", "%S", "%X", "%Y"}
	case s.Key.Name() == "clean" || s.Key.Name() == "smudge":
		known = []string{"%f"}
	}
	return slices.DeleteFunc(known, func(placeholder string) bool { return !strings.Contains(s.Value, placeholder) })
}

func driverCommand(shim string, s git.Setting) string {
	command := text.Quote(shim)
	if len(placeholders(s)) > 0 {
		command = strings.ReplaceAll(command, "%", "%%")
	}
	return strings.Join(append([]string{command}, placeholders(s)...), " ")
}
