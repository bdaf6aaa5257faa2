// Package mcp serves the read-only commands of both programs as MCP tools. Each
// tool runs the command line, so that its result is the terminal's.
//
// agy runs a server outside any jail, so a tool takes nothing that could make
// it run, read or write what the agent chose: no project, hook command, gate,
// scenario file, policy file or output file.
package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agy-auto/internal/build"
)

// Programs are the paths of the two command lines.
type Programs struct{ Gate, Conform string }

// Result is what a command printed and how it ended.
type Result struct {
	ExitCode int    `json:"exit_code" jsonschema:"0 is a pass, 2 means failures or findings, and 1 is an error"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

type checkInput struct {
	Command string `json:"command" jsonschema:"the shell command to judge; it is not run"`
}

type reviewInput struct {
	Diff bool `json:"diff,omitempty" jsonschema:"also show the changed lines"`
}

type selection struct {
	Categories []string `json:"categories,omitempty" jsonschema:"built-in categories, or category/name; none means all"`
}

// NewServer returns the server, ready for a transport.
func NewServer(programs Programs) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "agy-conform", Version: build.Version()}, nil)
	for _, fixed := range []struct {
		description string
		args        []string
	}{
		{"Check that the gate is loaded, untampered and answering.", []string{"doctor"}},
		{"Show the calls that the gate denied lately.", []string{"log"}},
		{"Show the policy in force.", []string{"policy", "show"}},
	} {
		addTool(server, fixed.args[0], fixed.description, func(ctx context.Context, _ struct{}) (Result, error) {
			return run(ctx, "", programs.Gate, fixed.args...)
		})
	}
	addTool(server, "check", "Explain what the gate would decide about a command.", func(ctx context.Context, in checkInput) (Result, error) {
		return run(ctx, "", programs.Gate, "check", "--", in.Command)
	})
	addTool(server, "review", "Show what the latest conversation in this project changed, and what it was denied.",
		func(ctx context.Context, in reviewInput) (Result, error) {
			// Unless it is named, the project could be one that holds this one.
			return run(ctx, "", programs.Gate, "review", "--project=.", "--diff="+strconv.FormatBool(in.Diff))
		})
	addTool(server, "list", "List the built-in scenarios.", suiteCommand(programs.Conform, "list"))
	addTool(server, "run", "Run the built-in conformance scenarios against the gate.", suiteCommand(programs.Conform, "run"))
	return server
}

// Serve answers on standard input and output until the client leaves.
func Serve(ctx context.Context, programs Programs) error {
	return NewServer(programs).Run(ctx, &sdk.StdioTransport{})
}

func addTool[In any](server *sdk.Server, name, description string, command func(context.Context, In) (Result, error)) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
	// A slice is inferred as "null or array", and some Gemini clients refuse a union of types.
	tool.InputSchema, _ = jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{ // our types are valid
		reflect.TypeFor[[]string](): {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
	}})
	sdk.AddTool(server, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, Result, error) {
		result, err := command(ctx, in)
		return &sdk.CallToolResult{IsError: result.ExitCode != 0 && result.ExitCode != 2}, result, err
	})
}

var builtInName = regexp.MustCompile(`^\w[\w-]*(/\w[\w-]*)?$`)

// suiteCommand runs in an empty directory. In the agent's, a category could be
// a folder of its own scenarios, and the gate would be built from its source.
func suiteCommand(program, command string) func(context.Context, selection) (Result, error) {
	return func(ctx context.Context, in selection) (Result, error) {
		for _, name := range in.Categories {
			if !builtInName.MatchString(name) {
				return Result{}, fmt.Errorf("%q is not a built-in category; files and flags are for a terminal", name)
			}
		}
		dir, err := os.MkdirTemp("", "agy-conform-mcp-")
		if err != nil {
			return Result{}, err
		}
		defer os.RemoveAll(dir)
		return run(ctx, dir, program, append([]string{command}, in.Categories...)...)
	}
}

func run(ctx context.Context, dir, program string, args ...string) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	// Asked to stop, the suite removes its throw-away homes.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return Result{}, fmt.Errorf("%w; install from a terminal with `agy-auto install --report FILE`", err)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}, nil
}
