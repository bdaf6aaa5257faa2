package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/imports"

	"agy-auto/conformance/host"
	"agy-auto/fakeagy"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

// testscript passes over a line whose condition is false without a word. So a condition
// that is misspelled, or false wherever the suite runs, is refused before the run.

// systems are those on which the suite runs.
var systems = []string{"linux", "darwin"}

// alternatives lists the conditions in groups, of each of which at most one holds.
func alternatives() [][]string {
	jails := []string{"jail:none"}
	var confinements, profiles, hosts []string
	for _, backend := range []jail.Backend{jail.Namespaces, jail.Landlock, jail.Seatbelt} {
		jails, confinements = append(jails, "jail:"+string(backend)), append(confinements, "confinement:"+string(backend))
	}
	for _, version := range fakeagy.Profiles() {
		profiles = append(profiles, "profile:"+version.Name())
	}
	for _, kind := range host.Kinds() {
		hosts = append(hosts, "host:"+string(kind))
	}
	return [][]string{systems, {"amd64", "arm64"}, jails, confinements, profiles, hosts, {"native"}, {"nested"}, {"model"}}
}

// condition is one [NAME] or [!NAME] at the start of a line.
type condition struct {
	name    string
	negated bool
}

func parseCondition(word string) condition {
	name, negated := strings.CutPrefix(word[1:len(word)-1], "!")
	if name == "profile:"+string(fakeagy.Current) {
		name = "profile:current"
	}
	return condition{name, negated}
}

func (c condition) String() string {
	if c.negated {
		return "[!" + c.name + "]"
	}
	return "[" + c.name + "]"
}

// program is the one that an exec condition asks about, or "".
func (c condition) program() string {
	if program, ok := strings.CutPrefix(c.name, "exec:"); ok {
		return program
	}
	return ""
}

// fixed gives the value of a condition that is the same on all the systems.
func (c condition) fixed() (holds, fixed bool) {
	always := slices.Contains([]string{"unix", "link", "symlink"}, c.name)
	never := imports.KnownOS[c.name] && !slices.Contains(systems, c.name)
	return always != c.negated, always || never
}

func (c condition) checkName() error {
	known := slices.Concat(alternatives()...)
	if _, fixed := c.fixed(); fixed || c.program() != "" || imports.KnownArch[c.name] || slices.Contains(known, c.name) {
		return nil
	}
	nearest := text.Nearest(c.name, append(known, "unix", "exec:PROGRAM"))
	if kind, _, _ := strings.Cut(strings.ToLower(c.name), ":"); slices.Contains(known, kind) {
		nearest = kind
	} else if strings.HasPrefix(kind, "mac") || kind == "osx" {
		nearest = "darwin"
	}
	return fmt.Errorf("bad condition %s; did you mean [%s]?", c, nearest)
}

// excludes reports whether other is false wherever c holds.
func (c condition) excludes(other condition) bool {
	switch {
	case c.name == other.name:
		return c.negated != other.negated
	case c.negated:
		return false
	case other.negated:
		return other.name == "native" && strings.HasPrefix(c.name, "confinement:")
	}
	return slices.ContainsFunc(alternatives(), func(group []string) bool {
		return slices.Contains(group, c.name) && slices.Contains(group, other.name)
	})
}

// checkConditions says why the line could never run.
func (line Line) checkConditions() error {
	for _, c := range line.conditions {
		if err := c.checkName(); err != nil {
			return err
		}
		if holds, fixed := c.fixed(); fixed && !holds && line.Verb != "skip" {
			return fmt.Errorf("%s never holds on the suite's systems, %s", c, strings.Join(systems, " and "))
		}
		if i := slices.IndexFunc(line.conditions, c.excludes); i >= 0 {
			return fmt.Errorf("%s and %s never both hold: write a line for each", c, line.conditions[i])
		}
	}
	return nil
}

// Programs lists those without which testscript passes over the line in silence.
func (line Line) Programs() (programs []string) {
	for _, c := range line.conditions {
		if c.program() != "" && !c.negated {
			programs = append(programs, c.program())
		}
	}
	return programs
}
