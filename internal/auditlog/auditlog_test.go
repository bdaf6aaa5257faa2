package auditlog

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func line(call string) string {
	return `{"version":1,"outcome":"denied","tool":"run_command","call":"` + call + `"}`
}

func readAll(text string) (calls []string, r *Reader) {
	r = NewReader(strings.NewReader(text))
	for number, e := range r.All() {
		calls = append(calls, fmt.Sprint(number, e.Call))
	}
	return calls, r
}

func TestReadAsLogsAreCollected(t *testing.T) {
	a, b := line("a"), line("b")
	for _, c := range []struct {
		text, want string
		unread     int
	}{
		{"\ufeff" + a + "\r\n\r\n \n\ufeff" + b + "\r\n", "1a 4b", 0},
		{a + b, "1a 1b", 0},
		{a + "\ufeff" + b, "1a 1b", 0},
		{a + "\n" + b[:30], "1a", 1},
		{a[:30] + b, "1b", 1},
		{a + "\n\x00\x00\x00" + b, "1a 2b", 0},
		{a[30:] + "\n" + b, "2b", 1},
		{strings.Replace(a, ":1", ":2", 1) + "\n{}\nnull\n" + b, "4b", 3},
		{line(strings.Repeat("x", 2*maxLine)) + "\n" + b, "2b", 1},
	} {
		if calls, r := readAll(c.text); strings.Join(calls, " ") != c.want || r.Unread != c.unread || r.Err != nil {
			t.Errorf("%.200q: got %.20q, %d unread, %v", c.text, calls, r.Unread, r.Err)
		}
	}
}

func written(t *testing.T, entries ...Entry) (read []*Entry) {
	t.Helper()
	log := In(t.TempDir(), 50)
	for _, e := range entries {
		e.Outcome = Denied
		if err := log.Append(e); err != nil {
			t.Fatal(err)
		}
	}
	r, done, err := log.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	for _, e := range r.All() {
		read = append(read, e)
	}
	if len(read) != len(entries) {
		t.Fatalf("%d entries came back", len(read))
	}
	return read
}

func TestAnEntrySaysHowItsCallWasAltered(t *testing.T) {
	long := strings.Repeat("x", maxCall)
	for _, c := range []struct {
		value any
		want  Alteration
	}{
		{"echo [redacted] …", ""},
		{"API_KEY=hunter2 make", Redacted},
		{map[string]any{"password": "hunter2"}, Redacted},
		{long + "x", Cut},
		{slices.Repeat([]any{long}, 9), Cut},
	} {
		stop := Stop{Subject: "https://u:hunter2@h", Opens: Opening{"fast_allow.commands", "API_KEY=hunter2 make"}}
		e := written(t, Entry{Call: "echo …", Args: map[string]any{"A": c.value}, Stops: []Stop{stop}})[0]
		if e.Altered != c.want || strings.Contains(fmt.Sprint(e), "hunter2") || e.Stops[0].Opens != (Opening{}) {
			t.Errorf("%.40v: %.300v", c.value, fmt.Sprint(e))
		}
	}
}

func TestTheLargestEntryCanBeRead(t *testing.T) {
	worst := strings.Repeat("<", 4*maxCall) // six bytes each, in JSON
	many := slices.Repeat([]string{worst[:2*maxSubject]}, 2*MaxItems)
	written(t, Entry{
		Call: worst, Reason: worst, Dir: worst, Project: worst, Args: map[string]any{"A": worst}, Effects: many, OtherProjects: many,
		Stops:    slices.Repeat([]Stop{{"c", many[0], Opening{"k", worst[:maxOpening]}}}, 2*MaxItems),
		Decision: Decision{Jail: &Jail{Read: many, Write: many}},
	})
}

// FuzzRead checks that nothing before a whole entry can hide it.
func FuzzRead(f *testing.F) {
	f.Add(line("a") + line("b")[:20])
	f.Add("\ufeff\r\n{\"version\":[")
	f.Fuzz(func(t *testing.T, text string) {
		if calls, r := readAll(text + "\n" + line("last")); len(calls) == 0 || !strings.HasSuffix(calls[len(calls)-1], "last") || r.Err != nil {
			t.Errorf("got %q, %v", calls, r.Err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat(line("go test ./...")+"\n", 10_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for range NewReader(strings.NewReader(text)).All() {
		}
	}
}

func TestAFolderThatAnotherUserMadeFirstIsRefused(t *testing.T) {
	shared := t.TempDir()
	if err := errors.Join(os.Chmod(shared, 0o777), os.Mkdir(shared+"/mine", 0o777), os.Mkdir(shared+"/theirs", 0o777)); err != nil {
		t.Fatal(err)
	}
	if err := In(shared+"/mine", 1).Append(Entry{}); err != nil {
		t.Fatal(err)
	}
	if os.Chown(shared+"/theirs", os.Geteuid()+1, -1) != nil {
		t.Skip("only root can give a folder away")
	}
	if err := In(shared+"/theirs", 1).Append(Entry{}); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("got %v", err)
	}
}
