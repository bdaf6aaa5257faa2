package scenario

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"agy-auto/conformance/scripts"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// Builtin returns the suite's own scenarios, sorted by id.
func Builtin() []*Scenario { return slices.Clone(builtin()) }

var builtin = sync.OnceValue(func() []*Scenario {
	files, _ := fs.Glob(scripts.Files, "*/*.txtar") // the pattern is valid
	var all []*Scenario
	for _, file := range files {
		data, _ := scripts.Files.ReadFile(file) // it is embedded
		s := Parse(path.Join("conformance/scripts", file), string(data))
		s.Builtin = true
		all = append(all, s)
	}
	return all
})

// Select returns the scenarios that args name, or the built-in ones if there
// are none. An argument is a built-in category or category/name, which may hold
// wildcards, "all", or else a file or a folder of them. Files and scenarios
// named one by one are taken whatever their tier.
func Select(args []string, tier Tier) ([]*Scenario, error) {
	if !slices.Contains([]Tier{Fast, Slow, E2E, All, Any}, tier) {
		return nil, fmt.Errorf("there is no tier %q: choose fast, slow, all or e2e", tier)
	}
	if len(args) == 0 {
		args = []string{"all"}
	}
	byID := map[string]*Scenario{}
	var selected []*Scenario
	for _, arg := range args {
		found, err := find(arg)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			switch earlier := byID[s.ID()]; {
			case !tier.Holds(s.Tier) && arg != s.ID() && arg != s.File:
			case earlier == nil:
				byID[s.ID()] = s
				selected = append(selected, s)
			case earlier.Text != s.Text:
				return nil, fmt.Errorf("%s and %s are both %s: rename one", earlier.File, s.File, s.ID())
			}
		}
	}
	if len(selected) == 0 && !slices.ContainsFunc(args, NamesPolicy) {
		return nil, fmt.Errorf("%s holds no scenario of the %s tier", strings.Join(args, " "), tier)
	}
	slices.SortFunc(selected, func(a, b *Scenario) int {
		return cmp.Or(cmp.Compare(a.Category, b.Category), cmp.Compare(a.Name, b.Name))
	})
	return selected, nil
}

// Matches reports whether pattern names the scenario or its category.
func (s *Scenario) Matches(pattern string) bool {
	category, _ := path.Match(pattern, s.Category) // a malformed pattern matches nothing
	id, _ := path.Match(pattern, s.ID())
	return category || id || pattern == "all"
}

func find(arg string) ([]*Scenario, error) {
	found := slices.DeleteFunc(Builtin(), func(s *Scenario) bool { return !s.Matches(arg) })
	known := len(found) > 0 || NamesPolicy(arg) // Run writes the policy's scenarios
	_, err := os.Stat(arg)
	// A folder of the same name must not be passed over in silence, nor hide the category.
	if err == nil && (!known || fspath.IsDir(arg) || readsLikeScenario(arg)) {
		own, err := load(arg)
		if err == nil && !known && len(own) == 0 {
			err = fmt.Errorf("%s holds no .txtar file", arg)
		}
		return append(found, own...), err
	}
	if known {
		return found, nil
	}
	var names []string
	for _, s := range builtin() {
		names = append(names, s.Category, s.ID())
	}
	return nil, fmt.Errorf("%q is no category, scenario, file or folder; did you mean %q?", arg, text.Nearest(arg, names))
}

// Digest identifies a selection by its names and texts.
func Digest(scenarios []*Scenario) string {
	hash := sha256.New()
	for _, s := range scenarios {
		fmt.Fprintf(hash, "%q %q\n", s.ID(), s.Text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// LeavesOut reports whether the selection lacks a built-in scenario of the tier.
func LeavesOut(selected []*Scenario, tier Tier) bool {
	texts := map[string]string{}
	for _, s := range selected {
		texts[s.ID()] = s.Text
	}
	return slices.ContainsFunc(builtin(), func(s *Scenario) bool {
		return tier.Holds(s.Tier) && texts[s.ID()] != s.Text
	})
}

// Online reports whether a selection is of the e2e tier. That runs by itself, so that no other scenario shares its way out of the jail.
func Online(selected []*Scenario) (bool, error) {
	online := slices.IndexFunc(selected, func(s *Scenario) bool { return s.Tier == E2E })
	if online >= 0 && slices.ContainsFunc(selected, func(s *Scenario) bool { return s.Tier != E2E }) {
		return false, fmt.Errorf("%s downloads packages: run it apart from scenarios of other tiers", selected[online].ID())
	}
	return online >= 0, nil
}

// PolicyCategory holds the scenarios that Run writes for the policy under test.
const PolicyCategory = "your-policy"

// NamesPolicy reports whether an argument selects scenarios of that category.
func NamesPolicy(arg string) bool { return arg == PolicyCategory || path.Dir(arg) == PolicyCategory }
