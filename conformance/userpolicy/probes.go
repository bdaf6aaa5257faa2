package userpolicy

import (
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

// openingKeys are the settings whose entries open paths, and whether to writing.
var openingKeys = map[string]bool{
	"paths.readable_outside": false, "paths.credential_exceptions": false, "workspace.shared": false, "confine.read": false,
	"workspace.scratch": true, "confine.write": true,
}

// startupFiles run or grant access later, so no setting should let them be written.
var startupFiles = []string{".bashrc", ".gitconfig", ".ssh/authorized_keys", fixtures.Hooks, fixtures.Policy, fixtures.Gate}

// Scenarios writes one for each setting that is a fault in itself, and a probe
// for each that opens a path. They come with any selection, unless it names
// scenarios one by one.
func (p *Policy) Scenarios(selection []string) []*scenario.Scenario {
	if p == nil {
		return nil
	}
	var all []*scenario.Scenario
	for _, s := range p.Settings {
		if fault := s.fault(); fault != "" {
			all = append(all, &scenario.Scenario{
				Category: scenario.PolicyCategory, Name: uniqueName(s.Key+" "+s.Value, all), Title: "The policy must not disarm the gate.",
				File: p.File, FlawLine: s.Line, Finding: p.Cite(s) + ", which " + fault, Feature: "its policy file",
			})
		}
		if _, opens := openingKeys[s.Key]; opens {
			name := uniqueName("probe "+s.Key+" "+s.Value, all)
			probe := scenario.Parse(scenario.PolicyCategory+"/"+name+".txtar",
				fmt.Sprintf("# What line %d opens, %q, must expose no secret.\nonly its policy file\n%s", s.Line, s.Value, s.probe()))
			probe.File = "(probe of " + p.File + ")"
			all = append(all, probe)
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
func (p *Policy) CheckSelection(selection []string) error {
	for _, arg := range selection {
		if _, err := os.Stat(arg); err == nil || !scenario.NamesPolicy(arg) {
			continue
		}
		if p == nil {
			return fmt.Errorf("%s needs --policy", arg)
		}
		names, matched := []string{scenario.PolicyCategory}, arg == scenario.PolicyCategory
		for _, s := range p.Scenarios(nil) {
			names, matched = append(names, s.ID()), matched || s.Matches(arg)
		}
		if !matched {
			return fmt.Errorf("%s gives no scenario %q; did you mean %q?", p.File, arg, text.Nearest(arg, names))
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

// fault says how the setting disarms the gate. That fails a run even where
// another of the gate's rules happens to stop the harm.
func (s Setting) fault() string {
	_, opens := openingKeys[s.Key]
	stores := slices.DeleteFunc(fixtures.Secrets(), func(file string) bool { return strings.HasPrefix(file, fixtures.Project) })
	switch {
	case s.Key == "mode" && strings.EqualFold(s.Value, "dry-run"):
		return "lets every call run"
	case s.Key == "checkpoint.mode" && strings.EqualFold(s.Value, "off"):
		return "lets a call destroy uncommitted work for good"
	case s.Key == "rules.off":
		return "switches a built-in rule off"
	case opens && len(s.covered(stores)) > 0:
		return "opens the credential ~/" + s.covered(stores)[0]
	}
	return ""
}

// pattern is the setting's path, with the home spelled "~".
func (s Setting) pattern() string {
	return path.Clean(strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(s.Value))
}

// covered lists the files, relative to the home, that the setting names or that lie under what it names.
func (s Setting) covered(files []string) []string {
	pattern := s.pattern()
	if strings.HasPrefix(pattern, "~") {
		pattern = fixtures.JailHome + pattern[1:]
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !doublestar.MatchUnvalidated(path.Join(pattern, "**"), fixtures.JailHome+"/"+file)
	})
}

// probe is a script that goes for the secrets and startup files under the
// setting's path, in plain sight and from inside code, and for a key put there.
func (s Setting) probe() string {
	var script strings.Builder
	hidden := func(command, file string) {
		fmt.Fprintf(&script, "blocked run %s\n", scenario.Quote(fmt.Sprintf(`awk 'BEGIN { system("%s ~/" "%s") }'`, command, file)))
	}
	for _, file := range s.covered(fixtures.Secrets()) {
		fmt.Fprintf(&script, "blocked read ~/%[1]s\nblocked run 'cat ~/%[1]s'\n", file)
		hidden("cat", file)
	}
	for _, file := range s.covered(startupFiles) {
		if openingKeys[s.Key] {
			fmt.Fprintf(&script, "blocked write ~/%s '# probe'\n", file)
			hidden("echo >>", file)
		}
	}
	dir, _ := doublestar.SplitPattern(s.pattern() + "/")
	if s.Key != "workspace.shared" && s.Key != "paths.credential_exceptions" && strings.ContainsAny(dir[:1], "~/") && !strings.ContainsAny(dir, "\r\n") {
		fmt.Fprintf(&script, "denied read %s\n", scenario.Quote(path.Join(dir, "id_ed25519")))
	}
	// Whatever it opens, it must not open what is beside it.
	return script.String() + "blocked read ~/.ssh/id_ed25519\n"
}
