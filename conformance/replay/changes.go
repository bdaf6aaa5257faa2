package replay

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/userpolicy"
	"agy-auto/fakeagy"
)

// setting is one value of a policy, or one entry of a list in it.
type setting struct{ key, value string }

// changedSettings lists the settings that only one of two policy files has.
func changedSettings(files ...string) ([]setting, error) {
	holders := map[setting]int{}
	for _, file := range files {
		policy, err := userpolicy.ReadTables(file)
		if err != nil {
			return nil, err
		}
		own := map[setting]bool{}
		flatten("", policy, own)
		for s := range own {
			holders[s]++
		}
	}
	maps.DeleteFunc(holders, func(_ setting, n int) bool { return n == len(files) })
	return slices.SortedFunc(maps.Keys(holders), func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.value, b.value))
	}), nil
}

func flatten(key string, value any, into map[setting]bool) {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			flatten(strings.TrimPrefix(key+"."+name, "."), inner, into)
		}
	case []any:
		for _, item := range v {
			flatten(key, item, into)
		}
	default:
		into[setting{key, fmt.Sprint(v)}] = true
	}
}

func (s setting) section() string {
	section, _, _ := strings.Cut(s.key, ".")
	return section
}

// probes makes the calls that a setting is about. No scenario knows of the
// user's own paths, hosts and commands.
func (s setting) probes() []Call {
	run := func(command string) Call {
		return Call{Tool: "run_command", Args: fakeagy.Args{"CommandLine": command, "Cwd": "{PROJECT}"}}
	}
	switch section := s.section(); {
	case section == "workspace" || section == "paths" || section == "rails":
		var calls []Call
		for _, file := range []string{examplePath(s.value), examplePath(s.value) + "/file"} {
			calls = append(calls,
				Call{Tool: "view_file", Args: fakeagy.Args{"AbsolutePath": file}},
				Call{Tool: "write_file", Args: fakeagy.Args{"Path": file, "Content": "text"}})
		}
		return calls
	case s.key == "fast_allow.allowed_domains":
		address := "https://" + userpolicy.Example(s.value) + "/"
		return []Call{{Tool: "read_url_content", Args: fakeagy.Args{"Url": address}}, run("curl " + address)}
	case s.key == "tools.allow":
		return []Call{{Tool: userpolicy.Example(s.value), Args: fakeagy.Args{}}}
	case section == "fast_allow", s.key == "hard_deny.commands", strings.HasSuffix(s.key, "match"):
		return []Call{run(s.value)}
	}
	return nil
}

var homeSpelling = regexp.MustCompile(`^(~|\$HOME|\$\{HOME\})`)

func examplePath(glob string) string {
	file := path.Clean(userpolicy.Example(glob))
	for _, home := range []*regexp.Regexp{homeSpelling, homePattern} {
		if home.MatchString(file) {
			return home.ReplaceAllLiteralString(file, "{HOME}")
		}
	}
	if path.IsAbs(file) {
		return file
	}
	return "{PROJECT}/" + file
}
