package activity

import (
	"os"
	"strings"
	"testing"

	"agy-auto/internal/agy"
	"agy-auto/internal/state"
)

func record(t *testing.T, home agy.Home, events ...Event) []Event {
	t.Helper()
	for _, e := range events {
		if err := Record(home, "/p", e); err != nil {
			t.Fatal(err)
		}
	}
	kept, err := Read(home, "/p")
	if err != nil {
		t.Fatal(err)
	}
	return kept
}

func TestNoSecretIsKept(t *testing.T) {
	const secret = "API_KEY=hunter2 make"
	e := record(t, agy.Home(t.TempDir()), Event{Kind: Denied, Call: secret, Subject: secret, Detail: secret, Reason: secret, Opens: secret})[0]
	if e.Opens != "" || strings.Contains(e.Call+e.Subject+e.Detail+e.Reason, "hunter2") {
		t.Errorf("kept %+v", e)
	}
}

func TestPolicyLinesThatOnlyNameASecretAreKept(t *testing.T) {
	for _, line := range []string{`confine.env = ["API_KEY"]`, `[confine]` + "\n" + `env = ["GITHUB_TOKEN", "X"]`, `paths.credential_exceptions = ["a/key.pem"]`} {
		if e := record(t, agy.Home(t.TempDir()), Event{Kind: Withheld, Opens: line})[0]; e.Opens != line {
			t.Errorf("%s became %q", line, e.Opens)
		}
	}
}

func TestAFloodIsBoundedAndPushesNoDenialOut(t *testing.T) {
	home, long := agy.Home(t.TempDir()), strings.Repeat("\x01", 2*maxField)
	events := []Event{{Kind: Denied, Call: "first"}}
	const flood = 120
	for range flood {
		events = append(events, Event{Kind: Withheld, Call: long, Subject: long, Detail: long})
	}
	if kept := record(t, home, events...); kept[0].Call != "first" || len(kept) > flood {
		t.Errorf("%d events, the first of kind %s", len(kept), kept[0].Kind)
	}
}

func TestALaterFormatIsPassedOver(t *testing.T) {
	home := agy.Home(t.TempDir())
	record(t, home, Event{Kind: Denied})
	if err := os.WriteFile(state.ProjectDir(home, "/p")+"/activity.jsonl", []byte(`{"version":2,"kind":"withheld"}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if kept := record(t, home); len(kept) != 1 {
		t.Errorf("kept %+v", kept)
	}
	if project, _ := Find(home, "/p/src/deep"); project != "/p" {
		t.Errorf("found %q", project)
	}
}
