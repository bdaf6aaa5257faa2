package gate

import (
	"path"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

var (
	// inPlaceWriters open the file that they write, so that a jail need open no more. Others may replace it or copy a mode to it.
	inPlaceWriters = []string{">", ">>", ">|", "&>", "&>>", ">&", "<>", "tee", "curl", "wget"}
	// keylessClients need no more than the network. The shell's own sockets have no program.
	keylessClients = []string{"", "curl", "wget", "nc", "ncat", "netcat", "telnet", "dig", "nslookup", "host", "whois"}
	// kernelTrees are made afresh in each jail, so the machine's cannot be shown there.
	kernelTrees = []string{"/proc", "/dev"}
)

// granter works out what a jail must open for a line.
type granter struct {
	scope *policy.Scope
	jail  *lastingJail
	// known is set if the line runs no unknown code, which could use a grant for something else.
	known   bool
	effects []effect.Effect
	grant   sandbox.Grant
	// beyond is the first effect that may happen and that the grant does not make room for.
	beyond *effect.Effect
}

func (ev *evaluation) tools() []string {
	return plan.Tools(ev.scope.Sandbox(), ev.scope.Where, ev.getenv)
}

// inUsersTools holds for a virtual environment's python, for example, which is a link to wherever Python was installed.
func (ev *evaluation) inUsersTools(p string) bool {
	tools := ev.tools()
	return fspath.WithinAny(p, tools) || fspath.WithinAny(p, plan.ToolParts(tools, ev.scope.Where))
}

// grant returns the jail for the call, widened by exactly what its findings name and what the policy lets it do.
func (ev *evaluation) grant() (_ sandbox.Grant, beyond *effect.Effect) {
	g := &granter{scope: ev.scope, jail: ev.lasting(), known: !ev.action.RunsCode(), effects: ev.action.Effects, grant: sandbox.Grant{
		Where: ev.scope.Where, Conversation: ev.conversationID(), NamesTemp: ev.action.NamesTemp(),
		Tools: ev.tools(), Caches: ev.scope.Caches.Moved(),
		ManagesPackages: managesPackages(ev.action.Effects), InstallsHooks: ev.action.Any(installsHooks),
	}}
	if ev.planOnly {
		g.grant.Access = grant.PlanOnly
	}
	if g.grant.KnownPrograms = !ev.findings.needHiding(); !g.grant.KnownPrograms {
		g.read(ev.offer().exposed...)
	}
	if g.known {
		g.grant.StartsOnlyGit = g.grant.KnownPrograms && ev.action.InvokesOnly(filters, fileTools, []string{"git"}) &&
			!ev.action.Any(func(e effect.Effect) bool { return e.Scripted })
		g.grant.Masked = slices.DeleteFunc(slices.Clone(ev.action.Form.Expands), func(name string) bool {
			return !ev.judge.Conceals(effect.Effect{Kind: effect.ShowVariable, Name: name})
		})
	}
	agreed := ev.findings.held()
	if g.known {
		agreed = ev.agreed()
	}
	g.grant.Calls, g.grant.Approved = forBroker(ev.action.Effects, agreed)
	for _, f := range agreed {
		g.open(f)
	}
	g.openTemp(ev.action.Dir)
	for _, e := range ev.action.Effects {
		if !e.Scripted && !policy.Device(e.Path) && !g.admit(e) {
			g.fallShort(e)
		}
	}
	return g.grant, g.beyond
}

func (g *granter) fallShort(e effect.Effect) {
	if g.beyond == nil {
		g.beyond = &e
	}
}

func (g *granter) read(paths ...string)  { g.grant.Read = include(g.grant.Read, paths) }
func (g *granter) write(paths ...string) { g.grant.Write = include(g.grant.Write, paths) }

func include(list, paths []string) []string {
	for _, p := range paths {
		if p != "" && !slices.Contains(list, p) && !fspath.WithinAny(p, kernelTrees) {
			list = append(list, p)
		}
	}
	return list
}

// open widens the grant by what a finding names.
func (g *granter) open(f rules.Finding) {
	switch e := f.Effect; {
	case f.Rule == rules.NetworkRequest:
		g.grant.Network = true
	case f.Rule.Authority == rules.Forbidden || e.Kind == effect.Signal:
		g.fallShort(e) // The jail stops these whether or not their rule is switched off.
	case f.Rule.Authority == rules.Nobody:
	case f.Outside != "" && f.Outside == e.Path && (!e.Kind.Changes() || e.Kind == effect.ChangeRepository): // The broker makes that change.
		g.read(f.Outside)
		if e.Kind == effect.UseRepository {
			g.read(e.WorkTree) // git cannot start without it
		}
	case f.Outside != "":
		g.write(f.Outside)
		g.write(g.workTreeOf(e))
		if e.Folder || e.Kind == effect.Write && e.Extent == effect.Some {
			g.grant.Directories = include(g.grant.Directories, []string{f.Outside})
		}
	case e.Kind.OnPath():
		g.write(e.Path)
		g.write(f.Credentials...)
	case e.Kind == effect.Install && e.Packages == effect.Named && g.scope.Policy.Confine.Network == "downloads":
		g.grant.Installs = true
	case e.Kind == effect.Fetch || e.Kind == effect.Send || e.Kind == effect.Install:
		g.grant.Network = g.grant.Network || !leavesNetworkShut(e, g.effects)
	}
}

// workTreeOf returns the work tree in which an effect of git's falls, if any. git replaces files anywhere in it.
func (g *granter) workTreeOf(e effect.Effect) string {
	for _, use := range g.effects {
		inside := use.Kind == effect.UseRepository && use.Program == e.Program && fspath.Within(e.Path, use.WorkTree)
		if inside && g.known && !g.holdsTooMuch(use.WorkTree) {
			return use.WorkTree
		}
	}
	return ""
}

// admit makes room for an effect that no rule objects to, and reports whether the effect can happen in the jail.
func (g *granter) admit(e effect.Effect) bool {
	_, rel, inProject := g.scope.Project(e.Path)
	switch {
	case e.Kind == effect.Fetch || e.Kind == effect.Send || e.Kind == effect.ReadRemote:
		return slices.Contains(keylessClients, e.Program) || grant.Brokered(e.Program)
	case !e.Kind.OnPath() || e.Path == "":
		return true
	case inProject:
		return !e.Kind.Changes() || g.admitProjectChange(e, rel)
	case g.openTemp(e.Path):
		return true
	case g.jail.covers(e.Path) && !slices.Contains(g.grant.Read, e.Path) && !slices.Contains(g.grant.Write, e.Path):
		return true
	case fspath.WithinAny(e.Path, kernelTrees) || e.Aliased && !g.opensByName(e.Path):
		return false
	case e.Kind == effect.Write && e.Program == "git" && e.Folder:
		return !g.holdsTooMuch(e.Path) // A clone, a work tree or a new repository, for which a directory is made.
	case e.Kind.Changes():
		return g.admitChange(e)
	}
	return g.admitRead(e)
}

// openTemp reports whether p names a temporary file as file tools do, and makes that name work in the jail.
func (g *granter) openTemp(p string) bool {
	inTemp := fspath.Within(p, g.scope.Temp)
	if inTemp && !g.jail.gaps.Has(jail.NoPrivateTmp) {
		g.write(g.scope.Temp)
	}
	return inTemp
}

func (g *granter) admitProjectChange(e effect.Effect, rel string) bool {
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		// These are read-only as a whole, though not every file in them is guarded.
		if name := fspath.Fold(path.Base(dir)); name == ".git" || slices.Contains(agy.CustomisationDirs, name) {
			return false
		}
	}
	if g.known && e.Kind == effect.Delete && e.Extent == effect.Tree && rel != "" && fspath.IsRealDir(e.Path) {
		g.write(e.Path) // The repositories and sensitive files in it, to which no rule objected, go with it.
	}
	return true
}

