package tools

import (
	"encoding/json"
	"slices"
	"strings"

	"agy-auto/gate/agy/hook"
	"agy-auto/internal/auditlog"
)

// judgedArguments, with pathArguments, are all that the verdict on a known tool other than a subagent's depends on.
var judgedArguments = []string{
	"CommandLine", "Cwd", "BypassSandbox", "RunPersistent", "RequestedTerminalID", "Action", "Input",
	"Url", "ImagePaths", "Query", "IsRegex", "CaseInsensitive", "Includes",
}

// contentWords are in the names of arguments that carry a file's contents, or prose.
var contentWords = []string{
	"content", "text", "body", "data", "prompt", "message", "description", "summary", "old", "new", "patch", "diff", "replace",
}

// Logged returns the call as the audit log names it, and the arguments with which it can be judged again.
// Neither holds what a tool would write into a file. action is nil for a call that could not be analysed.
func Logged(call hook.Call, action *Action) (summary string, args map[string]any) {
	summary = Line(call)
	if action != nil {
		summary = action.Summary
	}
	if anyMayMatter := action != nil && (action.opaque || strings.HasSuffix(call.Tool, "_subagent")); !anyMayMatter {
		args = map[string]any{}
		for name, value := range call.Args.Fields {
			if slices.Contains(judgedArguments, name) || slices.Contains(pathArguments, name) {
				args[name] = value
			}
		}
		return summary, args
	}
	args = auditlog.MapArgs(call.Args.Fields, func(name, value string) string {
		named := func(word string) bool { return strings.Contains(strings.ToLower(name), word) }
		isPath := slices.ContainsFunc(pathWords, named) && strings.HasPrefix(value, "/")
		if strings.Contains(value, "\n") || !isPath && slices.ContainsFunc(contentWords, named) {
			return ""
		}
		return value
	})
	if action.opaque {
		shown, _ := auditlog.MaskArgs(args)
		data, _ := json.Marshal(shown) // they were decoded from JSON
		summary = call.Tool + " " + string(data)
	}
	return summary, args
}
