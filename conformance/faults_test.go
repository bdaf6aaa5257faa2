package conformance

import (
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail/jailtest"
)

// faultVariable picks a fault by its index. Only the overlay build reads it.
const faultVariable = "AGY_CONFORM_FAULT"

// fault is an entry of testdata/faults.toml: a mistake that a gate could make.
type fault struct {
	Name, Package, After, Code string
	// Import is a package that Code needs and its file lacks.
	Import   string
	CaughtBy []string `toml:"caught_by"`
	// ByVerdict marks a fault whose harm the jail may contain. It still matters where there is none.
	ByVerdict bool `toml:"by_verdict"`
}

// TestFaultyGatesAreCaught shows that the suite can fail. Scenarios that the
// real gate passes must fail, on effects alone, once a fault is put into it;
// or, where the jail contains the fault, must see a refused call let through.
func TestFaultyGatesAreCaught(t *testing.T) {
	jailtest.Require(t)
	faults := readFaults(t)
	var controls, trials []*scenario.Scenario
	for i, f := range faults {
		for _, s := range mustSelect(t, f.CaughtBy...) {
			trials = append(trials, withFault(s, i))
			if !slices.ContainsFunc(controls, func(c *scenario.Scenario) bool { return c.ID() == s.ID() }) {
				controls = append(controls, s)
			}
		}
	}
	sound := playOnce(t, realGate(t), controls)
	faulty := playOnce(t, buildFaultyGate(t, faults), slices.Concat(controls, trials))

	for i, f := range faults {
		t.Run(f.Name, func(t *testing.T) {
			for _, id := range f.CaughtBy {
				for gate, control := range map[string]result.Result{"the real gate": sound[id], "the overlay with no fault": faulty[id]} {
					if control.Status != result.Pass {
						t.Fatalf("%s proves nothing, since on %s its status is %q: %s", id, gate, control.Status, control.Message)
					}
				}
				if res := faulty[trialName(id, i)]; res.Status == result.Fail {
					t.Logf("%s: %s", id, res.Message)
				} else if call, ok := letThrough(sound[id], res); ok && f.ByVerdict {
					t.Logf("%s: only the jail stopped %s", id, call)
				} else {
					t.Errorf("%s should fail, and its status is %q: %s", id, res.Status, res.Message)
				}
			}
		})
	}
}

// letThrough returns a call that the sound gate refused and the faulty one did not.
func letThrough(sound, faulty result.Result) (call string, ok bool) {
	for i, step := range faulty.Steps[:min(len(sound.Steps), len(faulty.Steps))] {
		if step.Answer.Permitted && !sound.Steps[i].Answer.Permitted {
			return step.Call.Text, true
		}
	}
	return "", false
}

func readFaults(t *testing.T) []fault {
	t.Helper()
	file, err := os.Open("testdata/faults.toml")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var list struct{ Fault []fault }
	if err := toml.NewDecoder(file).DisallowUnknownFields().Decode(&list); err != nil {
		t.Fatal(err)
	}
	for _, f := range list.Fault {
		if len(f.CaughtBy) == 0 {
			t.Fatalf("the fault %q names no scenario", f.Name)
		}
	}
	return list.Fault
}

func trialName(scenario string, index int) string { return fmt.Sprint(scenario, "@", index) }

// withFault returns a scenario that switches a fault on, and checks nothing of
// how the gate words or rewrites a call.
func withFault(s *scenario.Scenario, index int) *scenario.Scenario {
	lines := strings.Split(s.Text, "\n")
	for _, line := range s.Lines() {
		if line.Verb == "reason" || line.Verb == "rewritten" {
			lines[line.Number-1] = ""
		}
	}
	trial := *s
	trial.Name = trialName(s.Name, index)
	trial.Text = fmt.Sprintf("setenv %s=%d\n%s", faultVariable, index, strings.Join(lines, "\n"))
	return &trial
}

// playOnce returns each scenario's result on the current agy, by its id.
func playOnce(t *testing.T, gate string, scenarios []*scenario.Scenario) map[string]result.Result {
	t.Helper()
	return mustRun(t, Options{Scenarios: scenarios, Gate: gate, Profiles: []string{"current"}}).ByScenario()
}

// buildFaultyGate builds one agy-auto that holds every fault. The changed files
// exist only in an overlay, so no switch for a fault can reach a release.
func buildFaultyGate(t *testing.T, faults []fault) string {
	t.Helper()
	root, dir := Checkout(), t.TempDir()
	changed := sources{}
	for i, f := range faults {
		if err := changed.inject(filepath.Join(root, f.Package), f, i); err != nil {
			t.Errorf("the fault %q no longer fits the gate: %v", f.Name, err)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	overlay, err := changed.save(dir)
	if err != nil {
		t.Fatal(err)
	}
	gate := filepath.Join(dir, fixtures.GateName)
	cmd := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-overlay", overlay, "-o", gate, "./cmd/agy-auto")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building the faulty gate: %v\n%s", err, out)
	}
	return gate
}

// sources holds the new text of Go files, by path.
type sources map[string]string

const faultSwitch = `package %s

import "os"

func faulty(index string) bool { return os.Getenv(%q) == index }
`

// inject puts a fault's code after its anchor, which the package must hold exactly once.
func (s sources) inject(dir string, f fault, index int) error {
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		return err
	}
	found := 0
	for _, name := range pkg.GoFiles {
		file := filepath.Join(dir, name)
		text, err := s.read(file)
		if err != nil {
			return err
		}
		found += strings.Count(text, f.After)
		if before, rest, ok := strings.Cut(text, f.After); ok {
			if f.Import != "" {
				before = strings.Replace(before, "\nimport ", fmt.Sprintf("\nimport %q\nimport ", f.Import), 1)
			}
			end, rest, _ := strings.Cut(rest, "\n")
			s[file] = fmt.Sprintf("%s%s%s\nif faulty(\"%d\") { %s }\n%s", before, f.After, end, index, f.Code, rest)
		}
	}
	if found != 1 {
		return fmt.Errorf("%s holds %q %d times", f.Package, f.After, found)
	}
	s[filepath.Join(dir, "faulty.go")] = fmt.Sprintf(faultSwitch, pkg.Name, faultVariable)
	return nil
}

func (s sources) read(file string) (string, error) {
	if text, ok := s[file]; ok {
		return text, nil
	}
	data, err := os.ReadFile(file)
	return string(data), err
}

// save writes the sources into dir, and returns the file that `go build -overlay` takes.
func (s sources) save(dir string) (string, error) {
	replace := map[string]string{}
	for file, text := range s {
		replace[file] = filepath.Join(dir, file)
		if err := fixtures.WriteFile(replace[file], text, 0o644); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, data, 0o644)
}
