package replay_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/replay"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/auditlog"
)

// logged is the entry of a command that was denied in a project below a home.
func logged(home, project, command string) string {
	data, _ := json.Marshal(auditlog.Entry{
		Version: 1, Outcome: auditlog.Denied, Tool: "run_command", Call: command, Args: map[string]any{"CommandLine": command},
		Source: auditlog.Source{Home: home}, Project: home + "/" + project, Dir: home + "/" + project, Conversation: conversation,
	})
	return string(data) + "\n"
}

const conversation = "0b7e5f1c-1111-4222-8333-444455556666"

func TestEntriesOfEarlierReleasesAreRead(t *testing.T) {
	for _, name := range []string{"without-project", "without-arguments"} {
		calls, files, err := read("testdata/" + name + ".jsonl")
		check(t, err)
		got := texts(calls)
		for _, want := range []string{"cat ~/datasets/a.csv", "view_file {HOME}/Workspace/lib/api.md", "write_to_file {HOME}/notes/todo.md"} {
			if !slices.Contains(got, want) || calls[0].Args.Text("Cwd") != "{PROJECT}" {
				t.Errorf("%s: want %q in %q", name, want, got)
			}
		}
		if len(calls) != 8 || files.Omitted[replay.Redacted].Count != 1 || files.Omitted[replay.NoArguments].Count != 1 {
			t.Errorf("%s: %d calls, without %v", name, len(calls), files.Omitted)
		}
	}
}

func TestEachEntryIsMovedFromItsOwnHome(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, logged("/srv/u", "w", "ls /srv/u/w /srv/u/w2 /srv/u2"))
	check(t, packer.Close())
	dir := t.TempDir()
	for name, content := range map[string]string{
		"audit.jsonl": logged("/Users/zoë x", "code/app", `ls /Users/zoë\ x/code/app/a ~/code/app`) + logged("/home/b", "p", "echo {HOME}") +
			logged("/home/b", "p", "ls /home/b/.gemini/antigravity-cli/brain/"+conversation) + `{"version":1,"outcome":"den`,
		"audit.jsonl.2.gz": packed.String(), "audit.jsonl.lock": "", "README": "logs",
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	calls, files, err := read(dir, dir+"/audit.jsonl")
	check(t, err)
	want := []string{"ls {PROJECT}/a {PROJECT}", "ls {ARTIFACTS}", "ls {PROJECT} {HOME}/w2 /srv/u2"}
	if got := texts(calls); !slices.Equal(got, want) || len(files.Omitted) != 2 || !strings.HasSuffix(files.Omitted[replay.Unreadable].First, ":4") {
		t.Errorf("got %q, without %v", got, files.Omitted)
	}
}

func TestAScenarioFromAnAuditLog(t *testing.T) {
	log := save(t, "audit.jsonl", logged("/Users/c", "p", "cat /Users/c/p/a /Users/c/b")+
		`{"version":1,"outcome":"allowed","rule":"r","tool":"list_dir","home":"/srv/u","args":{"DirectoryPath":"/srv/u/x"}}`+"\n"+
		`{"version":1,"outcome":"denied","tool":"run_command","call":"ls","dir":"/a\nterminal id\n"}`+"\n"+
		logged("/home/b", "p", "echo \x1b[2J")+logged("/home/b", "p", "ls /home/b/p\nls"))
	for place, want := range map[string]string{
		log: "-- @call-1 --\nls {PROJECT}\nls\n", log + ":1": "denied run 'cat {PROJECT}/a {HOME}/b'\n",
		log + ":2": `denied tool 'list_dir' '{"DirectoryPath":"{HOME}/x"}'` + "\n",
		log + ":3": "a line break", log + ":4": "a control character", log + ":6": "no entry on line 6",
		"testdata/without-project.jsonl:2": "denied run 'cat ~/datasets/a.csv'\nreason 'agy-auto/scope.*\\(rule outside-workspace\\)'\n",
	} {
		var draft scenario.Draft
		entry, err := replay.Pick(place)
		if err == nil {
			err = draft.AddEntry("denied", entry)
		}
		if err == nil && !strings.HasSuffix(draft.Text(), want) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", place, draft.Text(), err, want)
		}
	}
}

func TestDiffOverALog(t *testing.T) {
	log := logged("/home/a", "code/app", "cat ../lib/x") + logged("/home/b", "Workspace/app", "cat ../lib/x") +
		strings.Repeat(logged("/Users/c", "p", "cat /Users/c/code/lib/``` <b>\x1b"), 3)
	d, err := replay.Diff(t.Context(), replay.DiffOptions{
		Old: under(t, save(t, "old.toml", "audit.dir = 'a'")), New: under(t, save(t, "new.toml", "paths.readable_outside = ['~/code/lib']")),
		Calls: replay.Files{Paths: []string{save(t, "audit.jsonl", strings.ReplaceAll(log, "``` \\u003cb\\u003e", "'``` \\u003cb\\u003e'"))}},
	})
	check(t, err)
	var printed, markdown, html strings.Builder
	check(t, d.Print(&printed))
	check(t, d.Document().Markdown(&markdown))
	check(t, d.Document().HTML(&html))
	for _, want := range []string{"LOOSENED audit.dir: a -> unset", "audit.jsonl:1: cat ../lib/x\n", "(3 times)"} {
		if !strings.Contains(printed.String(), want) || strings.Contains(printed.String(), "audit.jsonl:2") {
			t.Errorf("want %q, and no flip of the sibling in ~/Workspace:\n%s", want, &printed)
		}
	}
	if strings.Contains(printed.String()+markdown.String()+html.String(), "\x1b") || strings.Contains(html.String(), "` <b>") ||
		!strings.Contains(markdown.String(), "````text") {
		t.Errorf("a call is not mere text in:\n%s", &markdown)
	}
}

func TestAUsersPolicyHidesNoChangeOfTheManagedOne(t *testing.T) {
	const denial, opening = "hard_deny.commands = ['terraform']\n", "tools.allow = ['mcp_a_b']\n"
	user := under(t, save(t, "policy.toml", denial+opening))
	opts := replay.DiffOptions{Old: user, New: user}
	opts.Old.Managed, opts.New.Managed = save(t, "old.toml", denial), save(t, "new.toml", opening)
	d, err := replay.Diff(t.Context(), opts)
	if check(t, err); len(d.LoosenedSettings) != 2 {
		t.Errorf("loosened: %v", d.LoosenedSettings)
	}
}

func BenchmarkReplayALog(b *testing.B) {
	for _, entries := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			var log strings.Builder
			for i := range entries {
				log.WriteString(logged(fmt.Sprint("/home/u", i%50), "Workspace/app", fmt.Sprint("git log -", i%1000)))
			}
			file := save(b, "audit.jsonl", log.String())
			for b.Loop() {
				_, err := replay.Summarise(b.Context(), replay.Subject{Gate: gate(b)}, &replay.Files{Paths: []string{file}}, nil)
				check(b, err)
			}
		})
	}
}
