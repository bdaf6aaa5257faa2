package review

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/checkpoint"
)

// openPolicy closes only files named closed.
type openPolicy struct{}

func (openPolicy) Readable(file string) bool { return filepath.Base(file) != "closed" }
func (openPolicy) Git() string               { return "" }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// converse makes a project of the files before, and has an agent write those after. An empty one is deleted.
func converse(t *testing.T, before, after map[string]string) Project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := Project{agy.Home(dir), dir + "/p", dir + "/p"}
	must(t, os.Mkdir(p.Root, 0o700))
	tracker := checkpoint.NewTracker(p.Home, p.Root, false)
	for i, files := range []map[string]string{before, after} {
		for name, text := range files {
			if text == "" {
				must(t, os.Remove(p.Root+"/"+name))
			} else {
				must(t, os.WriteFile(p.Root+"/"+name, []byte(text), 0o600))
			}
		}
		settings := checkpoint.Settings{MaxBytes: 1 << 30, MaxFile: 1 << 30, Keep: 1 << 50}
		must(t, tracker.Save(t.Context(), checkpoint.Request{Settings: settings, Conversation: "c", Ended: i == 1}, nil))
	}
	return p
}

func printed(t *testing.T, p Project, q Query) string {
	q.Policy = openPolicy{}
	r, err := p.Report(q)
	must(t, err)
	var out strings.Builder
	must(t, r.Print(&out))
	return out.String()
}

func hostile(random *rand.Rand) string {
	pieces := []string{"\x1b[2J", "\nforged", "\r", "\u202e", "\u009b", "\x9b", "\a", "\u200b", "'", `\`, "$(false)", "!", " ", "é", "-", "*"}
	text := ""
	for range 4 {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func TestNothingOfTheAgentsReachesTheTerminalRaw(t *testing.T) {
	random, files := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for range 20 {
		name := hostile(random)
		if runtime.GOOS == "darwin" { // APFS takes only UTF-8.
			name = strings.ToValidUTF8(name, "?")
		}
		files[name] = "a" + strings.ReplaceAll(hostile(random), "\a", "")
	}
	p := converse(t, nil, files)
	for _, kind := range []activity.Kind{activity.Denied, activity.Withheld, activity.Appeared, activity.TakenOut} {
		for range 5 {
			s := hostile(random)
			must(t, activity.Record(p.Home, p.Root, activity.Event{Kind: kind, Call: s, Subject: s, Detail: s, Opens: s, Rule: s, CallKey: s}))
		}
	}
	var out strings.Builder
	out.WriteString(printed(t, p, Query{Diff: true}))
	undo, err := p.PlanUndo(0, nil, "git")
	must(t, err)
	must(t, undo.Print(&out))
	raw := func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }
	if text := out.String(); strings.ContainsFunc(text, raw) || strings.Contains(text, "\nforged") || !strings.Contains(text, `\u202e`) {
		t.Errorf("printed %q", text)
	}
}

func TestAnOfferedCommandNamesItsFileExactly(t *testing.T) {
	random, script, want := rand.New(rand.NewPCG(3, 4)), `printf '%s\0'`, ""
	for range 200 {
		name := hostile(random)
		script, want = script+" "+shellWord(name), want+name+"\x00"
	}
	if got, err := exec.Command("bash", "-c", script).Output(); string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhatADiffShows(t *testing.T) {
	// Its lines are too short for a real key, which would close the whole file.
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj\n", 9) + "-----END PRIVATE KEY-----\n"
	p := converse(t,
		map[string]string{"closed": "a\n", "notes": key + "a\n", "dos": "a\r\n", "ends": "a\n", "conf": "password: one\n"},
		map[string]string{
			"closed": "", "notes": key + "b\n", "dos": "b\r\n", "ends": "a\r\n", "conf": "password: two\n",
			"image": "\x00\x01", "big": strings.Repeat("a\n", largestDiffed), "a.py": "f(key=sort_key)\n\ttoken = 'hunter2'\n",
		})
	got := printed(t, p, Query{Diff: true})
	for _, want := range []string{
		"closed  not shown: a credential", "image  not shown: binary, 2 bytes", "big  not shown: large, 2.0 MB",
		"conf  not shown: only a secret has changed", "+++ b/dos\n@@ -1,1 +1,1 @@\n-a\n+b\n", "-a\n+a\\r\n",
		"+f(key=sort_key)\n+\ttoken = '[redacted]'\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q", want)
		}
	}
	if t.Failed() || strings.Contains(got, "MIIE") {
		t.Errorf("printed:\n%s", got)
	}
}

func TestManyFilesMakeAShortSummary(t *testing.T) {
	for _, pattern := range []string{"%d-%d", "one/%d-%d", "gen/%d/%d", "%[2]d/%[1]d"} {
		r := &Report{Conversation: &Conversation{Checkpoint: 1}}
		for i := range 100_000 {
			r.Files = append(r.Files, File{Path: fmt.Sprintf(pattern, i%3, i), Status: Added, Covered: true, ByAgent: true})
		}
		var out strings.Builder
		must(t, r.Print(&out))
		if text := out.String(); strings.Count(text, "\n") > 40 || !strings.Contains(text, "100000 added") {
			t.Errorf("%s: printed %.2000s", pattern, text)
		}
	}
}
