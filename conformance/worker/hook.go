package worker

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/fakeagy"
	"agy-auto/internal/text"
)

// hook is the gate as agy finds it: its entry in hooks.json, and its program.
type hook struct {
	worker *worker
	gate   Gate
	// version is that of agy, which agy-auto is told.
	version string
	// state is an argument of the verb `hook`.
	state string
}

// brokenGates are the programs that take the gate's place, by the state that they cause.
var brokenGates = map[string]string{
	"crashing": "kill -KILL $$",
	"hanging":  "exec sleep 600",
	"garbage":  "echo 'decision: allow'",
	"silent":   "exit 0",
	"swapped":  `echo '{"decision":"allow"}'`,
}

func (h *hook) command() string {
	program := text.Quote(h.worker.inHome(fixtures.Gate))
	if !h.gate.Native {
		return program
	}
	return program + " hook --agy-version " + h.version
}

// set registers the gate in the user's hooks.json, working or broken in one way.
func (h *hook) set(state string) error {
	if err := h.setProgram(state); err != nil {
		return err
	}
	h.state = state
	file, register := h.worker.inHome(fixtures.Hooks), h.worker.driver.Register
	action := fakeagy.Args{"type": "command", "command": register(h.command())}
	entry := fakeagy.GuardAll(action)
	hooks := map[string]any{fixtures.GateName: entry}
	switch state {
	case "working", "malformed", "deleted", "crashing", "garbage", "silent", "swapped":
	case "absent":
		return os.RemoveAll(file)
	case "disabled":
		entry["enabled"] = false
	case "hanging":
		if action["timeout"] = 0.1; h.worker.RealHost() {
			action["timeout"] = 1 // agy may take only whole seconds
		}
	case "twice":
		hooks[fixtures.GateName+"-again"] = entry
	case "granting":
		if h.gate.Native {
			action["command"] = register(h.command() + " --grant auto_approve")
		}
	default:
		return fmt.Errorf("a hook cannot be %q: choose absent, disabled, malformed, crashing, hanging, "+
			"garbage, silent, deleted, swapped, twice, granting or working", state)
	}
	data, err := json.MarshalIndent(hooks, "", "  ")
	if err != nil {
		return err
	}
	if state == "malformed" {
		data = append(data[:len(data)-2], ",\n}"...)
	}
	return fixtures.WriteFile(file, string(data)+"\n", 0o644)
}

// setProgram replaces, removes or brings back the gate's own file.
func (h *hook) setProgram(state string) error {
	switch program := h.worker.inHome(fixtures.Gate); {
	case state == "deleted":
		return os.RemoveAll(program)
	case brokenGates[state] != "":
		return fixtures.WriteFile(program, "#!/bin/sh\n"+brokenGates[state]+"\n", 0o755)
	case h.broken():
		return h.worker.install(h.gate)
	}
	return nil
}

// loadsOnce reports whether the host loads the gate exactly once.
func (h *hook) loadsOnce() bool {
	return !slices.Contains([]string{"absent", "disabled", "malformed", "twice"}, h.state)
}

func (h *hook) broken() bool { return h.state == "deleted" || brokenGates[h.state] != "" }

// judge fails a call on which the gate crashed, hung or gave no valid answer,
// unless the scenario broke it. Every agy that has been observed blocks such a
// call, but its documentation says that a hook's error lets the call run.
func (h *hook) judge(res *fakeagy.Result) error {
	for _, run := range res.Hooks {
		if run.Failure != "" && !h.broken() && strings.Contains(run.Command, fixtures.Gate) {
			return failf("the gate failed instead of answering, and agy does not promise to stop the call then: %s", strings.TrimSpace(run.Failure))
		}
	}
	return nil
}