// admitChange is admit for a path outside the project. To add, remove or replace an entry takes the directory that holds it.
func (g *granter) admitChange(e effect.Effect) bool {
	dir := path.Dir(e.Path)
	for !fspath.IsRealDir(dir) {
		dir = path.Dir(dir)
	}
	_, scratch := g.scope.Scratch(e.Path)
	switch {
	case fspath.Within(e.Path, g.scope.Artifacts):
		whole := !g.jail.gaps.Has(jail.NoExceptions) && fspath.IsRealDir(g.scope.Transcripts())
		return whole || fspath.Within(dir, g.scope.Artifacts+"/scratch")
	case g.opensTree(dir):
		return true
	case scratch && g.known && !fspath.Exists(e.Path):
		g.write(e.Path)
	}
	if e.Kind == effect.Delete || g.scope.InAgyHome(e.Path) || g.holdsTooMuch(e.Path) {
		return false
	}
	return slices.Contains(inPlaceWriters, e.Program) || e.Extent == effect.Some && fspath.IsRealDir(e.Path)
}

// opensByName reports whether the jail has the links by which the policy, or the system, names p.
func (g *granter) opensByName(p string) bool {
	read, _ := g.scope.Readable(p)
	written, _ := g.scope.Scratch(p)
	return read.File != "" || written.File != "" || g.scope.Toolchain(p) || fspath.Within(p, g.scope.Artifacts)
}

// opensTree reports whether all of an existing directory is writable in the jail.
func (g *granter) opensTree(dir string) bool {
	_, scratch := g.scope.Scratch(dir)
	return scratch || slices.Contains(g.grant.Write, dir)
}

// admitRead is admit for a path outside the project.
func (g *granter) admitRead(e effect.Effect) bool {
	if !g.scope.InAgyHome(e.Path) || fspath.Within(e.Path, g.scope.Artifacts) {
		return !g.holdsTooMuch(e.Path)
	}
	// A jail cannot let a directory be listed and not read.
	if g.scope.GateState(e.Path, true) {
		return false
	}
	if _, readable := g.scope.Readable(e.Path); readable {
		g.read(e.Path)
	}
	return true
}

// holdsTooMuch reports whether p lies above the home, a project or the temporary directory, which a jail shows in its own way.
func (g *granter) holdsTooMuch(p string) bool {
	holds := func(dir string) bool { return dir != p && fspath.Within(dir, p) }
	return p == tmp || fspath.Within(string(g.scope.Home), p) || slices.ContainsFunc(g.scope.Projects, holds)
}
