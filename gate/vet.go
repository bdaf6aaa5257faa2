package gate

import (
	"cmp"
	"slices"
	"strings"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
)

// forBroker returns a Grant's Calls and Approved, given a line's effects and the findings that someone has agreed to.
func forBroker(effects []effect.Effect, agreed []rules.Finding) (calls []grant.Call, approved []grant.Finding) {
	for _, e := range effects {
		if e.Call != nil {
			calls = append(calls, *e.Call)
		}
	}
	for _, f := range agreed {
		if key := brokerFinding(f); (len(calls) > 0 || key.Discards()) && !slices.Contains(approved, key) {
			approved = append(approved, key)
		}
	}
	return calls, approved
}

func brokerFinding(f rules.Finding) grant.Finding {
	return grant.Finding{Rule: f.Rule.ID, Effect: f.Effect.Kind.String(), Target: cmp.Or(f.Effect.Host, f.Effect.Path)}
}

// SandboxPolicy is grant.Loader.
func SandboxPolicy(where policy.Where) (*grant.Policy, error) {
	p, err := policy.Load(where)
	if err != nil {
		return nil, err
	}
	scope := p.Scope(where)
	view := scope.SandboxToRun()
	view.Vet = func(g sandbox.Grant, dir string, env, argv []string) grant.Verdict {
		return vet(scope, g, dir, env, argv)
	}
	if scope.AuditDir() != "" {
		view.Audit = func(entry auditlog.Entry) error { return appendAudit(scope, entry) }
	}
	return &view, nil
}

// vet is grant.Vet: it judges a call from inside the jail as if the agent had typed it alone.
func vet(scope *policy.Scope, g sandbox.Grant, dir string, env, argv []string) (v grant.Verdict) {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = text.Quote(arg)
	}
	ev := &evaluation{
		Gate:  &Gate{Home: scope.Home, Env: append(env, "HOME="+string(scope.Home)), Jail: usableJail},
		call:  tools.ShellCall(strings.Join(words, " "), dir),
		scope: scope.Policy.Scope(g.Where), planOnly: g.ReadOnly(), caller: &g,
		// git's aliases and helpers run in the jail, and to judge a file that they name may be to read it. What ssh runs is in no jail.
		skipsCode: argv[0] == "git",
	}
	if ev.analyse() != nil {
		return grant.Verdict{Need: grant.Keys, Forbidden: true}
	}
	for _, e := range ev.action.Effects {
		describeEffect(&v, e)
		v.Push = cmp.Or(v.Push, ev.judge.PushTerms(e))
	}
	for _, f := range ev.findings {
		// The broker runs some calls outside, so nothing is left to a jail here: a rule's own authority counts.
		switch e := f.Effect; {
		case f.Rule.Authority == rules.Forbidden:
			v.Forbidden = true
		case e.Kind == effect.Run: // The broker starts code only in the jail, wherever that is.
		case f.Rule.Authority == rules.Nobody:
			v.Vague, v.Foreign = v.Vague || e.Kind.OnPath() && e.Kind.Changes(), v.Foreign || e.Kind.OnRepository()
		case e.Kind.OnPath() && f.Outside == "" && slices.Contains(g.Write, e.Path): // The whole line may change this file.
		case e.Kind.OnPath() && v.Need < grant.Keys && fspath.Within(f.Outside, tmp):
			v.Vague = v.Vague || e.Kind.Changes() // A call that needs no keys runs in a jail, and finds that jail's /tmp.
		case f.Status == rules.Contained && e.Kind == effect.Read && v.Need < grant.Keys && ev.scope.Encloses(f.Outside):
			// Such a call's jail shows the work tree that the project is one folder of.
		default:
			v.Findings = append(v.Findings, brokerFinding(f))
		}
	}
	return v
}

func describeEffect(v *grant.Verdict, e effect.Effect) {
	switch e.Kind {
	case effect.Run:
		v.Unlisted, v.Includes = v.Unlisted || e.Unlisted, append(v.Includes, e.Files...)
		if !e.Unlisted && !e.Hook {
			v.Code = cmp.Or(v.Code, e.Detail, e.Kind.String())
		}
	case effect.Eval, effect.ShowVariable:
		v.Code = cmp.Or(v.Code, e.Detail, e.Kind.String())
	case effect.ReadRemote, effect.Fetch, effect.Send, effect.Publish:
		if v.Need = grant.Keys; e.Kind == effect.ReadRemote && e.Remote != nil {
			v.Remotes = append(v.Remotes, e.Remote.Addresses...)
		}
	case effect.ChangeRepository, effect.DiscardWork, effect.RewriteHistory:
		v.Need = max(v.Need, grant.GitDir)
	case effect.Read:
		v.Reads = append(v.Reads, e.Path)
	case effect.Write, effect.Delete:
		v.Writes = append(v.Writes, e.Path)
	}
}

// leavesNetworkShut reports whether the broker does all of an effect's work on the network, so that the jail needs none.
// It serves no call that starts other code, and no fetch in a repository of jailed code's own.
func leavesNetworkShut(e effect.Effect, line []effect.Effect) bool {
	unserved := func(other effect.Effect) bool {
		return other.Kind == effect.Run && other.Program == e.Program && !other.Hook && !other.Unlisted
	}
	return grant.Brokered(e.Program) && (e.Program != "git" || e.Kind == effect.Send) && !slices.ContainsFunc(line, unserved)
}

// brokerTerms says what the approved calls that the broker runs outside the jail can use.
func brokerTerms(agreed []rules.Finding) (terms string) {
	var programs []string
	for _, f := range agreed {
		e := f.Effect
		if e.Kind != effect.Send && e.Kind != effect.Fetch || !grant.Brokered(e.Program) || slices.Contains(programs, e.Program) {
			continue
		}
		programs = append(programs, e.Program)
		terms += ", but " + e.Program + " runs outside it with " + brokeredRights(e.Program)
	}
	return terms
}

func brokeredRights(program string) string {
	switch {
	case program == "git":
		return "the user's keys and logins for git"
	case program == "gh":
		return "the user's GitHub login"
	case grant.RunsContainers(program):
		return "the container daemon's socket, which can be root on this machine: a container can mount and change any file"
	}
	return "the user's ssh keys and agent, and can do on that host whatever the user can"
}
