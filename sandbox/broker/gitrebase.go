package broker

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"agy-auto/internal/text"
)

// git would run the exec lines of a rebase in its own jail, where the git directory is writable. So each is wrapped in
// a call of the shell that a variable names: under the broker that is a shim, and for the user's own git it is sh.
const (
	execHook     = "rebase-exec"
	execVariable = "AGY_AUTO_SHELL"
	execWrapper  = `"${` + execVariable + `:-sh}" -c `
)

// routeExecLines sends the commands that a rebase has yet to run back to the broker.
func (h *gitHelpers) routeExecLines() error {
	g := h.g
	if !g.args.is("rebase") {
		return nil
	}
	const name = "rebase-merge/git-rebase-todo"
	root, err := os.OpenRoot(g.repo.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	todo, err := text.ReadFile(g.repo.Dir + "/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if wrapped := wrapExecLines(string(todo)); err == nil && wrapped != string(todo) {
		// Under Landlock the file may be a link to one that jailed code cannot read.
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
			return planted(g.repo.Dir + "/" + name)
		}
		return root.WriteFile(name, []byte(wrapped), 0o644)
	}
	return err
}

func wrapExecLines(todo string) string {
	var out strings.Builder
	for line := range strings.Lines(todo) {
		entry := strings.Trim(line, " \t\r\n")
		if end := strings.IndexAny(entry, " \t"); end > 0 && (entry[:end] == "exec" || entry[:end] == "x") {
			if command := strings.TrimLeft(entry[end:], " \t"); !isWrapped(command) {
				line = "exec " + execWrapper + text.SingleQuote(command) + "\n"
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

// isWrapped reports whether a command is the wrapper and one quoted word.
func isWrapped(command string) bool {
	word, opened := strings.CutPrefix(command, execWrapper+"'")
	word, closed := strings.CutSuffix(word, "'")
	return opened && closed && !strings.Contains(strings.ReplaceAll(word, `'\''`, ""), "'")
}
