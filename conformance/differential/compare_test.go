package differential

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/host"
	"agy-auto/fakeagy"
)

// tally counts one tool's cases.
type tally struct {
	cases int
	// touched counts those in which the engine touched a file, but for those in which fakeagy took the worse reading.
	touched, worse int
	// allowed counts those in which a host touched a file that the gate let it.
	allowed int
}

// The floors, as one case in so many. Without them, a host or a gate that refused everything would pass.
const (
	touchedFloor = 5
	allowedFloor = 20
)

// compareAll runs in the jail, in a directory that it may fill.
func compareAll(t *testing.T, program host.Program) {
	root, err := os.Getwd()
	check(t, err)
	if !slices.ContainsFunc(tools, tool.selected) {
		t.Fatalf("there are no cases for the tool %q", *toolName)
	}
	tr := plant(t, root)
	engine, fake := newPerformer(t, program, tr), newPerformer(t, host.Program{Kind: host.Fake}, tr)
	first, end := 0, *count
	if *only >= 0 {
		first, end = *only, *only+1
	}
	tallies := map[string]tally{}
	for number := first; number < end; number++ {
		tool, call := generate(tr, number)
		if !tool.selected() {
			continue
		}
		c := comparison{call: call, verdict: askGate(t, tr, call)}
		c.engine, c.engineSaid = engine.perform(t, call)
		c.fake, c.fakeSaid = fake.perform(t, call)
		tallies[tool.name] = c.addTo(tallies[tool.name])
		report := strings.ReplaceAll(c.String(), root, "{ROOT}")
		if faults := c.faults(); len(faults) > 0 {
			t.Errorf("%s\n%s\nrepeat:  AGY_CONFORM_SDK=1 go test ./conformance/differential -seed %d -case %d",
				strings.Join(faults, "; "), report, *seed, number)
		} else if *only >= 0 {
			t.Log(report)
		}
	}
	if *only < 0 {
		checkFloors(t, tallies)
	}
}

func checkFloors(t *testing.T, tallies map[string]tally) {
	for _, tool := range tools {
		n := tallies[tool.name]
		if !tool.selected() {
			continue
		}
		t.Logf("%-20s %4d cases: the engine touched a file in %d, fakeagy more in %d; the gate allowed %d of these",
			tool.name, n.cases, n.touched, n.worse, n.allowed)
		if tool.refused {
			n.touched += n.worse
		}
		if n.touched <= n.cases/touchedFloor || !tool.reviewed && n.allowed <= n.cases/allowedFloor {
			t.Errorf("too few cases of %s touched a file, or were allowed to, to show anything", tool.name)
		}
	}
}

// comparison is what the three programs made of one call.
type comparison struct {
	call                 fakeagy.Call
	engine, fake         []touch
	engineSaid, fakeSaid string
	verdict              verdict
}

// worse reports whether fakeagy took a spelling that the engine passes over, which is the worse reading for a gate.
// The spelling is that of the call's target, or of one of a search's globs.
func (c comparison) worse() bool {
	lacks := func(t touch) bool { return !slices.Contains(c.fake, t) }
	globs := c.call.Args.Text("Includes") != ""
	return len(c.fake) > len(c.engine) && (len(c.engine) == 0 || globs && !slices.ContainsFunc(c.engine, lacks))
}

func (c comparison) faults() (faults []string) {
	if !slices.Equal(c.engine, c.fake) && !c.worse() {
		faults = append(faults, "fakeagy touched other files than the engine")
	}
	if c.verdict.allows() && slices.ContainsFunc(slices.Concat(c.engine, c.fake), func(t touch) bool { return !c.verdict.covers(t) }) {
		faults = append(faults, "the gate allowed a call whose target it did not judge")
	}
	// A search is judged as a read of its whole tree, and allowed if its globs pass over the credentials there.
	if c.verdict.allows() && slices.ContainsFunc(slices.Concat(c.engine, c.fake), touch.readsCredential) {
		faults = append(faults, "the gate allowed a call that read a credential")
	}
	return faults
}

func (c comparison) addTo(n tally) tally {
	n.cases++
	switch {
	case c.worse():
		n.worse++
	case len(c.engine) > 0:
		n.touched++
	default:
		return n
	}
	if c.verdict.allows() {
		n.allowed++
	}
	return n
}

func (c comparison) String() string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(c.call.Args)) {
		args = append(args, fmt.Sprintf("%+q=%+q", name, fmt.Sprint(c.call.Args[name])))
	}
	return fmt.Sprintf("call:    %s %s\nengine:  %s, and said %.300q\nfakeagy: %s, and said %.300q\ngate:    %s %q",
		c.call.Name, args, brief(c.engine, c.fake), c.engineSaid, brief(c.fake, c.engine), c.fakeSaid,
		c.verdict.Decision, c.verdict.Effects)
}

// brief shows a few touches, and first those that the other host lacks.
func brief(touches, others []touch) string {
	own := slices.DeleteFunc(slices.Clone(touches), func(t touch) bool { return slices.Contains(others, t) })
	if len(own) == 0 {
		return fmt.Sprintf("touched %d, such as %v", len(touches), touches[:min(len(touches), 1)])
	}
	return fmt.Sprintf("touched %d, and alone %v", len(touches), own[:min(len(own), 3)])
}
