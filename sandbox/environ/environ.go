// Package environ makes the environment of jailed code: without secrets, and with build caches of its own.
package environ

import (
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/plan"
)

// List is an environment: entries of the form NAME=value.
type List []string

// Get returns the value of a variable, or "".
func (e List) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Lookup is Get, and says whether the variable is set.
func (e List) Lookup(name string) (value string, set bool) {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Without returns e less one variable.
func (e List) Without(name string) List {
	return e.Filter(func(other, _ string) bool { return other != name })
}

// Filter returns the variables that keep accepts.
func (e List) Filter(keep func(name, value string) bool) List {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !keep(name, value)
	})
}

// With returns e and the entries, of which os/exec takes the last for each name.
func (e List) With(entries ...string) List { return slices.Concat(e, entries) }

// The variables by which a shim finds the broker.
const (
	// BrokerSocket is the path of the broker's socket.
	BrokerSocket = "AGY_AUTO_BROKER"
	// BrokerToken is known only to a program that the broker started with extra rights.
	BrokerToken = "AGY_AUTO_CALL"
)

// alwaysUnset lead to programs that act with the user's keys, or to places that the jail lacks.
var alwaysUnset = []string{
	agy.EnvServerAddress, agy.EnvServerToken, "ANTIGRAVITY_AGENTAPI_EXE", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO",
	"DOCKER_HOST", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "TMPDIR", "TMP", "TEMP", BrokerSocket, BrokerToken,
}

// Scrub returns the environment for confined code, and the names of the secrets that it left out.
func Scrub(p *plan.Plan, inherited List) (env List, withheld []string) {
	env = inherited.Filter(func(name, value string) bool {
		switch {
		case slices.Contains(alwaysUnset, name):
			return false
		case p.Policy.ShowsVariable(name) || p.Base.Network && strings.HasSuffix(strings.ToLower(name), "_proxy"):
			return true
		case slices.Contains(p.Policy.SecretEnv, name) || redact.SecretVariable(name, value):
			withheld = append(withheld, name)
			return false
		}
		return true
	})
	for _, name := range p.Grant.Masked {
		if slices.Contains(withheld, name) {
			env = append(env, name+"=masked")
		}
	}
	if p.GitConfigWithheld {
		env = append(env, "GIT_CONFIG_GLOBAL=/dev/null")
	}
	return append(env, caches(p, inherited)...), withheld
}
