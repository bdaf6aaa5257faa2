package tools

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"agy-auto/gate/effect"
)

// ownServer prefixes ownTools: those of the plugin's MCP server, which only read.
const ownServer = "mcp_agy-auto_conform_"

var ownTools = []string{"doctor", "check", "review", "log", "policy", "list", "run"}

// Words in the name of an unknown tool that tell what it does with a path.
var (
	writingWords  = []string{"write", "edit", "create", "move", "rename", "copy", "append", "patch", "replace", "save", "sed"}
	deletingWords = []string{"delete", "remove"}
)

// unknown records a tool that the gate cannot see into. What its arguments
// plainly name is judged as well, so that no model is asked about a key.
func (a *analysis) unknown(name string) {
	if tool, ok := strings.CutPrefix(name, ownServer); ok && slices.Contains(ownTools, tool) {
		return
	}
	if name == ownServer+"undo" || asksForUndo(a.args.Fields) {
		a.emit(effect.Effect{Kind: effect.ControlAgent, Detail: "agy-auto undo"})
	}
	a.opaque = true
	a.Summary = a.Binding()
	a.emit(effect.Effect{Kind: effect.UnknownTool, Name: name, Detail: "the tool " + name})
	guess := effect.Effect{Kind: effect.Read}
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' }) {
		if slices.Contains(writingWords, word) {
			guess.Kind = effect.Write
		} else if slices.Contains(deletingWords, word) {
			guess.Kind = effect.Delete
		}
	}
	a.mentions(guess, "", a.args.Fields)
}

// commandWords are in the names of arguments that hold something to run.
var commandWords = []string{"command", "cmd", "script", "code", "exec", "program", "args", "argv"}

// asksForUndo reports whether a tool is given `agy-auto undo` to run. Its server has no jail, so nothing else would stop that.
func asksForUndo(args map[string]any) bool {
	words := strings.FieldsFunc(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(commandsIn(args)), func(r rune) bool {
		return r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return slices.Contains(words, "agy-auto") && slices.Contains(words, "undo")
}

func commandsIn(args map[string]any) (text string) {
	for name, value := range args {
		if nested, ok := value.(map[string]any); ok {
			text += commandsIn(nested)
		} else if slices.ContainsFunc(commandWords, func(word string) bool { return strings.Contains(strings.ToLower(name), word) }) {
			text += fmt.Sprintln(value)
		}
	}
	return text
}

// pathWords are in the names of arguments that hold a local path.
var pathWords = []string{"path", "file", "dir", "folder", "source", "destination", "notebook"}

func (a *analysis) mentions(guess effect.Effect, argument string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			a.mentions(guess, strings.ToLower(name), value[name])
		}
	case []any:
		for _, item := range value {
			a.mentions(guess, argument, item)
		}
	case string:
		named := slices.ContainsFunc(pathWords, func(word string) bool { return strings.Contains(argument, word) })
		if value != "" && (named || strings.HasPrefix(a.world.Local(value), string(a.world.Home)) || isFileURL(value)) {
			_ = a.touch(guess, value) // what is no path names no file
		}
	}
}
