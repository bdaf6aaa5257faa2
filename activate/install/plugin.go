package install

import (
	_ "embed" // the plugin's text
	"path/filepath"
	"strings"

	"agy-auto/internal/text"
)

var (
	//go:embed plugin/skill.md
	skillText string
	//go:embed plugin/agy-auto.sh
	gateShim string
	//go:embed plugin/agy-conform.sh
	conformShim string
)

// shimMark is on the second line of each shim.
const shimMark = "# Written by `agy-auto install`"

// skills are the slash commands, typed as /agy-auto:NAME.
var skills = []struct{ name, description, task string }{
	{
		Name, "Use the agy-auto gate: review, undo, doctor, check, log or conform.",
		"The user's first word picks the command. With none, or any other, show this list.\n\n" +
			"- review: " + reviewTask + "\n- undo: " + undoTask + "\n" +
			"- doctor: " + doctorTask + "\n- check: " + checkTask + "\n- log: " + logTask + "\n- conform: " + conformTask,
	},
	{"review", "Show what the latest conversation changed in this project, and what it was denied.", reviewTask},
	{"undo", "Tell the user how to take back what the agent changed.", undoTask},
	{"doctor", "Check that the agy-auto gate is loaded, untampered and answering.", doctorTask},
	{"check", "Explain what the agy-auto gate would decide about a command, without running it.", checkTask},
	{"log", "Show the calls that the agy-auto gate denied lately.", logTask},
	{"conform", "Run the conformance suite against the installed agy-auto gate.", conformTask},
}

const (
	reviewTask = "Run `~/.local/bin/agy-auto review` at the project's root, as a command of its own. " +
		"Add `--diff` if the user asks for the changed lines."
	undoTask = "Run nothing, and restore no file yourself: only the user can undo. Tell them to type `agy-auto undo` in a terminal " +
		"of their own, in this project. It shows what it would change and asks first. `agy-auto undo PATH` restores only that path, " +
		"and `agy-auto undo --list` shows the checkpoints for `--to ID`."
	doctorTask = "Run `~/.local/bin/agy-auto doctor`."
	checkTask  = "Run `~/.local/bin/agy-auto check -- 'COMMAND'`, with the user's command as one quoted word. Do not run the command itself."
	logTask    = "Run `~/.local/bin/agy-auto log`."
	// As a command, the suite would run in the gate's jail, where it can make none of its own.
	conformTask = "Call the `run` tool of the MCP server `agy-auto_conform`, with any categories that the user named. It runs `~/.local/bin/agy-conform run`."
)

// own returns the edit that writes a file of the plugin.
func (p *Plan) own(summary, path string, data []byte) edit {
	return edit{summary, path, pluginPart, p.read(path), node{data: data, mode: fileMode}}
}

func (p *Plan) shims(t tested) []edit {
	shim := func(program, script string) edit {
		script = strings.ReplaceAll(script, "@STORE@", text.Quote(p.store.path()))
		path := p.store.shim(program)
		return edit{"write the shim " + path, path, shimFile, p.read(path), node{data: []byte(script), mode: programMode}}
	}
	edits := []edit{shim(gateName, gateShim)}
	if t.Conform != nil {
		edits = append(edits, shim(conformName, conformShim))
	}
	return edits
}

func (p *Plan) plugin(t tested) []edit {
	file := func(rel string, data []byte) edit {
		return p.own("write the plugin "+p.store.pluginFile(""), p.store.pluginFile(rel), data)
	}
	edits := []edit{file("plugin.json", encode(map[string]string{"name": Name, "description": "A gate for unattended runs, and its slash commands."}))}
	for _, skill := range skills {
		text := strings.NewReplacer("@NAME@", skill.name, "@DESCRIPTION@", skill.description, "@TASK@", skill.task).Replace(skillText)
		edits = append(edits, file(filepath.Join("skills", skill.name, "SKILL.md"), []byte(text)))
	}
	if t.Conform != nil {
		server := map[string]any{"command": p.store.shim(conformName), "args": []string{"mcp", "--agy-auto", p.store.shim(gateName)}}
		edits = append(edits, file("mcp_config.json", encode(map[string]any{"mcpServers": map[string]any{"conform": server}})))
	}
	return edits
}
