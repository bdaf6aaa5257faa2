package gate

import (
	"errors"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/gate/shell"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// usableJail is Gate.Jail on a real machine.
func usableJail(scope *policy.Scope) (jail.Gaps, error) {
	return sandbox.Gaps(scope.Sandbox(), scope.Where)
}

// exposure is Gate.Exposure on a real machine.
func exposure(scope *policy.Scope) error {
	_, err := sandbox.Usable(scope.Sandbox(), sandbox.Grant{Where: scope.Where})
	return err
}

// jailOffer is the jail that the host and the machine can give a call.
type jailOffer struct {
	// none is set if there is no jail at all.
	none *Exemption
	gaps jail.Gaps
	// exposed are the credentials that the jail cannot hide, once checkHiding has looked.
	exposed []string
	// fault says why there is no jail, or why it exposes them.
	fault string
}

// offer asks once, and only for a call that needs to know.
func (ev *evaluation) offer() *jailOffer {
	if ev.offered != nil {
		return ev.offered
	}
	o := &jailOffer{}
	ev.offered = o
	if o.none, o.fault = ev.hostExemption(); o.none != nil {
		return o
	}
	var err error
	if o.gaps, err = ev.Jail(ev.scope); err != nil {
		o.none, o.fault = NoBackEnd, err.Error()
	}
	return o
}

// checkHiding completes the offer for a call that counts on the jail to hide credentials. That may take a search of the project.
func (ev *evaluation) checkHiding() *jailOffer {
	o := ev.offer()
	if o.fault != "" || !o.gaps.Has(jail.NoExceptions) {
		return o
	}
	err := ev.Exposure(ev.scope)
	if exposed, ok := errors.AsType[*plan.ExposedError](err); ok {
		o.exposed, o.fault = exposed.Paths, err.Error()
	} else if err != nil {
		o.none, o.fault = NoBackEnd, err.Error()
	}
	return o
}

const (
	// quickWalk is how many entries of a tree are worth reading when a jail will hide its credentials anyway.
	quickWalk = 500
	// outsideWalk bounds the search of a tree that is not the project's, and could be the whole machine.
	outsideWalk = 10_000
)

// nearCredentials is rules.Judge.Credentials.
func (ev *evaluation) nearCredentials(dir string) (files []string, complete bool) {
	files, complete = plan.Credentials(ev.scope.Sandbox(), dir, quickWalk)
	if complete || ev.checkHiding().fault == "" {
		return files, complete
	}
	if fspath.WithinAny(dir, ev.scope.Projects) {
		return plan.Credentials(ev.scope.Sandbox(), dir, 0)
	}
	return plan.Credentials(ev.scope.Sandbox(), dir, outsideWalk)
}

// confine settles the second part of the decision: a grant, or an exemption.
func (ev *evaluation) confine() {
	offer := ev.offer()
	if ev.action.Unsandboxed {
		ev.add(rules.SandboxBypass, "asks to leave agy's sandbox")
	}
	if !ev.trustsTable() {
		ev.checkHiding()
	}
	if ev.action.Form.AsksNetwork && offer.none == nil {
		ev.add(rules.NetworkRequest, "asks for the network")
	}
	if offer.none == nil && ev.movesToTemp(func(rel string) bool { return !fspath.Disposable(rel) }) {
		ev.add(rules.MoveToTemp, "moves files of the project to a temporary directory, where they are lost when the jail ends")
	}
	if offer.fault != "" {
		ev.holdUnconfinable(offer)
	}
	if ev.exemption = offer.none; ev.exemption != nil {
		return
	}
	if ev.dryRun() {
		ev.exemption = DryRun
		return
	}
	g, beyond := ev.grant()
	if ev.exemption = ev.lineExemption(beyond != nil); ev.exemption == nil {
		g.Quiet, g.Notes, g.Hints = ev.failsPlainly(), ev.notes(), ev.hints(beyond)
		g.Measures, g.SeeksServers = ev.measures(), ev.invokes(socketViewers...)
		g.Copies, g.Searches = ev.copies()
		ev.jailed = &g
		rules.Uncontain(ev.findings, ev.letsThrough)
		g.Names = ev.keptFromScripts()
	}
}

// saveToolSettings completes the grant of a line that runs code, once that line is let through.
func (ev *evaluation) saveToolSettings() (err error) {
	if ev.live && ev.runsCode() {
		ev.jailed.ToolSettings, err = sandbox.SaveToolSettings(ev.scope.Sandbox(), *ev.jailed, ev.Env)
	}
	return err
}

// letsThrough reports whether the line's jail is open to what was found in a script. The grant is not widened for it.
func (ev *evaluation) letsThrough(f rules.Finding) bool {
	g, e := ev.jailed, f.Effect
	switch {
	case !e.Scripted:
		return false
	case e.Kind == effect.Fetch || e.Kind == effect.Send || e.Kind == effect.Install || e.Kind == effect.Publish:
		return (g.Network || ev.judge.PolicyOpens(e.Host)) && !leavesNetworkShut(e, nil)
	case !e.Kind.OnPath() || fspath.Within(e.Path, ev.scope.Temp):
		return false
	}
	return fspath.WithinAny(e.Path, g.Write) || !e.Kind.Changes() && fspath.WithinAny(e.Path, g.Read)
}

// holdUnconfinable leaves to a person whatever counts on more of a jail than is on offer.
func (ev *evaluation) holdUnconfinable(offer *jailOffer) {
	if offer.none != nil && slices.ContainsFunc(ev.findings, func(f rules.Finding) bool { return f.Rule == rules.SandboxBypass }) {
		ev.add(rules.NoSandbox, "asks to leave agy's sandbox, and no jail holds: "+offer.fault)
	}
	i := slices.IndexFunc(ev.findings, func(f rules.Finding) bool { return offer.none != nil && f.NeedsJail() || needsHiding(f) })
	switch {
	case i >= 0:
		ev.add(rules.NoJail, ev.findings[i].Message+", and no jail holds: "+offer.fault)
	case offer.none != nil && ev.action.Command != "" && !ev.action.Form.Literal:
		ev.add(rules.NoJail, "is not a literal line, and no jail holds: "+offer.fault)
	}
	if offer.none != nil && !ev.judge.Off(rules.NoJail) {
		rules.Uncontain(ev.findings, func(rules.Finding) bool { return true })
	}
}

// needsHiding reports whether a finding counts on the jail to hide the project's credentials, among other things.
func needsHiding(f rules.Finding) bool {
	return f.NeedsJail() && f.Status == rules.Open && f.Rule != rules.Merge
}

// trustsTable reports whether the program table may stand in for a jail that cannot hide them.
func (ev *evaluation) trustsTable() bool {
	return !slices.ContainsFunc(ev.findings, needsHiding)
}

// runsCode reports whether the line runs anything that the gate cannot see into.
func (ev *evaluation) runsCode() bool {
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		return e.Kind == effect.Run || e.Kind == effect.Eval || e.Kind == effect.Install
	})
}

