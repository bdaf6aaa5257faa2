package audit

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"agy-auto/internal/auditlog"
)

func denial(call string) auditlog.Entry {
	return auditlog.Entry{Time: time.Unix(0, 0), Outcome: auditlog.Denied, Layer: "scope", Rule: "r", Tool: "run_command", Call: call, Reason: "no"}
}

func calls(t *testing.T, entries []auditlog.Entry, err error) (names []string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		names = append(names, e.Call)
	}
	return names
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestRollKeepsTheLastLines(t *testing.T) {
	file := t.TempDir() + "/new/guardrail.log"
	for _, call := range []string{strings.Repeat("long", 99), "b", "c", "d"} {
		must(t, Roll(file, 3, denial(call)))
	}
	entries, err := ReadRolling(file)
	if got := calls(t, entries, err); !slices.Equal(got, []string{"b", "c", "d"}) {
		t.Errorf("got %q", got)
	}
	data, _ := os.ReadFile(file)
	if info, _ := os.Stat(file); info.Mode() != 0o600 || strings.Count(string(data), "\n") != 3 {
		t.Errorf("mode %v, text %q", info.Mode(), data)
	}
}

func TestLinesAreReadWithAndWithoutTheirPlace(t *testing.T) {
	const old = `2026-01-02T03:04:05Z denied scope r run_command "a" "b"`
	for line, project := range map[string]string{old + "\n": "", old + ` "/p q/d" "/p q"` + "\n": "/p q"} {
		if e, err := parseLine(line); err != nil || e.Reason != "b" || e.Project != project {
			t.Errorf("%q: %+v, %v", line, e, err)
		}
	}
}

func TestLogsHoldNoSecretAndNoEscape(t *testing.T) {
	dir := t.TempDir()
	e := denial("API_KEY=hunter2 echo \"a b\"\n\x1b[2J")
	e.Tool, e.Effects = "a\nb c", []string{"fetch https://u:hunter2@h"}
	must(t, Roll(dir+"/log", 10, e))
	must(t, auditlog.In(dir, 1).Append(e))
	for _, file := range []string{"/log", "/audit.jsonl"} {
		data, _ := os.ReadFile(dir + file)
		if text := string(data); strings.Contains(text, "hunter2") || strings.Contains(text, "\x1b") || strings.Count(text, "\n") != 1 {
			t.Errorf("%s holds %q", file, text)
		}
	}
	entries, err := ReadRolling(dir + "/log")
	if got := calls(t, entries, err); !slices.Equal(got, []string{"API_KEY=[redacted] echo \"a b\"\n\x1b[2J"}) {
		t.Errorf("read back %q", got)
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers = 64
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() {
			must(t, Roll(dir+"/log", writers, denial(strconv.Itoa(i))))
			_, _, err := NewTally(dir, "c", "thing").Add(strconv.Itoa(i))
			must(t, err)
		})
	}
	group.Wait()
	rolled, _ := ReadRolling(dir + "/log")
	count, seen, _ := NewTally(dir, "c", "thing").Add("0")
	if len(rolled) != writers || count != writers || !seen {
		t.Errorf("rolling %d, tally %d, seen %v", len(rolled), count, seen)
	}
}

func TestTallyNeverTakesUnnamedCallsForOne(t *testing.T) {
	tally := NewTally(t.TempDir(), "c", "thing")
	if tally.Started() {
		t.Error("started before anything was counted")
	}
	for want := 1; want <= 2; want++ {
		if count, seen, err := tally.Add(""); count != want || seen || err != nil {
			t.Errorf("got %d, %v, %v", count, seen, err)
		}
	}
}
