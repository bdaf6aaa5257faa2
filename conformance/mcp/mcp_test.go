package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agy-auto/conformance/mcp"
)

// bin holds both programs, built from the checkout.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "agy-auto-mcp-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", bin, "agy-auto/cmd/agy-auto", "agy-auto/cmd/agy-conform")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(out)))
	}
	m.Run()
}

// client is the SDK's client, talking to `agy-conform mcp` in a project of an empty home.
type client struct {
	testing.TB
	*sdk.ClientSession
	project string
}

func connect(tb testing.TB, flags ...string) client {
	c := client{TB: tb, project: filepath.Join(tb.TempDir(), "project")}
	if err := os.Mkdir(c.project, 0o755); err != nil {
		tb.Fatal(err)
	}
	transport := &sdk.CommandTransport{Command: c.command("agy-conform", append([]string{"mcp"}, flags...)...)}
	var err error
	if c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(tb.Context(), transport, nil); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { c.Close() })
	return c
}

func (c client) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, program), args...)
	cmd.Dir, cmd.Env = c.project, []string{"HOME=" + filepath.Dir(c.project), "PATH=" + os.Getenv("PATH")}
	return cmd
}

// call returns the tool's result, or the text of its error.
func (c client) call(tool, arguments string) (result mcp.Result, failure string) {
	reply, err := c.CallTool(c.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return result, err.Error()
	}
	text := reply.Content[0].(*sdk.TextContent).Text
	if json.Unmarshal([]byte(text), &result) != nil {
		return result, text
	}
	return result, ""
}

func TestOnlyReadingToolsAreOffered(t *testing.T) {
	var names []string
	for tool, err := range connect(t).Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
		if schemas, _ := json.Marshal([]any{tool.InputSchema, tool.OutputSchema}); strings.Contains(string(schemas), `"type":[`) {
			t.Errorf("%s has a union of types: %s", tool.Name, schemas)
		}
	}
	if slices.Sort(names); strings.Join(names, " ") != "check doctor list log policy review run" {
		t.Errorf("the tools are %q", names)
	}
}

func TestResultsAreTheCommandLines(t *testing.T) {
	c := connect(t)
	for _, same := range []struct {
		tool, arguments string
		argv            []string
		exit            int
	}{
		{"check", `{"command":"git status"}`, []string{"agy-auto", "check", "git status"}, 0},
		{"check", `{"command":"cat ~/.ssh/id_rsa"}`, []string{"agy-auto", "check", "cat ~/.ssh/id_rsa"}, 2},
		{"doctor", `{}`, []string{"agy-auto", "doctor"}, 2},
		{"log", `{}`, []string{"agy-auto", "log"}, 0},
		{"review", `{"diff":true}`, []string{"agy-auto", "review", "--diff"}, 0},
		{"policy", `{}`, []string{"agy-auto", "policy", "show"}, 0},
		{"list", `{"categories":["activation"]}`, []string{"agy-conform", "list", "activation"}, 0},
	} {
		want, _ := c.command(same.argv[0], same.argv[1:]...).Output() // the exit code is checked below
		if got, failure := c.call(same.tool, same.arguments); len(want) == 0 || got.Stdout != string(want) || got.ExitCode != same.exit {
			t.Errorf("%s %s gave %+v %s\nwant %d and %s", same.tool, same.arguments, got, failure, same.exit, want)
		}
	}
}

func TestTheAgentsOwnFilesAndFlagsAreRefused(t *testing.T) {
	c := connect(t)
	for _, arguments := range []string{
		`{"categories":["--hook=true"]}`, `{"categories":["./mine.txtar"]}`, `{"categories":["../project"]}`,
		`{"categories":["` + c.project + `"]}`, `{"hook":"true"}`,
	} {
		if _, failure := c.call("run", arguments); failure == "" {
			t.Errorf("%s was accepted", arguments)
		}
	}
	for _, refused := range [][2]string{{"review", `{"project":".."}`}, {"review", `{"show_secrets":true}`}, {"undo", `{}`}} {
		if _, failure := c.call(refused[0], refused[1]); failure == "" {
			t.Errorf("%s was accepted", refused)
		}
	}
	if got, _ := c.call("check", `{"command":"--help"}`); strings.Contains(got.Stdout, "Usage:") {
		t.Error("a command was taken for a flag")
	}
}

func TestCheckReadsOnlyTheProject(t *testing.T) {
	c := connect(t)
	outside := t.TempDir()
	for dir, text := range map[string]string{c.project: "ours", outside: "theirs"} {
		if err := os.WriteFile(dir+"/note", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, failure := c.call("check", `{"command":"ls $(cat note)"}`); !strings.Contains(got.Stdout, "ours") {
		t.Errorf("the project's own file was not read: %+v %s", got, failure)
	}
	if got, failure := c.call("check", `{"command":"ls $(cat note)","project":"`+outside+`"}`); failure == "" {
		t.Errorf("another project was accepted: %+v", got)
	}
	if got, _ := c.call("check", `{"command":"ls $(cat `+outside+`/note)"}`); got.ExitCode != 2 || strings.Contains(got.Stdout, "theirs") {
		t.Errorf("got %+v", got)
	}
}

func TestRunIgnoresTheAgentsScenariosAndSource(t *testing.T) {
	c := connect(t)
	plant := exec.Command("sh", "-c", `echo 'module agy-auto' > go.mod; mkdir -p activation/worker-marks; printf '# Planted.\ndenied run pwd\n' > activation/worker-marks/x.txtar`)
	if plant.Dir = c.project; plant.Run() != nil {
		t.Fatal("the files were not planted")
	}
	got, failure := c.call("run", `{"categories":["activation/worker-marks"]}`)
	if output := got.Stdout + got.Stderr; !strings.Contains(output, filepath.Base(bin)+"/agy-auto") || strings.Contains(output, "Planted") || got.ExitCode == 1 {
		t.Errorf("got %+v %s", got, failure)
	}
}

func TestMissingGateSaysToInstall(t *testing.T) {
	if _, failure := connect(t, "--agy-auto", bin+"/missing").call("doctor", `{}`); !strings.Contains(failure, "install from a terminal") {
		t.Errorf("got %q", failure)
	}
}

func BenchmarkCheck(b *testing.B) {
	c := connect(b)
	b.Run("mcp", func(b *testing.B) {
		for b.Loop() {
			if got, failure := c.call("check", `{"command":"git status"}`); got.Stdout == "" {
				b.Fatal(got, failure)
			}
		}
	})
	b.Run("terminal", func(b *testing.B) {
		for b.Loop() {
			if _, err := c.command("agy-auto", "check", "git status").Output(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
