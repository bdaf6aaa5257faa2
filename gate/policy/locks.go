package policy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// Lock keeps later layers from loosening a key, or from switching off a rule, whose name is then RuleSwitch(id).
type Lock struct {
	Name string `json:"name"`
	// Origin is the line that it follows from, or only the file for one that every managed policy has.
	Origin
	// Because, if set, is the locked key that this one would get around.
	Because string `json:"because,omitempty"`
}

const keyRulesOff = "rules.off"

// RuleSwitch is the name under which switching a rule off is locked.
func RuleSwitch(id string) string { return keyRulesOff + "." + id }

// SwitchedRule is the reverse of RuleSwitch.
func SwitchedRule(name string) (id string, ok bool) { return strings.CutPrefix(name, keyRulesOff+".") }

// alwaysLocked are the keys by which a later layer could lift a hard denial, or take away the jail that enforces it.
var alwaysLocked = []string{"mode", "confine.backend", "confine.env", "fast_allow.readonly", "paths.credential_exceptions"}

// personalRules only ask for the user's approval, and no denial rests on them, so a user may switch them off.
// Every other rule is locked, so a new rule is locked until it is listed here.
var personalRules = []string{
	"install", "network-send", "network-fetch", "network-request", "signal", "unknown-tool", "off-task", "agy-ask", "agy-deny",
	"no-project", "other-project", "outside-workspace", "discard-work", "unsaved-delete", "move-to-temp", "no-checkpoint",
}

// lockedTogether closes the ways around a lock: locking any name in with locks each name in also. A name is of a key or a table.
var lockedTogether = []struct{ with, also string }{
	{"confine.network", "fast_allow.allowed_domains confine.loopback_ports"},
	{"fast_allow.allowed_domains", "confine.network confine.loopback_ports"},
	{"confine.loopback_ports", "confine.network fast_allow.allowed_domains"},
	{"fast_allow.allowed_domains fast_allow.commands git.push", "fast_allow.commands classifier.endpoint rules.off.network-send"},
	{"fast_allow.allowed_domains fast_allow.commands", "rules.off.network-fetch rules.off.network-request rules.off.install"},
	{"tools.allow", "classifier.endpoint rules.off.unknown-tool"},
	{readKeys, readKeys},
	{readKeys + " " + writeKeys, writeKeys + " rules.off.no-project rules.off.other-project rules.off.outside-workspace"},
	{"classifier", "classifier cache rules.off.off-task"},
	{"classifier.check_task", "fast_allow.commands"},
	{"checkpoint.mode", "checkpoint rules.off.no-checkpoint"},
	{"audit.dir", "audit.max_mb"},
}

const (
	readKeys  = "confine.read paths.readable_outside workspace.shared workspace.roots"
	writeKeys = "confine.write workspace.scratch"
)

// Locked returns the lock on a key or a RuleSwitch, if a managed layer has one.
func (m *Managed) Locked(name string) (Lock, bool) {
	for _, layer := range m.Layers() {
		if lock, ok := layer.ownLock(name); ok {
			return lock, true
		}
	}
	return Lock{}, false
}

func (m *Managed) locks(name string) bool {
	_, ok := m.Locked(name)
	return ok
}

func (m *Managed) ownLock(name string) (Lock, bool) {
	if lock, ok := m.directLock(name); ok || closest(m.Unlock, name) != "" {
		return lock, ok
	}
	for _, group := range lockedTogether {
		if closest(strings.Fields(group.also), name) == "" {
			continue
		}
		for _, k := range keys {
			if closest(strings.Fields(group.with), k.name) == "" {
				continue
			}
			if lock, ok := m.directLock(k.name); ok {
				return Lock{name, lock.Origin, k.name}, true
			}
		}
	}
	return Lock{}, false
}

// directLock goes by the closest name in lock or unlock. With none, a single value that the file sets is locked.
func (m *Managed) directLock(name string) (Lock, bool) {
	lock, unlock := closest(m.Lock, name), closest(m.Unlock, name)
	if len(lock) > len(unlock) {
		return Lock{Name: name, Origin: m.line(keyLock, lock)}, true
	}
	var set Origin
	if k := findKey(name); k != nil && reflect.TypeOf(k.field(m.policy)).Elem().Kind() != reflect.Slice {
		set = m.line(name, "")
	}
	switch id, isRule := SwitchedRule(name); {
	case set.Line > 0 && unlock == "":
		return Lock{Name: name, Origin: set}, true
	case slices.Contains(alwaysLocked, name) || isRule && !slices.Contains(personalRules, id):
		return Lock{Name: name, Origin: Origin{File: m.File.Path}}, unlock != name // To unlock its table is not enough.
	}
	return Lock{}, false
}

// line finds where the layer's own file sets a key, to value or, given none, to any.
func (m *Managed) line(key, value string) Origin {
	for _, s := range m.policy.Settings {
		if s.Key == key && s.File == m.File.Path && (value == "" || s.Value == value) && !s.Ignored {
			return s.Origin
		}
	}
	return Origin{}
}

// closest returns the longest of names that is name itself, a table that holds it, or "*".
func closest(names []string, name string) (found string) {
	for _, n := range names {
		if (n == "*" || n == name || strings.HasPrefix(name, n+".")) && len(n) > len(found) {
			found = n
		}
	}
	return found
}

func checkLockName(name string) error {
	names := append(tableNames(), "*")
	for _, k := range keys {
		names = append(names, k.name)
	}
	if _, isRule := SwitchedRule(name); isRule || name == keyPatterns || slices.Contains(names, name) {
		return nil // The gate checks a rule's id.
	}
	return fmt.Errorf("holds %q, which is no key, table or %s; did you mean %q?", name, RuleSwitch("RULE"), text.Nearest(name, names))
}

// Locks lists what is locked, of the keys and of the rules with these ids. A list that only denies needs no lock.
func (m *Managed) Locks(ruleIDs []string) []Lock {
	var names []string
	for _, k := range keys {
		if k.tightens != always && k.name != keyRulesOff {
			names = append(names, k.name)
		}
	}
	for _, id := range ruleIDs {
		names = append(names, RuleSwitch(id))
	}
	locks := []Lock{}
	for _, name := range names {
		if lock, ok := m.Locked(name); ok {
			locks = append(locks, lock)
		}
	}
	return locks
}

// overrules returns the lock that a later layer's value would loosen.
func (m *Managed) overrules(k *key, word string, number float64) (Lock, bool) {
	if m == nil || k.tightens == always {
		return Lock{}, false
	}
	name, safer := k.name, *k
	if name == keyRulesOff {
		name = RuleSwitch(word)
	}
	if k.safer != never {
		safer.tightens = k.safer
	}
	for _, layer := range m.Layers() {
		bound := k.field(layer.policy)
		if lock, ok := layer.ownLock(name); ok && !has(bound, word, number) && !safer.tighter(bound, word, number) {
			return lock, true
		}
	}
	return Lock{}, false
}

// has reports whether a field has a value already.
func has(field any, word string, number float64) bool {
	switch field := field.(type) {
	case *string:
		return *field == word
	case *[]string:
		return slices.Contains(*field, word)
	case *[]int:
		return slices.Contains(*field, int(number))
	}
	return false // An equal number counts as tighter.
}
