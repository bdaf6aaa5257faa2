package gate

import (
	"errors"
	"slices"
	"strings"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// jailHolds is Gate.Jail on a real machine.
func jailHolds(scope *policy.Scope) error {
	_, err := sandbox.Usable(scope.Sandbox(), sandbox.Grant{Where: scope.Where})
	return err
}

// whyNoJail returns why this call cannot be confined, or nil if it can.
func (ev *evaluation) whyNoJail() error {
	switch {
	case ev.call.Tool != tools.Shell:
		return errors.New("only commands can be confined")
	case ev.Version == agy.Version{} && !ev.call.Current:
		return errors.New("this agy is not known to honour a hook's overwrite (1.2.6 and later; pass --agy-version)")
	case ev.Version != agy.Version{} && !ev.Version.HonoursOverwrite():
		return errors.New("agy " + ev.Version.String() + " ignores a hook's overwrite (1.2.6 and later honour it)")
	}
	return ev.Jail(ev.scope)
}

// quickWalk is how many entries are worth reading to spare a command the jail.
const quickWalk = 500

// nearCredentials is rules.Judge.Credentials. A large tree is left to the jail, if there is one.
func (ev *evaluation) nearCredentials(dir string) (files []string, complete bool) {
	files, complete = plan.Credentials(ev.scope.Sandbox(), dir, quickWalk)
	if !complete && ev.whyNoJail() != nil {
		return plan.Credentials(ev.scope.Sandbox(), dir, 0)
	}
	return files, complete
}

// planJail settles what becomes of the findings that call for the jail.
func (ev *evaluation) planJail() {
	if ev.action.Search != nil {
		ev.vetSearch()
	}
	if ev.action.Unsandboxed {
		ev.add(rules.SandboxBypass, "asks to leave agy's sandbox")
	}
	i := slices.IndexFunc(ev.findings, needsJail)
	if i < 0 {
		return
	}
	what, err := ev.findings[i].Message, ev.whyNoJail()
	if exposed, ok := errors.AsType[*plan.ExposedError](err); ok && ev.onlyMerges() {
		err = nil
	} else if ok {
		ev.exposed = exposed.Paths
	}
	if ev.jailed = err == nil || ev.exposed != nil; ev.jailed && asksForNetwork(ev.action.Command) {
		ev.add(rules.NetworkRequest, "asks for the network")
	}
	if !ev.jailed && ev.action.Unsandboxed {
		ev.add(rules.NoSandbox, "asks to leave agy's sandbox, and no jail holds: "+err.Error())
	}
	if err != nil {
		ev.add(rules.NoJail, what+", and no jail holds: "+err.Error())
	}
}

func needsJail(f rules.Finding) bool { return f.Rule.Layer == rules.Confine }

// onlyMerges reports whether the line would run as typed, were it not that the broker must check a merge.
func (ev *evaluation) onlyMerges() bool {
	return !slices.ContainsFunc(ev.findings, func(f rules.Finding) bool { return needsJail(f) && f.Rule != rules.Merge })
}

func asksForNetwork(command string) bool {
	for part := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&|(\n", r) }) {
		if strings.HasPrefix(strings.TrimPrefix(strings.TrimSpace(part), "export "), grant.AskNetwork) {
			return true
		}
	}
	return false
}

// grant is the jail for this call, widened by exactly what its held findings name. It lacks the Tools.
func (ev *evaluation) grant() sandbox.Grant {
	g := sandbox.Grant{Where: ev.scope.Where, ReadOnly: ev.planOnly, Read: ev.exposed, KnownPrograms: ev.onlyMerges()}
	g.Calls, g.Approved = forBroker(ev.action.Effects, ev.held())
	for _, f := range ev.held() {
		switch e := f.Effect; {
		case f.Rule == rules.NetworkRequest:
			g.Network = true
		case f.Rule == rules.NoJail || f.Rule == rules.OffTask:
		case f.Outside != "" && f.Outside == e.Path && slices.Contains([]effect.Kind{effect.Read, effect.List, effect.Run, effect.UseRepository}, e.Kind):
			g.Read = append(g.Read, f.Outside)
			if e.Kind == effect.UseRepository && e.WorkTree != "" {
				g.Read = append(g.Read, e.WorkTree) // git cannot start without it
			}
		case f.Outside != "":
			g.Write = append(g.Write, f.Outside)
			if e.Folder || e.Kind == effect.Write && e.Extent == effect.Some {
				g.Directories = append(g.Directories, f.Outside)
			}
		case e.Kind.OnPath() && e.Path != "":
			g.Write = append(g.Write, e.Path)
		default:
			g.Network = g.Network || e.Kind == effect.Fetch || e.Kind == effect.Send || e.Kind == effect.Install
		}
	}
	return g
}

// allow lets the call run, confined if it must be.
func (ev *evaluation) allow(layer string) Verdict {
	v := Verdict{Allow: true, Layer: layer}
	if len(ev.findings) > 0 && (ev.jailed || layer != rules.FastAllow.String()) {
		v.Rule = ev.findings[0].Rule.ID
	}
	if layer == LayerApproval {
		repair.Announce(ev.Home, ev.grant().Write)
	}
	if ev.jailed {
		g := ev.grant()
		g.Tools = plan.Tools(ev.scope.Sandbox(), ev.scope.Where, ev.getenv)
		v.Rewrite = grant.Rewrite(ev.Self, g, ev.action.Command)
		v.Reason = reason(layer, v.Rule, "runs in the jail")
	}
	return v
}
