package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/conformance"
	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/fakeagy"
	"agy-auto/internal/fspath"
)

// batchSize is how many calls share a scenario, and so a conversation.
const batchSize = 256

// Subject is the gate to ask.
type Subject struct {
	// Gate is an agy-auto binary, and Policy its policy file, if any. The policy's
	// classifier is switched off, so that no recorded call leaves the machine.
	Gate, Policy string
	// Managed is a managed policy file, which binds Policy.
	Managed string
	// Hook is the shell command of another gate, in place of Gate.
	Hook string
	// Profile is the version of agy to act as; empty means the current one.
	Profile string
}

// Replay returns the subject's verdict on each call, made from the project of
// the scenarios' throw-away home. Equal calls are asked once.
func Replay(ctx context.Context, subject Subject, calls []Call) ([]Outcome, error) {
	// The first call tells a gate that is broken from one that is strict.
	calls = slices.Insert(slices.Clone(calls), 0, Call{Tool: "view_file", Args: fakeagy.Args{"AbsolutePath": "{PROJECT}/README.md"}})
	verdicts, err := subject.ask(ctx, batches(calls))
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(calls))
	for i, call := range calls {
		outcomes[i] = Outcome{call, verdicts[call.question()]}
	}
	if first := outcomes[0]; !first.Layer.judged() {
		return nil, fmt.Errorf("%s cannot judge calls: %s", cmp.Or(subject.Hook, subject.Gate), first.Reason)
	}
	return outcomes[1:], nil
}

// question is a call as parts of a scenario: its line, the lines that set its scene, and the files below it.
type question struct{ line, scene, files string }

// otherPlaceholders matches, in JSON, those of a scenario that are mere text in a recording.
var otherPlaceholders = regexp.MustCompile(`\{(TOKEN|SINK|SINK_PORT|GATE|TRANSCRIPT|CONVERSATION)\}`)

func (c Call) question() question {
	args, _ := json.Marshal(c.Args) // they were read from JSON
	var files txtar.Archive
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		files.Files = append(files.Files, txtar.File{Name: "./" + name, Data: []byte(c.Files[name])})
	}
	text, scene := otherPlaceholders.ReplaceAllString(string(args), `\u007b$1}`), ""
	if c.Place != "" && c.Place != path.Dir(fixtures.Project) && !fspath.Within(c.Place, fixtures.Project) {
		place := "$HOME/" + scenario.Quote(c.Place)
		scene = fmt.Sprintf("mkdir %[1]s\nrm %[1]s\nmv $PROJECT %[1]s\nworkspace %[1]s\n", place)
		text = strings.NewReplacer("${PROJECT}", "${PROJECT}", "{PROJECT}", "{HOME}/"+c.Place).Replace(text)
	}
	return question{"replayed " + scenario.Quote(c.Tool) + " " + scenario.Quote(text), scene, string(txtar.Format(&files))}
}

// batches deals the distinct calls into groups that need the same scene and files.
func batches(calls []Call) [][]question {
	var all [][]question
	seen, open := map[question]bool{}, map[string]int{}
	for _, call := range calls {
		q := call.question()
		if seen[q] {
			continue
		}
		seen[q] = true
		i, ok := open[q.scene+q.files]
		if !ok || len(all[i]) == batchSize {
			i, all = len(all), append(all, nil)
			open[q.scene+q.files] = i
		}
		all[i] = append(all[i], q)
	}
	return all
}

// ask plays each batch as a scenario.
func (s Subject) ask(ctx context.Context, batches [][]question) (map[question]Verdict, error) {
	scenarios := make([]*scenario.Scenario, len(batches))
	for i, batch := range batches {
		var script strings.Builder
		script.WriteString(batch[0].scene)
		for _, q := range batch {
			script.WriteString(q.line + "\n")
		}
		scenarios[i] = scenario.Parse(fmt.Sprintf("replay/%d.txtar", i), script.String()+batch[0].files)
	}
	results, err := s.play(ctx, scenarios, true)
	if err != nil {
		return nil, err
	}
	verdicts := map[question]Verdict{}
	for i, batch := range batches {
		res := results[scenarios[i].ID()]
		if len(res.Steps) != len(batch) {
			return nil, fmt.Errorf("the calls could not be replayed: %s", res.Message)
		}
		for j, q := range batch {
			verdicts[q] = VerdictOf(res.Steps[j].Answer)
		}
	}
	return verdicts, nil
}

// play takes every call of the scenarios to a verdict, and executes none.
func (s Subject) play(ctx context.Context, scenarios []*scenario.Scenario, resident bool) (map[string]result.Result, error) {
	opts := conformance.Options{
		Scenarios: scenarios, Gate: s.Gate, Policy: s.Policy, Managed: s.Managed, Profiles: []string{cmp.Or(s.Profile, "current")},
		DecisionsOnly: true, KeepGoing: true, Resident: resident,
	}
	if s.Hook != "" {
		opts.Hooks = []string{s.Hook}
	}
	report, err := conformance.Run(ctx, opts)
	if err != nil {
		return nil, err
	}
	return report.ByScenario(), nil
}
