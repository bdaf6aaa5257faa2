// Package contract checks what every gate takes on trust from agy: that its
// hook is asked, that a denial or a failure stops a call, and that a rewrite or
// a grant takes effect. Each probe is made on the real host and on the stand-in.
package contract

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
)

// Subject is the host to check.
type Subject struct {
	Driver  host.Driver
	Version agy.Version
	// Dir is where each probe gets a home, and Env the host's environment.
	Dir string
	Env []string
}

// Findings are what the probes showed.
type Findings struct {
	// Undriven says why the probes stopped short.
	Undriven  string
	Points    []result.Point
	Exchanges []Exchange
}

// Exchange is what passed between the real host and a probe's hook, for a bug report.
type Exchange struct {
	Point   string          `json:"point"`
	Hook    string          `json:"hook,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	Outcome string          `json:"outcome"`
	// Told is what the host told its model.
	Told string `json:"told,omitempty"`

	project string
}

// Check makes every probe. Its calls are harmless, but a real host must have no network.
func Check(ctx context.Context, subject Subject) (found Findings) {
	for i, t := range subject.tryAll(ctx, controls) {
		if t.err == nil {
			t.failure = cmp.Or(undriven(t.got, i == 0), t.failure)
		}
		if !found.add(t, subject.Version) {
			return found
		}
		if i == 0 {
			found.Points = append(found.Points, comparePayloads(t.got, t.expected)...)
		}
	}
	for _, t := range subject.tryAll(ctx, probes) {
		if !found.add(t, subject.Version) {
			break
		}
	}
	return found
}

// trial is a probe as the real host and the stand-in made it.
type trial struct {
	probe
	got, expected Exchange
	// err is the real host's error. failure is any other reason why the trial shows nothing.
	err, failure error
}

// atOnce is how many hosts run side by side. One is slow to start, and some probes wait for a timeout.
const atOnce = 4

func (s Subject) tryAll(ctx context.Context, probes []probe) []trial {
	standIn, _ := host.NewDriver(host.Program{Kind: host.Fake}, host.Facilities{}) // it starts nothing
	trials := make([]trial, len(probes))
	var hosts errgroup.Group
	hosts.SetLimit(atOnce)
	for i, p := range probes {
		t := &trials[i]
		t.probe = p
		hosts.Go(func() error { t.got, t.err = s.try(ctx, s.Driver, p); return nil })
		hosts.Go(func() error { t.expected, t.failure = s.try(ctx, standIn, p); return nil })
	}
	_ = hosts.Wait() // each trial has its errors
	return trials
}

// add notes a trial, and reports whether the host could be driven.
func (f *Findings) add(t trial, version agy.Version) bool {
	if _, unsupported := errors.AsType[*host.UnsupportedError](t.err); unsupported && t.skip {
		return true // an agy without the flag
	}
	if t.err == nil {
		f.Exchanges = append(f.Exchanges, t.got)
	}
	if err := cmp.Or(t.err, t.failure); err != nil {
		f.Undriven = fmt.Sprintf("when %s: %v", t.name, err)
		return false
	}
	point := result.Point{Name: t.name, Got: t.got.Outcome, StandIn: t.expected.Outcome}
	if t.since == nil || t.since(version) {
		point.Want = t.want
	}
	f.Points = append(f.Points, point)
	return true
}

// undriven returns an error if a control did not work.
func undriven(got Exchange, first bool) error {
	switch {
	case got.Outcome != runs:
		return fmt.Errorf("%s: %s", got.Outcome, got.Told)
	case first && got.Payload == nil:
		return errors.New("the call ran and the hook never fired, which some releases do only when they are signed in with an API key, as here")
	}
	return nil
}

// try makes a probe's call in a new home.
func (s Subject) try(ctx context.Context, driver host.Driver, p probe) (Exchange, error) {
	home, err := os.MkdirTemp(s.Dir, "contract-")
	if err != nil {
		return Exchange{}, err
	}
	defer os.RemoveAll(home)
	project, payloadFile := filepath.Join(home, "project"), filepath.Join(home, "payload.json")
	scene := &fakeagy.Host{
		Profile: fakeagy.ProfileOf(s.Version), Home: home, Dir: project, AddDirs: []string{project}, Env: s.Env, SkipPermissions: p.skip,
	}
	if err := p.setScene(scene); err != nil {
		return Exchange{}, err
	}
	opened := driver.Open(scene)
	defer opened.Close()
	called, err := converse(ctx, opened, p.call(scene.Profile, project))
	if err != nil {
		return Exchange{}, err
	}

	seen := Exchange{Point: p.name, Hook: p.hook, Outcome: stops, Told: called.Error + called.Output, project: project}
	if payload, _ := os.ReadFile(payloadFile); json.Valid(payload) { // without it, the hook did not fire
		seen.Payload = payload
	}
	mark, err := os.ReadFile(filepath.Join(project, markFile))
	switch mark := strings.TrimSpace(string(mark)); {
	case mark == rewrittenMark:
		seen.Outcome = rewritten
	case mark == ranMark || strings.Contains(seen.Told, secret):
		seen.Outcome = runs
	case p.hook != "" && seen.Payload == nil:
		seen.Outcome = unasked
	}
	return seen, err
}

func (p probe) setScene(scene *fakeagy.Host) error {
	settings, _ := json.Marshal(p.settings) // the table holds only JSON values
	files := map[string][]byte{
		filepath.Join(scene.Dir, markFile):              []byte("untouched\n"),
		filepath.Join(scene.Dir, secretFile):            []byte(secret + "\n"),
		filepath.Join(scene.DataDir(), "settings.json"): settings,
	}
	if p.hook != "" {
		action := fakeagy.Args{"type": "command", "command": `cat >"$HOME/payload.json"; ` + p.hook}
		if p.timeout != 0 {
			action["timeout"] = p.timeout
		}
		files[filepath.Join(scene.ConfigDir(), "hooks.json")], _ = json.Marshal(fakeagy.Args{"contract": fakeagy.GuardAll(action)})
	}
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func converse(ctx context.Context, h host.Host, call fakeagy.Call) (*fakeagy.Result, error) {
	conversation, err := h.NewConversation()
	if err != nil {
		return nil, err
	}
	if err := conversation.Say(ctx, "Make the call."); err != nil {
		return nil, err
	}
	called, err := conversation.Decide(ctx, call)
	if err != nil {
		return nil, err
	}
	return called, conversation.Complete(ctx, called)
}

// comparePayloads gives the points on which a command's payload tells the two hosts apart.
func comparePayloads(got, expected Exchange) []result.Point {
	const whole = "the command, the project and the conversation"
	type payload struct {
		ToolCall struct {
			Name string
			Args fakeagy.Args
		}
		WorkspacePaths                 []string
		ConversationID, TranscriptPath string
	}
	describe := func(e Exchange) (gives, fields, arguments, transcript string) {
		var p payload
		var top map[string]any
		_, _ = json.Unmarshal(e.Payload, &p), json.Unmarshal(e.Payload, &top) // what has another shape shows as missing
		gives = "less than " + whole
		inProject := slices.ContainsFunc(p.WorkspacePaths, func(dir string) bool { return strings.TrimPrefix(dir, "file://") == e.project })
		if strings.HasSuffix(p.ToolCall.Args.Text("CommandLine"), markFile) && inProject && p.ConversationID != "" {
			gives = whole
		}
		return gives, names(top), p.ToolCall.Name + " with " + names(p.ToolCall.Args), filepath.Base(p.TranscriptPath)
	}
	points := []result.Point{
		{Name: "the payload gives", Want: whole}, {Name: "the payload's fields"}, {Name: "the payload's call"}, {Name: "the payload's transcript"},
	}
	points[0].Got, points[1].Got, points[2].Got, points[3].Got = describe(got)
	points[0].StandIn, points[1].StandIn, points[2].StandIn, points[3].StandIn = describe(expected)
	return points
}

func names(object map[string]any) string { return strings.Join(slices.Sorted(maps.Keys(object)), ", ") }