// failsPlainly reports whether the jail is known to withhold nothing that the line changes, so that a failure is the line's own.
func (ev *evaluation) failsPlainly() bool {
	return !ev.runsCode() && !slices.ContainsFunc(ev.findings, func(f rules.Finding) bool {
		return f.Rule == rules.UnresolvedPath && (f.Effect.Kind == effect.Write || f.Effect.Kind == effect.Delete)
	})
}

// hints tell the agent why the jail may have made a line fail.
func (ev *evaluation) hints(beyond *effect.Effect) (hints []string) {
	if beyond != nil && !ev.runsCode() {
		hints = append(hints, "The jail may have stopped this: "+beyond.String()+". If so, make it a command of its own, in plain words.")
		if ev.jailBusy() {
			hints = append(hints, "If it must name files of the project, end the background jobs first.")
		}
	}
	if slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool { return e.Kind == effect.Signal && !e.Scripted }) {
		hints = append(hints, "A signal reaches only what was started in this project's jail. "+
			"ps shows those ids; any other process is the user's.")
	}
	return hints
}

// keptFromScripts returns a Grant's Names. Of paths it has only the user's own files: a script may try many that are absent anyway.
func (ev *evaluation) keptFromScripts() (names []string) {
	const most = 8
	for _, f := range ev.findings {
		name, e := "", f.Effect
		switch {
		case f.Status != rules.Contained:
		case e.Kind == effect.ShowVariable && e.Name != "":
			name = "$" + e.Name
		case e.Kind == effect.Fetch || e.Kind == effect.Send:
			name = e.Host
		case e.Kind == effect.Read && e.Scripted && e.Extent == effect.Exact && fspath.Exists(e.Path) &&
			(f.Outside == "" || fspath.Within(e.Path, string(ev.Home))):
			name = e.Path
		}
		if name != "" && len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// socketViewers find a socket's process by looking into it, which no command can do to another.
var socketViewers = []string{"lsof", "fuser", "ss", "netstat"}

// notes tell the agent where the jail makes a line mean something else than it would outside.
func (ev *evaluation) notes() (notes []string) {
	if ev.action.Persistent && ev.action.Form.SetsVariables {
		notes = append(notes, "Variables set in this line end with it: set them in each line that uses them.")
	} else if ev.action.Persistent && slices.ContainsFunc(ev.action.Form.Expands, ev.mayBeUnexported) {
		notes = append(notes, "Of this terminal's variables, only the exported ones reach the jail.")
	}
	if ev.movesToTemp(func(string) bool { return true }) {
		notes = append(notes, "What is moved to the temporary directory is deleted when the jail ends. "+
			"To keep it, move it back into the project.")
	}
	if ev.missesInTemp() {
		notes = append(notes, "A pattern in /tmp matches only the agent's own files. To ask for one of the user's, name it in full.")
	}
	if ev.invokes(gateProgram) {
		notes = append(notes, "In the jail, agy-auto sees no policy and no log. To ask the gate, make it a command of its own, "+
			"with no cd and no file.")
	}
	if ev.invokes(processViewers...) && !ev.invokes("kill") && !ev.offer().gaps.Has(jail.NoPrivateProcesses) {
		notes = append(notes, "Only the processes and ports of this project's jail are shown. To see the machine's, "+
			"which kill cannot reach, start a command that only looks with "+shell.AskMachine+", with common options and no file.")
	}
	return notes
}

func (ev *evaluation) mayBeUnexported(name string) bool {
	return syntax.ValidName(name) && ev.getenv(name) == ""
}
