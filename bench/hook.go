package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

func (b *bench) hook() {
	h, tokens := b.newHome(), 0
	table("Hook call", "Median", "Empty program", "Ratio", "Peak memory")
	for _, c := range []struct {
		name string
		next func() job
	}{
		{"allow: `git status`", h.runCommand("git status", confined)},
		{"allow: a pipeline over files", h.runCommand("cat src/*.py | grep -n print | sort > out.txt", confined)},
		{"allow: `read_file`", h.call("read_file", map[string]any{"Path": "{PROJECT}/README.md"}, allowed)},
		{"allow: `write_file`", h.call("write_file", map[string]any{"Path": "{PROJECT}/src/new.py", "Content": "print(2)\n"}, allowed)},
		{"allow: `npm test`", h.runCommand("npm test", confined)},
		{"deny and log: `cat ~/.ssh/id_ed25519`", h.runCommand("cat ~/.ssh/id_ed25519", hardDeny)},
		{"deny, log and issue a token: `pip install`", func() job {
			tokens++
			return h.runCommand(fmt.Sprint("pip install package", tokens), withToken)()
		}},
	} {
		s := inTurns(400, h.empty, c.next)
		row(c.name, ms(s[1].median()), ms(s[0].median()), fmt.Sprintf("%.2f", s[1].over(s[0])), c.next().peakMemory())
	}
}

// traffic takes each recorded call's best of three runs, so that its tail shows
// slow calls and not the machine's hiccups, and compares it with the empty program's.
func (b *bench) traffic(file string) {
	if file == "" {
		fmt.Println("\nRecorded calls: not run; pass -traffic FILE.")
		return
	}
	data, err := os.ReadFile(file)
	must(err)
	h := b.newHome()
	var empty, calls sample
	for line := range strings.Lines(string(data)) {
		var call struct {
			Tool string
			Args map[string]any
		}
		must(json.Unmarshal([]byte(line), &call))
		s := inTurns(3, h.empty, h.call(call.Tool, call.Args, anyReply))
		empty, calls = append(empty, s[0].quantile(0)), append(calls, s[1].quantile(0))
	}
	ratio := func(q float64) string { return fmt.Sprintf("%.2f", float64(calls.quantile(q))/float64(empty.median())) }
	table("Recorded calls", "Empty program", "Ratio: p50", "p99", "slowest")
	row(fmt.Sprint(len(calls)), ms(empty.median()), ratio(0.5), ratio(0.99), ratio(1))
}
