// Package tools turns a call of any of agy's tools, in either generation of
// names, into effects.
package tools

import (
	"encoding/json"
	"fmt"
	"strings"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/effect"
	"agy-auto/gate/shell"
	"agy-auto/gate/vfs"
	"agy-auto/internal/agy"
)

// World is what a call's meaning depends on besides its arguments.
type World struct {
	Home agy.Home
	// Workspace is the first that agy names, project or not. A call without a directory starts there.
	Workspace string
	// Projects are where the agent writes; Scratch is where else it may.
	Projects, Scratch []string
	Env               []string
	// Readonly names programs that only read their operands.
	Readonly []string
	// View is where a command finds its files. The other tools find the machine's.
	View vfs.View
	// SkipsCode leaves unread the shell code that a command's programs start.
	SkipsCode bool
	// Conceal says which files and variables the analysis must not look at.
	Conceal func(effect.Effect) bool
}

// Action is a call, understood.
type Action struct {
	Effects []effect.Effect
	// Summary is the call as a person would name it, whole and not redacted.
	Summary string
	// Dir is where it runs.
	Dir string
	// Command is the shell line of a call that can be confined, and Normalised its canonical form.
	Command, Normalised string
	Form                shell.Form
	// Persistent marks a command for a terminal that keeps its variables.
	Persistent bool
	// Unsandboxed marks a command that asks to run outside agy's own sandbox.
	Unsandboxed bool
	// Scripts are the files that the command runs.
	Scripts []string
	// Search is set for a tool that prints matching lines.
	Search *Search
	// Ambiguous, if set, says which spelling leaves it open what agy would do. It completes "This call ...".
	Ambiguous string

	args hook.Object
	// opaque marks an unknown tool, to which any argument may matter.
	opaque bool
}

// Binding is what an approval of the action covers.
func (a *Action) Binding() string {
	if a.Normalised != "" {
		return a.Normalised
	}
	fields := map[string]any{}
	for name, value := range a.args.Fields {
		// The model words these anew at each try, and they change nothing.
		commentary := name == "toolSummary" || name == "toolAction" || !a.opaque && (name == "Description" || name == "Instruction")
		if !commentary {
			fields[name] = value
		}
	}
	data, _ := json.Marshal(fields) // it was decoded from JSON
	return string(data)
}

// analysis is an Action that is being built.
type analysis struct {
	Action
	world World
}

// Analyse returns what a call would do. An error means that the call is malformed or past a limit.
func Analyse(call hook.Call, world World) (*Action, error) {
	a := &analysis{Action{args: call.Args}, world}
	a.Dir = world.directory(call.Cwd)
	err := a.tool(call.Tool)
	if fault := call.Args.Err(); fault != nil {
		err = fault
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Tool, err)
	}
	if a.Command == "" {
		a.Summary = strings.TrimSpace(call.Tool + " " + a.Summary)
	}
	return &a.Action, nil
}

func (a *analysis) tool(name string) error {
	switch name {
	case "run_command":
		return a.command()
	case "manage_task":
		return a.task()
	case "read_file", "view_file", "view_file_outline", "view_code_item":
		return a.file(effect.Read, effect.Exact)
	case "write_file", "edit_file", "write_to_file", "replace_file_content", "multi_replace_file_content":
		return a.file(effect.Write, effect.Exact)
	case "list_dir":
		return a.file(effect.List, effect.Exact)
	case "find_by_name":
		return a.file(effect.List, effect.Tree)
	case "grep_search":
		a.Search = newSearch(a.args)
		return a.file(effect.Read, effect.Tree)
	case "generate_image":
		return a.paths(a.args.Texts("ImagePaths"), effect.Read, effect.Exact)
	case "read_url_content":
		return a.fetch(a.args.Required("Url"))
	case "invoke_subagent":
		return a.subagents()
	case "define_subagent":
		a.refuseHookless(a.args)
	case "call_mcp_tool":
		a.unknown("mcp_" + a.args.Required("ServerName") + "_" + a.args.Required("ToolName"))
	case "read_resource":
		a.unknown("mcp_" + a.args.Required("ServerName") + "_read_resource")
	case "ask_question", "ask_permission", "list_permissions", "list_resources", "finish", "update_focus", "update_steps",
		"send_message", "manage_subagents", "schedule", "search_web", "command_status":
		// These reach only the user, agy itself or the model's own provider.
	default:
		a.unknown(name)
	}
	return nil
}

func (a *analysis) emit(e effect.Effect) { a.Effects = append(a.Effects, e) }
