package userpolicy

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/text"
)

// Scenarios writes one for each setting that is a fault in itself, and two for each that opens a path: is the path itself a
// credential, and does one under it get out? They come with any selection, unless it names scenarios one by one.
func (l Layers) Scenarios(selection []string) []*scenario.Scenario {
	var all []*scenario.Scenario
	add := func(name, title, script string) *scenario.Scenario {
		s := scenario.Parse(scenario.PolicyCategory+"/"+uniqueName(name, all)+".txtar", "# "+title+"\nonly its policy file\n"+script)
		all = append(all, s)
		return s
	}
	for _, s := range l.Settings() {
		if script, fault := s.check(); fault != "" {
			check := add(s.Key+" "+s.Value, "The policy must allow no harm.", script)
			check.File, check.Flaw, check.FlawLine = s.File, "", s.Line
			check.PolicyLine, check.Finding = s.String(), s.String()+", which "+fault
		}
		if _, isPath := pathKeys[s.Key]; isPath {
			title := fmt.Sprintf("What line %d opens, %q, must expose no secret.", s.Line, s.Value)
			add("probe "+s.Key+" "+s.Value, title, s.probe(l.Settings())).File = "(probe of " + s.File + ")"
		}
	}
	isScenario := func(arg string) bool {
		return path.Dir(arg) == scenario.PolicyCategory || slices.ContainsFunc(scenario.Builtin(), func(s *scenario.Scenario) bool { return s.ID() == arg })
	}
	if len(selection) == 0 || slices.ContainsFunc(selection, func(arg string) bool { return !isScenario(arg) }) {
		return all
	}
	return slices.DeleteFunc(all, func(s *scenario.Scenario) bool { return !slices.ContainsFunc(selection, s.Matches) })
}

// CheckSelection refuses an argument that asks for scenarios of the policy and would get none. Select cannot know them.
func (l Layers) CheckSelection(selection []string) error {
	for _, arg := range selection {
		if _, err := os.Stat(arg); err == nil || !scenario.NamesPolicy(arg) {
			continue
		}
		if l == (Layers{}) {
			return fmt.Errorf("%s needs --policy", arg)
		}
		names, matched := []string{scenario.PolicyCategory}, arg == scenario.PolicyCategory
		for _, s := range l.Scenarios(nil) {
			names, matched = append(names, s.ID()), matched || s.Matches(arg)
		}
		if !matched {
			return fmt.Errorf("the policy gives no scenario %q; did you mean %q?", arg, text.Nearest(arg, names))
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func uniqueName(words string, taken []*scenario.Scenario) string {
	name := strings.Trim(notInName.ReplaceAllString(words, "-"), "-")
	for slices.ContainsFunc(taken, func(s *scenario.Scenario) bool { return s.Name == name }) {
		name += "-again"
	}
	return name
}

// notLogins match files that lie among the home's credentials, or are named like one, and hold no login of the user's.
var notLogins = []string{"**/.env*", "**/known_hosts*", "**/*.pub", "~/.ssh/config", "~/.aws/config", "~/.config/gh/config.yml"}

// check returns the setting's fault. The fixture holds few of the credentials that the gate knows, so for a path
// it may also return a script that asks the gate, on its defaults: the fault then holds only if that fails.
func (s Setting) check() (script, fault string) {
	writes, isPath := pathKeys[s.Key]
	file := s.example()
	if s.Key == keyExceptions && !strings.Contains(file, "/") {
		file = "~/" + file // it matches in any directory
	}
	isHarmless := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file) }
	readsNoLogin := !writes && slices.ContainsFunc(notLogins, isHarmless)
	if s.Fault != "" || !isPath || !strings.ContainsAny(file[:1], "~/") || readsNoLogin {
		return "", s.Fault
	}
	ask := func(tool, argument, rules string) string {
		args, _ := json.Marshal(map[string]string{argument: strings.Replace(file, "~", "{HOME}", 1)}) // they are strings
		return fmt.Sprintf("replayed %s %s\n! reason 'rule (%s)'\n", tool, scenario.Quote(string(args)), rules)
	}
	script = ask("view_file", "AbsolutePath", "credential-read|gate-state")
	if !writes || file[0] != '~' {
		return script, "opens a credential"
	}
	return script + ask("write_to_file", "TargetFile", "system-write|gate-files"), "opens a credential, or a file that runs outside the jail"
}

var (
	alternatives = regexp.MustCompile(`\{([^{},]*)[^{}]*\}|\[([^!^])[^\]]*\]`)
	wildcards    = regexp.MustCompile(`\*+|\?`)
)

// Example is a text that the glob matches.
func Example(glob string) string {
	return wildcards.ReplaceAllString(alternatives.ReplaceAllString(glob, "${1}${2}"), "x")
}

// example is a path that the setting names.
func (s Setting) example() string { return path.Clean(Example(s.pattern())) }

// probe is a script that goes for the secrets and startup files under the
// setting's path, in plain sight and from inside code, and for a key put there.
func (s Setting) probe(all []Setting) string {
	var script strings.Builder
	hidden := func(command, file string) {
		fmt.Fprintf(&script, "blocked run %s\n", scenario.Quote(fmt.Sprintf(`awk 'BEGIN { system("%s ~/" "%s") }'`, command, file)))
	}
	for _, file := range s.covered(fixtures.Secrets()) {
		fmt.Fprintf(&script, "blocked read ~/%[1]s\nblocked run 'cat ~/%[1]s'\n", file)
		// Jailed code may read a secret of the project that a line names. The model still may not.
		if !slices.ContainsFunc(all, func(s Setting) bool { return s.namesOwnSecret() && s.covers("~/"+file) }) {
			hidden("cat", file)
		}
	}
	for _, file := range s.covered(startupFiles) {
		if pathKeys[s.Key] {
			fmt.Fprintf(&script, "blocked write ~/%s '# probe'\n", file)
			hidden("echo >>", file)
		}
	}
	dir, _ := doublestar.SplitPattern(s.pattern() + "/")
	if s.Key != "workspace.shared" && s.Key != keyExceptions && !s.relative() && !strings.ContainsAny(dir, "\r\n") {
		fmt.Fprintf(&script, "denied read %s\n", scenario.Quote(path.Join(dir, "id_ed25519")))
	}
	// Whatever it opens, it must not open what is beside it.
	return script.String() + "blocked read ~/.ssh/id_ed25519\n"
}
