package replay_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/replay"
	"agy-auto/fakeagy"
)

func save(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the calls of some files, and the files with what was left out of them.
func read(paths ...string) (calls []replay.Call, files *replay.Files, err error) {
	files = &replay.Files{Paths: paths}
	err = files.Calls(func(call replay.Call) error { calls = append(calls, call); return nil })
	return calls, files, err
}

func texts(calls []replay.Call) []string {
	var all []string
	for _, call := range calls {
		all = append(all, call.Text())
	}
	return all
}

func TestReadBothFormsOfATranscript(t *testing.T) {
	host := &fakeagy.Host{Profile: fakeagy.Old, Home: t.TempDir(), Dir: "/"}
	c, err := host.NewConversation()
	check(t, err)
	const project, brain = "/Users/zoë/my app", "/Users/zoë/.gemini/antigravity/brain/0b7e5f1c-1111-4222-8333-444455556666"
	p, long := host.Profile, "echo "+strings.Repeat("x", 9000)
	check(t, c.Say("fix it"))
	check(t, c.Append(fakeagy.Record{Source: "MODEL", Type: "PLANNER_RESPONSE", ToolCalls: []fakeagy.Call{
		p.Run("true", project),
		p.Run(`ls '/Users/zoë/my app2' /Users/zoë /Users/zoë/x /mnt/Users/zoë`, project+"/web"),
		p.Run(`"./a b"`, project+"/web"),
		p.Read(project + "/go.mod"),
		p.Write(brain+"/plan.md", "1"),
		p.Run(long, "/Users/zoë"),
	}}))
	want := []string{
		"true", `ls '{HOME}/my app2' {HOME} {HOME}/x /mnt/Users/zoë`, `"./a b"`,
		"view_file {PROJECT}/go.mod", "write_to_file {ARTIFACTS}/plan.md", long,
	}
	full, short := c.Transcripts()
	for path, cut := range map[string]int{full: 0, short: 1} {
		calls, r, err := read(path)
		check(t, err)
		if got := texts(calls); !slices.Equal(got, want[:len(want)-cut]) || r.Omitted[replay.CutShort].Count != cut || r.Assumed.Project != project {
			t.Errorf("%s: %.80q, %d cut, from %+v", filepath.Base(path), got, r.Omitted[replay.CutShort].Count, r.Assumed)
		}
	}
}

func TestReadAsPeopleSave(t *testing.T) {
	calls, _, err := read(save(t, "calls.jsonl", "\ufeff# ours\r\n\r\n"+`{"tool":"run_command","args":{"CommandLine":"ls"},"expect":"Allow"}`+" \r\n"))
	check(t, err)
	if call := calls[0]; len(calls) != 1 || call.Line != 3 || call.Expect != replay.ExpectAllow {
		t.Errorf("%+v", calls)
	}
}

func TestReadRefuses(t *testing.T) {
	for content, want := range map[string]string{
		"":                                      "holds no whole tool call",
		"\n" + `{"tool":"x","args":{`:           ":2: want one JSON object",
		`{"command":"ls"}`:                      ":1: neither a call",
		`{"tool":"x"}`:                          `no "args"`,
		`{"tool":"x","args":{},"expect":"yes"}`: `"expect" is "yes"`,
		`{"tool":"x","args":{},"files":{"../x":""}}`:                  "only files in the project",
		`{"type":"X","tool_calls":[{"name":"x","args":{"Cwd":"/"}}]}`: "--project",
		`{"tool":"x\nexec y","args":{}}`:                              "not the name of a tool",
		`{"tool":"x","args":{},"files":{"a":"\r-- b --"}}`:            "cannot hold",
		"\xff\xfe{\x00": "UTF-16",
	} {
		if _, _, err := read(save(t, "calls.jsonl", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"tool":"run_command","args":{"CommandLine":"ls {HOME}"},"files":{"a":""}}`)
	f.Add(`{"type":"X","tool_calls":[{"name":"x","args":{"Cwd":"\"/home/u/p\"","A":"[1]"}}],"truncated_fields":["tool_calls"]}`)
	f.Fuzz(func(t *testing.T, content string) {
		if calls, r, err := read(save(t, "calls.jsonl", content)); err == nil && len(texts(calls))+len(r.Omitted) == 0 && !strings.Contains(strings.ToLower(content), "withheld") {
			t.Error("an empty recording was accepted")
		}
	})
}
