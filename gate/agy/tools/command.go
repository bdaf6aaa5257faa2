package tools

import (
	"runtime"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/shell"
)

func (a *analysis) command() error {
	a.Command = a.args.Required("CommandLine")
	a.Summary, a.Unsandboxed = a.Command, a.args.Bool("BypassSandbox")
	a.Dir = a.world.directory(a.args.Text("Cwd"), a.Dir)
	a.vetCwd(a.args.Text("Cwd"))
	a.Persistent = a.args.Bool("RunPersistent") || a.args.Text("RequestedTerminalID") != ""
	line, err := a.shell(a.Command, a.Persistent)
	a.Effects, a.Normalised, a.Scripts, a.Form = line.Effects, line.Normalised, line.Scripts, line.Form
	return err
}

func (a *analysis) shell(command string, persistent bool) (shell.Analysis, error) {
	return shell.Analyse(shell.Input{
		Command: command, Dir: a.Dir, Env: a.world.Env, Zsh: runtime.GOOS == "darwin", Persistent: persistent, SkipsCode: a.world.SkipsCode,
		Untrusted: slices.Concat(a.world.Projects, a.world.Scratch), Readonly: a.world.Readonly, Conceal: a.world.Conceal, View: a.world.View,
	})
}

// answers are what a person types at a program's prompt.
var answers = []string{"", "y", "n", "yes", "no", "q", "quit", "exit", "\x03", "\x04", "\x1b[a", "\x1b[b"}

// statefulBuiltins change what the next typed line means.
var statefulBuiltins = []string{"cd", "pushd", "popd", "alias", "export", "set", "shopt", "exec", "trap", "hash"}

// editsLine reports whether a shell at a terminal acts on a character before it reads the line: a control key, or history's "!".
func editsLine(r rune) bool {
	isControl := r < ' ' || r == 0x7f
	return r == '!' || isControl && r != '\n' && r != '\r'
}

func (a *analysis) task() error {
	action, input := a.args.Required("Action"), a.args.Text("Input")
	if input == "" && slices.Contains([]string{"list", "kill", "status"}, action) {
		return nil
	}
	a.Summary = action + " " + input
	typed := strings.ToLower(strings.Trim(input, " \r\n"))
	if slices.Contains(answers, typed) || strings.Trim(typed, "0123456789") == "" {
		return nil
	}
	// The reader may be a shell, so the text is judged as a command. It may as
	// well be a REPL or a remote host, and it cannot be confined after the fact.
	line, err := a.shell(strings.ReplaceAll(input, "\r", "\n"), true)
	plain := err == nil && strings.HasSuffix(input, "\n") && len(line.Effects) > 0 && !strings.ContainsFunc(input, editsLine)
	for _, e := range line.Effects {
		stateful := e.Kind == effect.Invoke && slices.Contains(statefulBuiltins, e.Argv[0])
		plain = plain && !stateful && e.Kind != effect.Run
		if e.Kind != effect.Run {
			a.emit(e)
		}
	}
	if !plain {
		a.emit(effect.Effect{Kind: effect.UnknownTool, Name: "send_input", Detail: "text typed into a running program"})
	}
	return nil
}
