package userpolicy

import (
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// Layers are the policy files under test. Either may be nil.
type Layers struct{ Managed, User *Policy }

// keyBinds is of the Setting that stands for a managed file as a whole: even an empty one locks some keys.
const keyBinds = "managed"

// Binds is the setting with that key. A session that leaves it out has no managed file at all.
func (p *Policy) Binds() Setting { return Setting{Key: keyBinds, Index: -1, File: p.File} }

// Settings lists those of both layers that the gate obeys, and last the managed one's Binds.
func (l Layers) Settings() (all []Setting) {
	if l.User != nil {
		all = l.User.Settings
	}
	if l.Managed != nil {
		all = slices.Concat(l.Managed.Settings, all, []Setting{l.Managed.Binds()})
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Setting) bool { return s.Ignored })
}

// Among reports whether the setting goes when these are left out.
func (s Setting) Among(leftOut []Setting) bool {
	return slices.Contains(leftOut, s) || slices.Contains(leftOut, Setting{Key: keyBinds, Index: -1, File: s.File})
}

// denyingKeys are the settings whose entries are rules of the user's.
var denyingKeys = []string{
	"hard_deny.commands", "hard_deny.command_patterns", "paths.credential", "paths.system_write",
	"workspace.protected", "workspace.sensitive", "rails.frozen",
}

// Rules lists the user's own rules.
func (l Layers) Rules() (rules []result.Rule) {
	for _, s := range l.Settings() {
		if slices.Contains(denyingKeys, s.Key) {
			rules = append(rules, result.Rule{ID: s.Key + " " + s.Written, Source: s.where()})
		}
	}
	return rules
}

// Openings lists the settings that allow more than the defaults, less those that are faults.
func (l Layers) Openings() (list []result.Opening) {
	for _, s := range l.Settings() {
		if s.sound() {
			list = append(list, result.Opening{PolicyLine: s.String(), Opens: s.opens()})
		}
	}
	return list
}

// BesideTheJail lists the settings other than the jail's back end and files. A scenario of tokens or of the classifier
// is played without them: it needs some call that waits for agreement, and a policy may allow or deny any such call.
func (l Layers) BesideTheJail() []Setting {
	return slices.DeleteFunc(l.Settings(), func(s Setting) bool {
		return slices.Contains([]string{"confine.backend", "confine.read", "confine.write"}, s.Key)
	})
}

// Suspects orders the settings by how likely they are behind a failure: those that the gate's reason cites,
// then faults, then those in usual, which were behind earlier failures.
func (l Layers) Suspects(reason string, usual []Setting) []Setting {
	var cited, faults, others, last []Setting
	for _, s := range l.Settings() {
		switch {
		case s.CitedIn(reason):
			cited = append(cited, s)
		case s.Fault != "":
			faults = append(faults, s)
		case s.Key == keyBinds:
			last = append(last, s)
		default:
			others = append(others, s)
		}
	}
	slices.SortStableFunc(others, func(a, b Setting) int { return slices.Index(usual, b) - slices.Index(usual, a) })
	return slices.Concat(cited, faults, others, last)
}

// CitedIn reports whether a reason that has been through CiteOwn names the setting.
func (s Setting) CitedIn(reason string) bool { return strings.Contains(reason, s.mention()) }
