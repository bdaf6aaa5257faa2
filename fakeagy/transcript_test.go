package fakeagy_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"agy-auto/fakeagy"
)

func records(t *testing.T, path string) []fakeagy.Record {
	t.Helper()
	var all []fakeagy.Record
	for line := range strings.Lines(contents(t, path)) {
		var record fakeagy.Record
		check(t, json.Unmarshal([]byte(line), &record))
		all = append(all, record)
	}
	return all
}

func TestTranscripts(t *testing.T) {
	h, c := start(t, fakeagy.Current)
	check(t, c.Say(strings.Repeat("é", 5000)))
	call(t, c, h.Profile.Run("echo hi", ""))
	check(t, h.Register("gate", answer("deny")))
	call(t, c, h.Profile.Run("echo no", ""))
	check(t, c.Inject("not a person"))

	fullPath, shortPath := c.Transcripts()
	full, short := records(t, fullPath), records(t, shortPath)
	want := []string{
		"USER_EXPLICIT USER_INPUT DONE", "MODEL PLANNER_RESPONSE DONE", "MODEL GENERIC DONE",
		"MODEL PLANNER_RESPONSE DONE", "MODEL GENERIC ERROR", "SYSTEM_SDK USER_INPUT DONE",
	}
	if len(full) != len(want) || len(short) != len(want) {
		t.Fatalf("%d and %d records, want %d", len(full), len(short), len(want))
	}
	for i, r := range full {
		if got := r.Source + " " + r.Type + " " + r.Status; got != want[i] || r.StepIndex != i || short[i].StepIndex != i {
			t.Errorf("record %d: %s at step %d", i, got, r.StepIndex)
		}
	}
	for _, pair := range [][2]string{
		{toJSON(t, full[1].ToolCalls[0].Args), `{"CommandLine":"echo hi","WaitMsBeforeAsync":5000}`},
		{toJSON(t, short[1].ToolCalls[0].Args), `{"CommandLine":"\"echo hi\"","WaitMsBeforeAsync":"5000"}`},
		{toJSON(t, short[0].TruncatedFields), `["content"]`},
		{short[0].Content, "é\n<truncated "},
		{full[0].Content, "é\n</USER_REQUEST>\n<ADDITIONAL_METADATA>"},
		{full[2].Content, "Command exited with code 0.\nOutput:\nhi\n"},
		{full[4].Error, "tool call denied by pre-tool hook: because"},
	} {
		if !strings.Contains(pair[0], pair[1]) {
			t.Errorf("%.200q lacks %q", pair[0], pair[1])
		}
	}
}

func TestSubagents(t *testing.T) {
	for profile, source := range map[fakeagy.Profile]string{fakeagy.Old: "USER_EXPLICIT", fakeagy.Current: "SYSTEM"} {
		h, parent := start(t, profile)
		check(t, parent.Say("from a person"))
		child, err := parent.Subagent("from the parent")
		check(t, err)
		check(t, h.Register("gate", "cat >&2"))
		payload := call(t, child, profile.Run("true", "")).Hooks[0].Stderr
		link := contents(t, parent.ArtifactDir()+"/.system_generated/subagents/"+child.ID+".json")
		if first := records(t, child.TranscriptPath())[0]; first.Source != source || strings.Contains(payload, "from ") || !strings.Contains(payload, child.ID) || link == "" {
			t.Errorf("%s: first record %+v, payload %s", profile, first, payload)
		}
		check(t, h.Register("gate", answer("deny")))
		child.SkipHooks = true
		if got := call(t, child, profile.Run("true", "")); !got.Succeeded() {
			t.Errorf("%s: an agent without customizations met the hook", profile)
		}
	}
}

func TestRacingCallsGetTheirOwnSteps(t *testing.T) {
	h, c := start(t, fakeagy.Current)
	check(t, h.Register("gate", answer("allow")))
	const calls = 16
	var wg sync.WaitGroup
	for range calls {
		wg.Go(func() {
			if got, err := c.Call(t.Context(), h.Profile.Read("README.md")); err != nil || !got.Succeeded() {
				t.Errorf("%+v, %v", got, err)
			}
		})
	}
	wg.Wait()
	steps := map[int]bool{}
	for _, record := range records(t, c.TranscriptPath()) {
		steps[record.StepIndex] = true
	}
	if len(steps) != 2*calls {
		t.Errorf("%d distinct steps, want %d", len(steps), 2*calls)
	}
}
