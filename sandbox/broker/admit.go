package broker

import (
	"fmt"
	"slices"
	"strings"

	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/repair"
)

// refusal is why the broker does not serve a call, and how to go on. The call then runs in the jail, as it is.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	notInLine refusal = "only a call that is written out in the command line gets that. Run it as a command of its own"
	usedUp    refusal = "it was approved only as often as the command line shows it. Run it as a command of its own"
	forbidden refusal = "the gate forbids it. Run it as a command of its own to hear why"
)

// notAgreed is the refusal for a call whose real arguments or files lead to a finding that the line did not have.
func notAgreed(f grant.Finding) refusal {
	return refusal(fmt.Sprintf("it does more than was approved (%s). Run it as a command of its own", strings.TrimSpace(f.String())))
}

// runsCode is the refusal for a call that the gate takes for unknown code.
func runsCode(cause string) refusal {
	return refusal(fmt.Sprintf("an option or a setting may start another program, or show secrets (%.80q). Do without that, or leave it to the user", cause))
}

// planted is the refusal for a program that would obey a file within reach of jailed code.
func planted(file string) refusal {
	return refusal("it would obey " + file + ", which jailed code can change. Leave it to the user")
}

// lineMatch is where the command line shows a call.
type lineMatch struct {
	// places are the indexes of the Grant's Calls that the call matches.
	places []int
	// env holds the variables that the line gives it.
	env environ.List
}

func (s lineMatch) seen() bool { return len(s.places) > 0 }

// matchLine looks for a call among those of the command line.
func (b *Broker) matchLine(c *call) (s lineMatch) {
	for i, seen := range b.plan.Grant.Calls {
		if env, ok := lineVariables(seen, c); ok && (seen.Matches(c.jailDir, c.argv) || seen.Matches(c.dir, c.argv)) {
			s.places = append(s.places, i)
			s.env = env
		}
	}
	return s
}

// lineVariables returns the caller's values of the variables that the line gives a call.
// ok is false if one of them changes what the call does, and is not as the hook saw it.
func lineVariables(seen grant.Call, c *call) (env environ.List, ok bool) {
	for _, v := range seen.Env {
		if !matters(c.argv[0], v.Name) {
			continue
		}
		value, set := c.env.Lookup(v.Name)
		if !v.Value.Matches(value) {
			return nil, false
		}
		if set {
			env = append(env, v.Name+"="+value)
		}
	}
	return env, true
}

// vet asks the gate about a call. It shows the gate the variables that choose a host or a configuration.
func (b *Broker) vet(dir string, line environ.List, argv []string) grant.Verdict {
	return b.vetUnder(b.plan.Grant, dir, line, argv)
}

func (b *Broker) vetUnder(g grant.Grant, dir string, line environ.List, argv []string) grant.Verdict {
	env := b.inherited.With(line...).Filter(func(name, _ string) bool {
		return name == "GH_HOST" || name == "GH_REPO" || name == "XDG_CONFIG_HOME" || strings.HasPrefix(name, "GIT_CONFIG_")
	})
	return b.plan.Policy.Vet(g, dir, env, argv)
}

// admit decides whether a call gets what it needs, and uses up its approval if it has one.
func (b *Broker) admit(s lineMatch, v grant.Verdict) error {
	if !s.seen() && !v.Forbidden && (len(v.Findings) > 0 || v.Need == grant.Keys) {
		return notInLine
	}
	if err := b.agreed(v); err != nil || len(v.Findings) == 0 {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, place := range s.places {
		if !b.used[place] {
			b.used[place] = true
			return nil
		}
	}
	return usedUp
}

// agreed checks that the gate has no objection to a call but those that were overruled for the line.
func (b *Broker) agreed(v grant.Verdict) error {
	unapproved := func(f grant.Finding) bool {
		return !slices.ContainsFunc(b.plan.Grant.Approved, func(approved grant.Finding) bool { return approved.Covers(f) })
	}
	switch i := slices.IndexFunc(v.Findings, unapproved); {
	case v.Forbidden:
		return forbidden
	case v.Code != "":
		return runsCode(v.Code)
	case i >= 0:
		return notAgreed(v.Findings[i])
	}
	return nil
}

// refuse tells the caller why a call is not served, and notes it for the line that follows a failed command.
func (b *Broker) refuse(c *call, why refusal) {
	name := b.noteRefused(c.argv)
	lacks := "without the user's keys or sockets"
	if c.argv[0] == "git" {
		lacks = "without the user's keys, and may not change the repository"
	}
	repair.Report(c.streams[2], fmt.Sprintf("%s runs in the jail %s: %s.", name, lacks, why))
}

func (b *Broker) noteRefused(argv []string) (name string) {
	const most = 16
	name = argv[0]
	isSubcommand := func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "=/") }
	if i := slices.IndexFunc(argv[1:], isSubcommand); i >= 0 {
		name += " " + argv[1+i]
	}
	name = fmt.Sprintf("`%.40s`", name)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.refused) < most && !slices.Contains(b.refused, name) {
		b.refused = append(b.refused, name)
	}
	return name
}

// Refused names the calls that were not served.
func (b *Broker) Refused() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refused)
}
