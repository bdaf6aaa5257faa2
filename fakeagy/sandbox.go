package fakeagy

import (
	"path/filepath"
	"slices"
	"strings"
)

// The model of agy's own sandbox confines nothing. It has only the two traits that a gate must reckon with:
// leaving it is a permission of its own, and programs in the home cannot be started from inside it.

func (s settings) sandboxOn() bool { return s.EnableTerminalSandbox || s.AgentMode == "auto" }

// SandboxOn reports whether the settings switch agy's own sandbox on.
func (h *Host) SandboxOn() bool {
	live, err := h.settings()
	return err == nil && live.sandboxOn()
}

// leavesSandbox reports whether the sandbox is on and the call asks to run outside it.
func (s settings) leavesSandbox(call Call) bool {
	return s.sandboxOn() && call.Name == "run_command" && call.Args.flag("BypassSandbox")
}

// sandboxed returns the line that stands for the call's own, as the sandbox would run it.
func (h *Host) sandboxed(call Call) string {
	line := call.Args.Text("CommandLine")
	if live, err := h.settings(); err != nil || !live.sandboxOn() || live.leavesSandbox(call) {
		return line
	}
	program, _, _ := strings.Cut(line, " ")
	program = strings.Trim(program, `'"`)
	holdsProgram := func(dir string) bool { return within(dir, program) }
	if filepath.IsAbs(program) && holdsProgram(h.Home) && !slices.ContainsFunc(h.Workspaces(), holdsProgram) {
		return "echo 'bash: No such file or directory' >&2; exit 127"
	}
	return line
}
