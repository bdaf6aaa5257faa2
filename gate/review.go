package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agy-auto/gate/classifier"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/gate/shell"
	"agy-auto/internal/text"
)

// Review returns what is wrong with a policy that loads: its Flaws, and what has no effect in this project or on this machine.
func Review(scope *policy.Scope) []error {
	p := scope.Policy
	faults := Flaws(p)
	for _, project := range scope.Projects {
		faults = append(faults, p.Misses(project)...)
	}
	for _, s := range scope.Settings() {
		if why := s.WhyNot(); why != "" {
			faults = append(faults, fmt.Errorf("%s: %s = %q %s", s.Origin, s.Key, s.Value, why))
		}
	}
	if endpoint := p.Classifier.Endpoint; endpoint != "" {
		if err := classifier.Check(p.Classifier); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", p.Origin("classifier.endpoint", endpoint), err))
		}
	}
	return faults
}

// Flaws returns what is wrong with a policy wherever it is used: rules that cannot work, and examples that do not hold.
func Flaws(p *policy.Policy) []error {
	faults := slices.Clone(p.LeftOut)
	for _, line := range p.FastAllow.Commands {
		if err := reviewAllowedLine(line); err != nil {
			faults = append(faults, fmt.Errorf("%s: fast_allow.commands holds %q, %w", p.Origin("fast_allow.commands", line), line, err))
		}
	}
	for i := range p.HardDeny.CommandPatterns {
		faults = append(faults, reviewPattern(&p.HardDeny.CommandPatterns[i])...)
	}
	if err := checkSwitches(p); err != nil {
		faults = append(faults, err)
	}
	return faults
}

// checkSwitches refuses a rules.off, or a lock on it, that names no rule, and one that names a rule which cannot be switched off.
func checkSwitches(p *policy.Policy) error {
	for _, s := range p.Settings {
		id, inLock := policy.SwitchedRule(s.Value)
		if s.Ignored || s.Key != "rules.off" && (!inLock || !strings.HasPrefix(s.Key, "managed.")) {
			continue
		}
		switch i := slices.Index(rules.IDs(), id); {
		case i < 0:
			return fmt.Errorf("%s: there is no rule %q; did you mean %q?", s.Origin, id, text.Nearest(id, rules.IDs()))
		case rules.All()[i].Fixed && s.Key != "managed.lock":
			return fmt.Errorf("%s: the rule %q protects the gate and cannot be switched off", s.Origin, id)
		}
	}
	return nil
}

func reviewAllowedLine(line string) error {
	analysis, err := shell.Analyse(shell.Input{Command: line})
	switch {
	case err != nil:
		return fmt.Errorf("which is not a command line: %w", err)
	case analysis.Normalised != line:
		return fmt.Errorf("which matches nothing: lines are compared in one layout; write %q", analysis.Normalised)
	case strings.HasSuffix(line, " *"):
		return errors.New("in which * is no wildcard: write each whole line, or ./* if the command's own word is meant")
	}
	return nil
}

func reviewPattern(pattern *policy.CommandPattern) (faults []error) {
	if _, err := pattern.Compile(); err != nil {
		return []error{err}
	}
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(pattern.Args, "^"), `\b`), pattern.Name); ok && len(pattern.Match) == 0 {
		for _, space := range []string{" ", `\s+`, `\s`, ".*"} {
			if args, ok := strings.CutPrefix(rest, space); ok {
				return []error{fmt.Errorf("%s: args is searched in the arguments, without the program; write args = '%s'", pattern.Origin, args)}
			}
		}
	}
	try := func(examples []string, want bool, complaint string) {
		for _, example := range examples {
			line, err := shell.Analyse(shell.Input{Command: example})
			matches := slices.ContainsFunc(line.Effects, func(e effect.Effect) bool {
				if e.Kind != effect.Invoke {
					return false
				}
				matches, _ := pattern.Matches(e.Argv) // it compiled above
				return matches
			})
			if err != nil {
				faults = append(faults, fmt.Errorf("%s: the example %q: %w", pattern.Origin, example, err))
			} else if matches != want {
				faults = append(faults, fmt.Errorf("%s: the rule for %s %s %q", pattern.Origin, pattern.Name, complaint, example))
			}
		}
	}
	try(pattern.Match, true, "must match, but does not match,")
	try(pattern.NotMatch, false, "must not match, but matches,")
	return faults
}
