package rules

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"agy-auto/gate/agy/settings"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
)

func deniedByUser(s *subject) hit {
	if s.Kind != effect.Invoke {
		return hit{}
	}
	p := s.Scope.Policy
	for _, command := range p.HardDeny.Commands {
		if s.Scope.Names(command, s.Argv) {
			return hit{message: "runs " + command + ", which the policy forbids", origin: p.Origin("hard_deny.commands", command)}
		}
	}
	for i := range p.HardDeny.CommandPatterns {
		pattern := &p.HardDeny.CommandPatterns[i]
		matches, err := pattern.Matches(s.Argv)
		s.err = errors.Join(s.err, err)
		if matches {
			return hit{message: strings.TrimRight("runs "+s.Argv[0]+" in a way that the policy forbids: "+pattern.Reason, ":. "), origin: pattern.Origin}
		}
	}
	return hit{}
}

func deniedByAgy(s *subject) hit {
	for _, rule := range s.AgyDenies {
		if s.namedBy(rule) {
			return hit{message: "matches agy's deny rule " + rule.String(), origin: policy.Origin{File: rule.File}}
		}
	}
	return hit{}
}

// Asks has a finding for each of agy's ask rules that the effects match. It is about
// the call as a whole, since approving it must open nothing.
func (j *Judge) Asks(asks []settings.Permission, effects []effect.Effect) ([]Finding, error) {
	var matched []Finding
	for _, rule := range asks {
		if slices.ContainsFunc(effects, func(e effect.Effect) bool { return !policy.Device(e.Path) && j.newSubject(e).namedBy(rule) }) {
			f := j.Finding(AgyAsk, "matches agy's ask rule "+rule.String()+" in "+j.show(rule.File))
			f.Effect.Name = rule.String()
			matched = append(matched, f)
		}
	}
	return matched, j.err
}

func (s *subject) namedBy(rule settings.Permission) bool {
	all := rule.Target == "*"
	switch rule.Action {
	case "command":
		return s.Kind == effect.Invoke && (all || s.commandNamedBy(rule))
	case "read_file", "write_file":
		kind := s.changes || rule.Action == "read_file" && s.reads
		return kind && (all || s.Scope.Reaches(rule.Target, s.Path, s.Extent != effect.Exact))
	case "read_url", "execute_url":
		host, _ := splitHost(s.Host)
		named := strings.ToLower(strings.TrimPrefix(rule.Target, "*."))
		if u, err := url.Parse(named); err == nil && u.Host != "" { // agy also saves whole URLs
			named = u.Hostname()
		}
		return s.Kind.Is(effect.Fetch, effect.Send) && (all || host == named || strings.HasSuffix(host, "."+named))
	case "mcp":
		server, tool, _ := strings.Cut(rule.Target, "/")
		if tool == "" {
			tool = "*"
		}
		named, _ := path.Match("mcp_"+server+"_"+tool, s.Name)
		return s.Kind == effect.UnknownTool && named
	}
	return false
}

func (s *subject) commandNamedBy(rule settings.Permission) bool {
	argv := slices.Concat([]string{path.Base(s.Argv[0])}, s.Argv[1:])
	if expression, ok := strings.CutPrefix(rule.Target, "regex:"); ok {
		whole, err := regexp.Compile("^(?s:" + expression + ")$")
		if err != nil {
			s.err = fmt.Errorf("%s: %s: %w", rule.File, rule, err)
			return false
		}
		return whole.MatchString(strings.Join(argv, " ")) || whole.MatchString(strings.Join(s.Argv, " "))
	}
	prefix := strings.Fields(rule.Target)
	return len(prefix) > 0 && len(argv) >= len(prefix) && path.Base(prefix[0]) == argv[0] && slices.Equal(prefix[1:], argv[1:len(prefix)])
}
