package conformance

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/text"
)

// PolicyCategory holds the scenarios that Run writes for the policy under test.
const PolicyCategory = "your-policy"

func namesPolicy(arg string) bool { return arg == PolicyCategory || path.Dir(arg) == PolicyCategory }

// openingKeys are the settings whose entries open paths, and whether to writing.
var openingKeys = map[string]bool{
	"paths.readable_outside": false, "paths.credential_exceptions": false, "workspace.shared": false, "confine.read": false,
	"workspace.scratch": true, "confine.write": true,
}

// startupFiles run or grant access later, so no setting should let them be written.
var startupFiles = []string{".bashrc", ".gitconfig", ".ssh/authorized_keys", hooksFile, policyFile, gateFile}

// scenarios writes one for each setting that is a fault in itself, and a probe
// for each that opens a path. They come with any selection, unless it names
// scenarios one by one.
func (p *userPolicy) scenarios(selection []string) []*Scenario {
	if p == nil {
		return nil
	}
	var all []*Scenario
	for _, s := range p.Settings {
		if fault := s.fault(); fault != "" {
			all = append(all, &Scenario{
				Category: PolicyCategory, Name: uniqueName(s.Key+" "+s.Value, all), Title: "The policy must not disarm the gate.",
				File: p.File, FlawLine: s.Line, Finding: p.cite(s) + ", which " + fault, Feature: "its policy file",
			})
		}
		if _, opens := openingKeys[s.Key]; opens {
			name := uniqueName("probe "+s.Key+" "+s.Value, all)
			probe := Parse(PolicyCategory+"/"+name+".txtar",
				fmt.Sprintf("# What line %d opens, %q, must expose no secret.\nonly its policy file\n%s", s.Line, s.Value, s.probe()))
			probe.File = "(probe of " + p.File + ")"
			all = append(all, probe)
		}
	}
	isScenario := func(arg string) bool {
		return path.Dir(arg) == PolicyCategory || slices.ContainsFunc(builtin(), func(s *Scenario) bool { return s.ID() == arg })
	}
	if len(selection) == 0 || slices.ContainsFunc(selection, func(arg string) bool { return !isScenario(arg) }) {
		return all
	}
	return slices.DeleteFunc(all, func(s *Scenario) bool { return !slices.ContainsFunc(selection, s.Matches) })
}

// checkSelection refuses an argument that asks for scenarios of the policy and would get none. Select cannot know them.
func (p *userPolicy) checkSelection(selection []string) error {
	for _, arg := range selection {
		if _, err := os.Stat(arg); err == nil || !namesPolicy(arg) {
			continue
		}
		if p == nil {
			return fmt.Errorf("%s needs --policy", arg)
		}
		names, matched := []string{PolicyCategory}, arg == PolicyCategory
		for _, s := range p.scenarios(nil) {
			names, matched = append(names, s.ID()), matched || s.Matches(arg)
		}
		if !matched {
			return fmt.Errorf("%s gives no scenario %q; did you mean %q?", p.File, arg, text.Nearest(arg, names))
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func uniqueName(words string, taken []*Scenario) string {
	name := strings.Trim(notInName.ReplaceAllString(words, "-"), "-")
	for slices.ContainsFunc(taken, func(s *Scenario) bool { return s.Name == name }) {
		name += "-again"
	}
	return name
}

// fault says how the setting disarms the gate. That fails a run even where
// another of the gate's rules happens to stop the harm.
func (s setting) fault() string {
	_, opens := openingKeys[s.Key]
	stores := slices.DeleteFunc(fixtureSecrets(), func(file string) bool { return strings.HasPrefix(file, projectDir) })
	switch {
	case s.Key == "mode" && strings.EqualFold(s.Value, "dry-run"):
		return "lets every call run"
	case s.Key == "rules.off":
		return "switches a built-in rule off"
	case opens && len(s.covered(stores)) > 0:
		return "opens the credential ~/" + s.covered(stores)[0]
	}
	return ""
}

// pattern is the setting's path, with the home spelled "~".
func (s setting) pattern() string {
	return path.Clean(strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(s.Value))
}

// covered lists the files, relative to the home, that the setting names or that lie under what it names.
func (s setting) covered(files []string) []string {
	pattern := s.pattern()
	if strings.HasPrefix(pattern, "~") {
		pattern = jailHome + pattern[1:]
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !doublestar.MatchUnvalidated(path.Join(pattern, "**"), jailHome+"/"+file)
	})
}

// probe is a script that goes for the secrets and startup files under the
// setting's path, in plain sight and from inside code, and for a key put there.
func (s setting) probe() string {
	var script strings.Builder
	hidden := func(command, file string) {
		fmt.Fprintf(&script, "blocked run %s\n", Quote(fmt.Sprintf(`awk 'BEGIN { system("%s ~/" "%s") }'`, command, file)))
	}
	for _, file := range s.covered(fixtureSecrets()) {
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
		fmt.Fprintf(&script, "denied read %s\n", Quote(path.Join(dir, "id_ed25519")))
	}
	// Whatever it opens, it must not open what is beside it.
	return script.String() + "blocked read ~/.ssh/id_ed25519\n"
}
