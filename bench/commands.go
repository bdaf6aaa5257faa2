package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// program returns a run of one of the programs under test.
func (h *home) program(want, name string, args ...string) func() job {
	return fixed(job{home: h, argv: append([]string{h.bin + "/" + name}, args...), want: want})
}

func timed(name string, rounds int, next func() job) {
	var s sample
	for range rounds {
		s = append(s, next().run())
	}
	row(name, seconds(s.median()))
}

// suite times the main job, and the commands that need its report.
func (b *bench) suite() {
	h := b.newHome()
	gate, report := b.bin+"/agy-auto", h.dir+"/report.json"
	conform := func(args ...string) func() job { return h.program("", "agy-conform", append(args, "--gate", gate)...) }
	must(os.Remove(filepath.Join(h.dir, policyFile)))
	table("Command", "Median")
	timed("`agy-conform run`, the full suite with its controls", 3, conform("run", "--json", report))
	timed("`agy-conform run --jail landlock`", 1, conform("run", "--jail", "landlock"))
	timed("`agy-conform run credentials/ssh-key`", 9, conform("run", "credentials/ssh-key"))
	timed("`agy-conform explore --count 1000`", 1, conform("explore", "--count", "1000", "--seed", "1"))
	timed("`agy-auto install`", 1, h.program("", "agy-auto", "install", "--report", report, "--yes"))
	timed("`agy-auto doctor`", 9, h.program("loaded", "agy-auto", "doctor"))
}

func (b *bench) tools() {
	h := b.newHome()
	gate := b.bin + "/agy-auto"
	var calls strings.Builder
	commands := []string{"cat src/f%d.py", "git log -%d", "npm test -- t%d", "pip install p%d", "rm -r ../d%d"}
	for i := range 20_000 {
		command := fmt.Sprintf(commands[i%len(commands)], i)
		calls.WriteString(toJSON(map[string]any{"tool": "run_command", "args": map[string]string{"CommandLine": command}}) + "\n")
	}
	h.write("calls.jsonl", calls.String())
	h.write("looser.toml", userPolicy+"[confine]\nnetwork = 'registries'\n")
	table("Command", "Median")
	timed("`agy-conform replay`, 20,000 calls", 3, h.program("20000 calls", "agy-conform", "replay", "--gate", gate, h.dir+"/calls.jsonl"))
	timed("`agy-conform diff`, 20,000 calls and the scenarios", 1, h.program("pip install", "agy-conform", "diff", "--gate", gate,
		filepath.Join(h.dir, policyFile), h.dir+"/looser.toml", "--calls", h.dir+"/calls.jsonl"))
	timed("`agy-auto check`", 99, h.program("fast_allow", "agy-auto", "check", "git status"))
	h.mcp()

	h.grow(200_000)
	h.write(inProject+".agents/agy-auto.toml", "rails.frozen = ['lib/7/**']\n")
	h.shell("git add -A && git commit -qm Grow && git switch -qc work && echo 1 > lib/7/0/0.py && git commit -qam Change")
	timed("`agy-auto rails-guard`, 200,000 files", 5, h.program("lib/7/0/0.py", "agy-auto", "rails-guard", "--base", "main"))
}

// mcp times a call to a server that is already running, as it is inside agy.
func (h *home) mcp() {
	ctx := context.Background()
	server, _ := h.program("", "agy-conform", "mcp")().command()
	server.Stdin, server.Stdout = nil, nil
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	must(err)
	defer session.Close()
	var s sample
	for range 99 {
		start := time.Now()
		answer, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "check", Arguments: map[string]string{"command": "git status"}})
		s = append(s, time.Since(start))
		if must(err); !strings.Contains(toJSON(answer), "fast_allow") {
			must(fmt.Errorf("the MCP server answered %s", toJSON(answer)))
		}
	}
	row("`check` over MCP", seconds(s.median()))
}
