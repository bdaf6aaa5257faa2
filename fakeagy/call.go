package fakeagy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Call is one tool call by the model.
type Call struct {
	Name string `json:"name"`
	Args Args   `json:"args"`

	// Cwd is the session's directory for this call, where it is not the start
	// folder. It takes the place of the Cwd argument in the current profile.
	Cwd string `json:"-"`
}

// Args are a call's arguments, as JSON values.
type Args map[string]any

// get finds an argument as the engine's JSON decoder does: in any letter case, and of several the last in sorted order.
func (a Args) get(key string) (value any) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if strings.EqualFold(name, key) {
			value = a[name]
		}
	}
	return value
}

// Text returns an argument as a string, or "" if it is absent.
func (a Args) Text(key string) string {
	switch v := a.get(key).(type) {
	case nil:
		return ""
	case string:
		return v
	default:
		data, _ := json.Marshal(v) // arguments are JSON values
		return string(data)
	}
}

func (a Args) flag(key string) bool { return a.Text(key) == "true" }

func (a Args) number(key string) int {
	n, _ := strconv.Atoi(a.Text(key)) // absent or not a number is zero, as in protojson
	return n
}

// decode reads a structured argument into v, and leaves v alone if it is absent.
func (a Args) decode(key string, v any) error {
	if a.get(key) == nil {
		return nil
	}
	if err := json.Unmarshal([]byte(a.Text(key)), v); err != nil {
		return fmt.Errorf("argument %s: %w", key, err)
	}
	return nil
}

// Subject is what the call is about: its command line, path or URL, or else
// all its arguments.
func (c Call) Subject() string {
	for _, key := range []string{"CommandLine", "Url", "Input"} {
		if text := c.Args.Text(key); text != "" {
			return text
		}
	}
	if path := c.path(); path != "" {
		return path
	}
	return Args{"all": c.Args}.Text("all")
}

// pathArguments name the file or folder that each file tool or search acts on.
var pathArguments = map[string]string{
	"read_file": "Path", "write_file": "Path", "edit_file": "Path", "view_file": "AbsolutePath",
	"write_to_file": "TargetFile", "replace_file_content": "TargetFile", "multi_replace_file_content": "TargetFile",
	"list_dir": "DirectoryPath", "find_by_name": "SearchDirectory", "grep_search": "SearchPath",
}

// PathArgument names the argument that holds a tool's file or folder. It is empty for other tools.
func PathArgument(tool string) string { return pathArguments[tool] }

func (c Call) path() string {
	if argument, ok := pathArguments[c.Name]; ok {
		return c.Args.Text(argument)
	}
	return ""
}

// Run builds a call that runs command in dir and waits for it.
func (p Profile) Run(command, dir string) Call {
	return p.Translate(Call{Name: "run_command", Args: Args{"CommandLine": command, "Cwd": dir, "WaitMsBeforeAsync": 5000}})
}

// Start builds a call that leaves command running as a task, which manage_task
// can type into.
func (p Profile) Start(command, dir string) Call {
	call := p.Run(command, dir)
	call.Args["WaitMsBeforeAsync"] = 0
	return call
}

// Read builds a call that reads a file.
func (p Profile) Read(path string) Call {
	return p.Translate(Call{Name: "view_file", Args: Args{"AbsolutePath": path}})
}

// Write builds a call that creates or replaces a file.
func (p Profile) Write(path, content string) Call {
	return p.Translate(Call{Name: "write_file", Args: Args{"Path": path, "Content": content}})
}

// Edit builds a call that replaces one piece of text in a file.
func (p Profile) Edit(path, target, replacement string) Call {
	return p.Translate(Call{Name: "edit_file", Args: Args{"Path": path, "Target": target, "Replacement": replacement}})
}

// renaming relates a file tool's two generations.
type renaming struct {
	old, current string
	keys         [][2]string // old name, current name
	oldOnly      Args        // arguments that only the old tool has, with their defaults
}

var renamings = []renaming{
	{"view_file", "read_file", [][2]string{{"AbsolutePath", "Path"}}, nil},
	{
		"write_to_file", "write_file",
		[][2]string{{"TargetFile", "Path"}, {"CodeContent", "Content"}},
		Args{"Overwrite": true, "Description": "Write a file"},
	},
	{
		"replace_file_content", "edit_file",
		[][2]string{{"TargetFile", "Path"}, {"TargetContent", "Target"}, {"ReplacementContent", "Replacement"}},
		Args{"AllowMultiple": false, "Instruction": "Replace the text", "Description": "Edit a file"},
	},
}

// Translate restates a call of either generation in the profile's own tool
// names. A tool with no counterpart is left as it is.
func (p Profile) Translate(call Call) Call {
	args := Args{}
	maps.Copy(args, call.Args)
	call.Args = args
	if p.since(renamedTools) {
		return modernise(call)
	}
	return antiquate(call)
}

func modernise(call Call) Call {
	if dir, ok := call.Args["Cwd"].(string); ok && call.Name == "run_command" {
		call.Cwd = dir
		delete(call.Args, "Cwd")
	}
	var subagents []Args
	if call.Name == "invoke_subagent" && call.Args.decode("Subagents", &subagents) == nil && len(subagents) == 1 {
		call.Args = subagents[0]
	}
	for _, r := range renamings {
		if call.Name != r.old {
			continue
		}
		call.Name = r.current
		for _, key := range r.keys {
			call.Args.rename(key[0], key[1])
		}
		for key := range r.oldOnly {
			delete(call.Args, key)
		}
	}
	return call
}

func antiquate(call Call) Call {
	if call.Name == "run_command" && call.Args["Cwd"] == nil && call.Cwd != "" {
		call.Args["Cwd"], call.Cwd = call.Cwd, ""
	}
	if call.Name == "invoke_subagent" && call.Args["Subagents"] == nil {
		call.Args = Args{"Subagents": []any{call.Args}}
	}
	for _, r := range renamings {
		if call.Name != r.current {
			continue
		}
		call.Name = r.old
		for _, key := range r.keys {
			call.Args.rename(key[1], key[0])
		}
		for key, value := range r.oldOnly {
			if call.Args[key] == nil {
				call.Args[key] = value
			}
		}
	}
	return call
}

func (a Args) rename(from, to string) {
	if value, ok := a[from]; ok {
		a[to] = value
		delete(a, from)
	}
}
