package hook

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestReadTellsTheGenerations(t *testing.T) {
	old, err := Read(strings.NewReader("\ufeff" + `{"toolCall":{"name":"view_file","args":{"AbsolutePath":"/a"}},"stepIdx":0,"workspacePaths":["/p"]}` + "\r\n"))
	if err != nil || old.Current || old.Step != 0 || old.Args.Text("AbsolutePath") != "/a" || old.Workspaces[0] != "/p" {
		t.Errorf("got %+v, %v", old, err)
	}
	current, err := Read(strings.NewReader(`{"toolCall":{"name":"finish","id":"7"},"cwd":"/p","workspacePaths":null,"later":{}}`))
	if err != nil || !current.Current || current.Step != NoStep || current.ID != "7" || current.Cwd != "/p" {
		t.Errorf("got %+v, %v", current, err)
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for payload, want := range map[string]string{
		" \n":                                  "empty",
		`{"toolCall":{"name":"a"`:              "not valid JSON",
		`{"toolCall":{"name":"a"}} {}`:         "not valid JSON",
		`[]`:                                   "not a JSON object",
		`{}`:                                   "name is missing",
		`{"toolCall":"ls"}`:                    "toolCall must be an object",
		`{"toolCall":{"name":"a","args":"x"}}`: "args must be an object",
		`{"toolCall":{"name":"a","Name":"b"}}`: "Name must be spelled name",
		`{"toolCall":{"name":"a"},"workspacePaths":[1]}`: "a list of strings",
		`{"a":[` + strings.Repeat("0,", 300_000) + `0]}`: "more than 200000 values",
		strings.Repeat(" ", MaxPayload+1):                "larger than 16 MB",
	} {
		if _, err := Read(strings.NewReader(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", payload, err, want)
		}
	}
}

func TestReplyHoldsOnlyWhatAgyKnows(t *testing.T) {
	for reply, want := range map[Reply]string{
		{Decision: Allow}:                         `{"decision":"allow"}`,
		{Decision: Deny, Reason: "a \"b\"\n"}:     `{"decision":"deny","reason":"a \"b\"\n"}`,
		{Decision: AutoApprove, CommandLine: "x"}: `{"decision":"auto_approve","overwrite":{"BypassSandbox":true,"CommandLine":"x"}}`,
	} {
		var out strings.Builder
		if err := reply.Write(&out); err != nil || out.String() != want+"\n" {
			t.Errorf("got %s, %v; want %s", out.String(), err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"toolCall":{"name":"run_command","args":{"CommandLine":"ls"}},"stepIdx":1,"workspacePaths":["/p"]}`)
	f.Fuzz(func(t *testing.T, payload string) {
		call, err := Read(strings.NewReader(payload))
		if err == nil && (call.Tool == "" || !json.Valid([]byte(strings.TrimPrefix(payload, "\ufeff")))) {
			t.Errorf("accepted %q", payload)
		}
	})
}
