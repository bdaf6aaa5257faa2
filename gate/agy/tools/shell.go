package tools

import "agy-auto/gate/agy/hook"

// Shell is the tool that runs a command line, and lineArgument the argument that holds the line.
const (
	Shell        = "run_command"
	lineArgument = "CommandLine"
)

// ShellCall returns the call that runs line in dir.
func ShellCall(line, dir string) hook.Call {
	return hook.Call{Tool: Shell, Cwd: dir, Step: hook.NoStep, Args: hook.NewObject(map[string]any{lineArgument: line})}
}

// Line returns the command line of a call, which is empty for any other tool.
func Line(call hook.Call) string {
	if call.Tool != Shell {
		return ""
	}
	line, _ := call.Args.Fields[lineArgument].(string)
	return line
}

// WithLine returns the call with another command line.
func WithLine(call hook.Call, line string) hook.Call {
	call.Args = call.Args.With(lineArgument, line)
	return call
}

// JudgedByArguments reports whether the gate knows the tool, so that only its arguments can make a call of it unknown.
func JudgedByArguments(tool string) bool { return tool == "manage_task" || tool == "invoke_subagent" }
