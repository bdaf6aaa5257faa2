package gate

import (
	"errors"
	"slices"
	"strings"

	"agy-auto/gate/confine"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
)

// jailHolds is Gate.Jail on a real machine.
func jailHolds(scope *policy.Scope) error {
	_, err := confine.Usable(scope, confine.Grant{Where: scope.Where})
	return err
}

// whyNoJail returns why this call cannot be confined, or nil if it can.
func (t *trial) whyNoJail() error {
	switch {
	case t.call.Tool != "run_command":
		return errors.New("only commands can be confined")
	case t.Version == agy.Version{} && !t.call.Current:
		return errors.New("this agy is not known to honour a hook's overwrite (1.2.6 and later; pass --agy-version)")
	case t.Version != agy.Version{} && !t.Version.HonoursOverwrite():
		return errors.New("agy " + t.Version.String() + " ignores a hook's overwrite (1.2.6 and later honour it)")
	}
	return t.Jail(t.scope)
}

// quickWalk is how many entries are worth reading to spare a command the jail.
const quickWalk = 500

// nearCredentials is rules.Judge.Credentials. A large tree is left to the jail, if there is one.
func (t *trial) nearCredentials(dir string) (files []string, complete bool) {
	files, complete = confine.Credentials(t.scope, dir, quickWalk)
	if !complete && t.whyNoJail() != nil {
		return confine.Credentials(t.scope, dir, 0)
	}
	return files, complete
}

// planJail settles what becomes of the findings that call for the jail.
func (t *trial) planJail() {
	if t.action.Search != nil {
		t.vetSearch()
	}
	if t.action.Unsandboxed {
		t.add(rules.SandboxBypass, "asks to leave agy's sandbox")
	}
	i := slices.IndexFunc(t.findings, needsJail)
	if i < 0 {
		return
	}
	what, err := t.findings[i].What, t.whyNoJail()
	if exposed, ok := errors.AsType[*confine.ExposedError](err); ok && t.onlyMerges() {
		err = nil
	} else if ok {
		t.exposed = exposed.Paths
	}
	if t.jailed = err == nil || t.exposed != nil; t.jailed && asksForNetwork(t.action.Command) {
		t.add(rules.NetworkRequest, "asks for the network")
	}
	if !t.jailed && t.action.Unsandboxed {
		t.add(rules.NoSandbox, "asks to leave agy's sandbox, and no jail holds: "+err.Error())
	}
	if err != nil {
		t.add(rules.NoJail, what+", and no jail holds: "+err.Error())
	}
}

func needsJail(f rules.Finding) bool { return f.Rule.Layer == rules.Confine }

// onlyMerges reports whether the line would run as typed, were it not that the broker must check a merge.
func (t *trial) onlyMerges() bool {
	return !slices.ContainsFunc(t.findings, func(f rules.Finding) bool { return needsJail(f) && f.Rule != rules.Merge })
}

func asksForNetwork(command string) bool {
	for part := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&|(\n", r) }) {
		if strings.HasPrefix(strings.TrimPrefix(strings.TrimSpace(part), "export "), confine.AskNetwork) {
			return true
		}
	}
	return false
}

// grant is the jail for this call, widened by exactly what its held findings name. It lacks the Tools.
func (t *trial) grant() confine.Grant {
	grant := confine.Grant{Where: t.scope.Where, ReadOnly: t.planOnly, Read: t.exposed, KnownPrograms: t.onlyMerges()}
	for _, f := range t.held() {
		switch e := f.Effect; {
		case f.Rule == rules.NetworkRequest:
			grant.Network = true
		case f.Rule == rules.NoJail || f.Rule == rules.OffTask:
		case f.Outside != "" && f.Outside == e.Path && slices.Contains([]effect.Kind{effect.Read, effect.List, effect.Run, effect.UseRepository}, e.Kind):
			grant.Read = append(grant.Read, f.Outside)
			if e.Kind == effect.UseRepository && e.WorkTree != "" {
				grant.Read = append(grant.Read, e.WorkTree) // git cannot start without it
			}
		case f.Outside != "":
			grant.Write = append(grant.Write, f.Outside)
			if e.Folder || e.Kind == effect.Write && e.Extent == effect.Some {
				grant.Directories = append(grant.Directories, f.Outside)
			}
		case e.Kind.OnPath() && e.Path != "":
			grant.Write = append(grant.Write, e.Path)
		default:
			grant.Network = grant.Network || e.Kind == effect.Fetch || e.Kind == effect.Send || e.Kind == effect.Install
			grant.Released = append(grant.Released, releaseKey(f))
		}
	}
	return grant
}

// releaseKey names a finding so that Vet knows it again.
func releaseKey(f rules.Finding) string {
	return strings.TrimSpace(f.Rule.ID + " " + f.Effect.Detail + " " + f.Effect.Host)
}

// allow lets the call run, confined if it must be.
func (t *trial) allow(layer string) Verdict {
	v := Verdict{Allow: true, Layer: layer}
	if len(t.findings) > 0 && (t.jailed || layer != rules.FastAllow.String()) {
		v.Rule = t.findings[0].Rule.ID
	}
	if layer == LayerApproval {
		confine.Announce(t.Home, t.grant().Write)
	}
	if t.jailed {
		grant := t.grant()
		grant.Tools = confine.Tools(t.scope, t.getenv)
		v.Rewrite = confine.Rewrite(t.Self, grant, t.action.Command)
		v.Reason = reason(layer, v.Rule, "runs in the jail")
	}
	return v
}
