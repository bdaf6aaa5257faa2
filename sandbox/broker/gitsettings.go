package broker

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
)

// gitSetting is one value of git's configuration, and the kind of file that it came from.
type gitSetting struct{ scope, key, value string }

// prepare makes the call's own directory, with a shim for each program that git
// might start, and returns the settings that lead git to the shims.
func (g *gitCall) prepare(ctx context.Context, index indexFacts, clearance grant.Clearance) (settings []string, err error) {
	query := append(slices.Clone(g.options), "config", "--list", "--show-scope", "-z")
	ask := g.ask
	if clearance == grant.Remote {
		ask = g.askOutside // There, git also reads files that the jail does not show.
	}
	list, err := ask(ctx, query...)
	if err != nil {
		return nil, err
	}
	for fields := strings.Split(list, "\x00"); len(fields) >= 2; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		g.config = append(g.config, gitSetting{fields[0], key, value})
	}
	if g.work, err = os.MkdirTemp(grant.CacheDir(g.plan.Grant.Where.Home)+"/programs", "git"); err != nil {
		return nil, err
	}
	g.hooks = g.configuredPath("core.hookspath", g.repo.Common+"/hooks")
	var hookNames, signerNames, driverNames []string
	entries, _ := os.ReadDir(g.hooks) // There need be no hooks.
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") && unix.Access(g.hooks+"/"+entry.Name(), unix.X_OK) == nil {
			hookNames = append(hookNames, entry.Name())
		}
	}
	if g.appliesPatch() {
		hookNames = append(hookNames, patchHook)
	}
	if g.merges() {
		hookNames = append(hookNames, refHook)
	}
	for _, signer := range signers {
		signerNames = append(signerNames, signer.name)
		settings = append(settings, signer.key+"="+g.work+"/"+signerDir+"/"+signer.name)
	}
	for i, s := range g.config {
		if strings.Contains(s.key, "=") && (isDriver(s) || isHook(s)) {
			return nil, errors.New("cannot confine the driver " + s.key)
		}
		if name := strconv.Itoa(i); isDriver(s) || isHook(s) {
			driverNames = append(driverNames, name)
			settings = append(settings, s.key+"="+driverCommand(g.work+"/"+driverDir+"/"+name, s))
		}
	}
	// Maintenance would be killed half-way, with the jail.
	settings = append(settings, "core.hooksPath="+g.work+"/"+hookDir, "core.excludesFile="+g.work+"/ignore", "maintenance.auto=false", "gc.auto=0")
	return settings, errors.Join(
		os.Mkdir(g.work+"/tmp", 0o700), os.WriteFile(g.work+"/ignore", g.ignored(index), 0o600),
		g.broker.linkSelf(g.work+"/"+hookDir, hookNames), g.broker.linkSelf(g.work+"/"+signerDir, signerNames), g.broker.linkSelf(g.work+"/"+driverDir, driverNames))
}

func (g *gitCall) expandHome(value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return g.plan.Grant.Where.Home.Join(rest)
	}
	return value
}

func (g *gitCall) configuredPath(key, usual string) string {
	var value string
	for _, s := range g.config {
		if s.key == key {
			value = g.expandHome(s.value)
		}
	}
	resolved, _ := fspath.Resolve(g.repo.Tree, cmp.Or(value, usual), true) // A loop holds nothing.
	return resolved
}

// ignored is the user's list of files for git to ignore, and the untracked
// credentials, which it would otherwise add as the empty files that it sees.
func (g *gitCall) ignored(index indexFacts) (list []byte) {
	// Only what the jail shows is copied into it.
	users, _ := g.plan.UserGitConfig()
	for _, file := range append(users, g.plan.Grant.Where.Home.Join(".config/git/ignore")) {
		if target, _ := fspath.Resolve("/", file, true); target == g.configuredPath("core.excludesfile", g.plan.Grant.Where.Home.Join(".config/git/ignore")) && g.broker.trusts(file) {
			list, _ = text.ReadFile(target)
		}
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	// The guard keeps agy's hooks in place on a branch that lacks them. Being ignored, they do not block the way back.
	for _, file := range slices.Concat(g.plan.Found.Credentials, g.keptExtensions()) {
		if rel, ok := strings.CutPrefix(file, g.repo.Tree+"/"); ok && !slices.Contains(index.credentials, file) {
			list = append(list, "\n/"+escape.Replace(rel)...)
		}
	}
	return list
}

// isDriver reports whether s is a command that git runs on a file's contents.
// Git LFS is part of git, for this purpose: it must write the git directory.
func isDriver(s gitSetting) bool {
	section, _, _ := strings.Cut(s.key, ".")
	shape := section + s.key[strings.LastIndexByte(s.key, '.'):]
	return slices.Contains([]string{"filter.clean", "filter.smudge", "filter.process", "merge.driver", "diff.textconv"}, shape) &&
		s.value != "" && !strings.HasPrefix(s.value, "git-lfs ")
}

// isHook reports whether s is the command of a hook, which git takes from its configuration since 2.54.
func isHook(s gitSetting) bool {
	return strings.HasPrefix(s.key, "hook.") && strings.HasSuffix(s.key, ".command") && s.value != ""
}

// placeholders returns those, such as %f, that git fills in in a driver's command.
func placeholders(s gitSetting) []string {
	var known []string
	switch {
	case strings.HasSuffix(s.key, ".driver"):
		known = []string{"%O", "%A", "%B", "%L", "%P", "%S", "%X", "%Y"}
	case strings.HasSuffix(s.key, ".clean") || strings.HasSuffix(s.key, ".smudge"):
		known = []string{"%f"}
	}
	return slices.DeleteFunc(known, func(placeholder string) bool { return !strings.Contains(s.value, placeholder) })
}

func driverCommand(shim string, s gitSetting) string {
	command := text.Quote(shim)
	if len(placeholders(s)) > 0 {
		command = strings.ReplaceAll(command, "%", "%%")
	}
	return strings.Join(append([]string{command}, placeholders(s)...), " ")
}
