package policy

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"agy-auto/internal/text"
)

func (r *reader) startPattern(at Origin) {
	r.policy.HardDeny.CommandPatterns = append(r.policy.HardDeny.CommandPatterns, CommandPattern{Origin: at})
	r.seen = slices.DeleteFunc(r.seen, func(name string) bool { return strings.HasPrefix(name, keyPatterns+".") })
}

func (r *reader) inlinePatterns(list *unstable.Node, at Origin) error {
	wrong := fmt.Errorf("%s: %s must be a list of tables, each with name, args and reason", at, keyPatterns)
	if list.Kind != unstable.Array {
		return wrong
	}
	for tables := list.Children(); tables.Next(); {
		table := tables.Node()
		if table.Kind != unstable.InlineTable {
			return wrong
		}
		r.startPattern(r.at(int(table.Raw.Offset)))
		if err := r.inlineTable(keyPatterns, table); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) patternField(name string, value *unstable.Node, at Origin) error {
	rules := r.policy.HardDeny.CommandPatterns
	rule := &rules[len(rules)-1]
	names := []string{"name", "args", "reason", "match", "not_match"}
	fields := []any{&rule.Name, &rule.Args, &rule.Reason, &rule.Match, &rule.NotMatch}
	i := slices.Index(names, name)
	if i < 0 {
		return fmt.Errorf("%s: unknown key %s in a command pattern; did you mean %s?", at, name, text.Nearest(name, names))
	}
	return r.set(&key{name: keyPatterns + "." + name, field: func(*Policy) any { return fields[i] }, tightens: always}, value, at)
}

// checkSpelling refuses a rule that could never match. It compiles nothing, since every call pays for it.
func (c *CommandPattern) checkSpelling() error {
	switch program, args, more := strings.Cut(c.Name, " "); {
	case c.Name == "":
		return errors.New("a command pattern needs the name of a program")
	case strings.ContainsAny(strings.ReplaceAll(c.Name, "[^", ""), "^$|()") || spansWords(c.Name),
		strings.Contains(c.Name, ",") && !strings.Contains(c.Name, "{"):
		names := strings.FieldsFunc(strings.ReplaceAll(c.Name, ".*", "*"), func(r rune) bool { return strings.ContainsRune("^$|(), ", r) })
		glob := strings.Join(names, ",")
		if len(names) > 1 {
			glob = "{" + glob + "}"
		}
		return fmt.Errorf("name %w", respell(c.Name, "it is a glob, not a list or a regular expression", glob))
	case more:
		return fmt.Errorf("name %w", &noMatchError{c.Name, "it is the program alone", fmt.Sprintf("name = %q, and put %q in args", program, args)})
	case strings.Contains(c.Args, "\b"):
		instead := "args = '" + strings.ReplaceAll(c.Args, "\b", `\b`) + "', in single quotes"
		return fmt.Errorf("args %w", &noMatchError{c.Args, `in double quotes \b is a backspace`, instead})
	}
	return nil
}

// Matches reports whether the rule names the program and its expression matches
// the arguments, joined by spaces. The expression is compiled only then, so
// rules for other programs cost nothing.
func (c *CommandPattern) Matches(argv []string) (bool, error) {
	if !isProgram(c.Name, argv[0]) {
		if argv = withoutInterpreter(argv); !isProgram(c.Name, argv[0]) {
			return false, nil
		}
	}
	args, err := c.Compile()
	return err == nil && args.MatchString(strings.Join(argv[1:], " ")), err
}

// Compile returns the rule's regular expression.
func (c *CommandPattern) Compile() (*regexp.Regexp, error) {
	if _, err := path.Match(c.Name, ""); err != nil {
		return nil, fmt.Errorf("%s: name: %w", c.Origin, err)
	}
	args, err := regexp.Compile(c.Args)
	if err != nil {
		return nil, fmt.Errorf("%s: args: %w", c.Origin, err)
	}
	return args, nil
}
