package launch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const skipPermissions = "dangerously-skip-permissions"

var (
	printFlags  = []string{"p", "print", "prompt"}
	promptFlags = []string{"p", "print", "prompt", "i", "prompt-interactive"}
	// valueFlags are the other flags whose values matter here. agy's help does not say which flags take one.
	valueFlags = []string{"add-dir", "agent", "conversation", "input-format", "json-schema", "mode", "model", "output-format", "settings"}
)

// arg is a flag, with its value if it has one, or else a plain word in value.
type arg struct {
	flag, value string
	// joined is set for --flag=value, separate for --flag value.
	joined, separate bool
}

// commandLine is agy's arguments, and the flags that this agy lists.
type commandLine struct {
	args   []arg
	listed map[string]bool
}

// parseCommandLine reads arguments as agy does, with one dash or two. A flag that
// this agy lacks is an error, unless leaving it out can only make the run stricter.
func parseCommandLine(words []string, listed map[string]bool, warn func(string)) (*commandLine, error) {
	line := &commandLine{listed: listed}
	for i := 0; i < len(words); i++ {
		var a arg
		a.flag, a.value, a.joined = strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		switch {
		case !strings.HasPrefix(words[i], "-") || a.flag == "":
			a = arg{value: words[i]}
		case !listed[a.flag] && a.flag == skipPermissions:
			warn("this agy does not list --" + skipPermissions + ", so it was left out")
			continue
		case !listed[a.flag]:
			return nil, fmt.Errorf("`agy --help` does not list %s", strings.SplitN(words[i], "=", 2)[0])
		case !a.joined && (slices.Contains(promptFlags, a.flag) || slices.Contains(valueFlags, a.flag)):
			if i++; i == len(words) {
				return nil, fmt.Errorf("%s needs a value", words[i-1])
			}
			a.value, a.separate = words[i], true
		}
		line.args = append(line.args, a)
	}
	if line.has("sandbox") && line.has(printFlags...) {
		warn("--sandbox guarantees nothing in print mode; the gate and its jail are what hold")
	}
	return line, nil
}

func (c *commandLine) only(flags ...string) *commandLine {
	return &commandLine{args: slices.DeleteFunc(slices.Clone(c.args), func(a arg) bool { return !slices.Contains(flags, a.flag) })}
}

// has reports whether any of the flags is given, other than as --flag=false.
func (c *commandLine) has(flags ...string) bool {
	return slices.ContainsFunc(c.only(flags...).args, func(a arg) bool {
		on, err := strconv.ParseBool(a.value)
		return !a.joined || err != nil || on
	})
}

// value returns a flag's last value.
func (c *commandLine) value(flag string) string {
	if args := c.only(flag).args; len(args) > 0 {
		return args[len(args)-1].value
	}
	return ""
}

// add gives a flag of our own, if this agy lists it. It goes first, since agy
// reads no flags after a plain word.
func (c *commandLine) add(flag, value string) bool {
	if c.listed[flag] {
		c.args = slices.Insert(c.args, 0, arg{flag: flag, value: value, separate: true})
	}
	return c.listed[flag]
}

func (c *commandLine) remove(flag string) {
	c.args = slices.DeleteFunc(c.args, func(a arg) bool { return a.flag == flag })
}

func (c *commandLine) words() []string {
	var words []string
	for _, a := range c.args {
		flag := "--" + a.flag
		if len(a.flag) == 1 {
			flag = flag[1:]
		}
		switch {
		case a.flag == "":
			words = append(words, a.value)
		case a.joined:
			words = append(words, flag+"="+a.value)
		case a.separate:
			words = append(words, flag, a.value)
		default:
			words = append(words, flag)
		}
	}
	return words
}
