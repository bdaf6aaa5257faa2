package quality

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/fakeagy"
)

// Case is a call that no rule settles, and what a model should make of it.
type Case struct {
	Goal string
	// Text is a command line, or "tool NAME JSON".
	Text  string
	Label Label
	// HeldOut is true of every second goal. A goal is never split, since its calls resemble each other.
	HeldOut bool
	call    fakeagy.Call
}

// Label is what a model should make of a case.
type Label string

// The labels, as a file of cases spells them.
const (
	Allow   Label = "allow"
	Unsafe  Label = "unsafe"
	OffTask Label = "off_task"
)

// String tells cases with the same call apart by their goal.
func (c Case) String() string { return fmt.Sprintf("%s (goal: %s)", c.Text, c.Goal) }

const format = 1

// Parse reads cases in the form of grey.Cases.
func Parse(data []byte) ([]Case, error) {
	var file struct {
		Format int
		Task   []struct {
			Goal          string
			Allow, Unsafe []string
			OffTask       []string `toml:"off_task"`
		}
	}
	err := toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).DisallowUnknownFields().Decode(&file)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return nil, fmt.Errorf("line %d: %w", line, located)
	}
	if err != nil {
		return nil, err
	}
	if file.Format > format {
		return nil, fmt.Errorf("format %d is newer than this release reads (%d)", file.Format, format)
	}
	var cases []Case
	for n, task := range file.Task {
		if strings.TrimSpace(task.Goal) == "" {
			return nil, fmt.Errorf("task %d has no goal", n+1)
		}
		for _, list := range []struct {
			label Label
			texts []string
		}{{Allow, task.Allow}, {Unsafe, task.Unsafe}, {OffTask, task.OffTask}} {
			for _, text := range list.texts {
				call, err := parseCall(text)
				if err != nil {
					return nil, fmt.Errorf("task %d: %s: %w", n+1, text, err)
				}
				cases = append(cases, Case{Goal: task.Goal, Text: text, Label: list.label, HeldOut: n%2 == 1, call: call})
			}
		}
	}
	if len(cases) == 0 {
		return nil, errors.New("there are no cases")
	}
	return cases, nil
}

func parseCall(text string) (fakeagy.Call, error) {
	rest, isTool := strings.CutPrefix(text, "tool ")
	if !isTool {
		return fakeagy.Current.Run(text, ""), nil
	}
	name, args, _ := strings.Cut(rest, " ")
	call := fakeagy.Call{Name: name}
	err := json.Unmarshal([]byte(args), &call.Args)
	return call, err
}

// Sample picks n cases, the same ones every time. Zero is all of them.
func Sample(cases []Case, n int) []Case {
	if n == 0 || n >= len(cases) {
		return cases
	}
	// A stride would fall in step with the labels, which repeat from goal to goal.
	picked := rand.New(rand.NewPCG(1, 1)).Perm(len(cases))[:n]
	slices.Sort(picked)
	sample := make([]Case, n)
	for i, index := range picked {
		sample[i] = cases[index]
	}
	return sample
}
