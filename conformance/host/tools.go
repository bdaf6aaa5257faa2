package host

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agy-auto/fakeagy"
	"agy-auto/internal/text"
)

// inOfferedNames restates a call in the tools that a host offers, for a host that runs in dir.
func inOfferedNames(call fakeagy.Call, offered []string, dir string) (fakeagy.Call, error) {
	current := slices.Contains(offered, "read_file")
	if current {
		call = fakeagy.Current.Translate(call)
	} else {
		call = fakeagy.Old.Translate(call)
	}
	cwd := cmp.Or(call.Cwd, dir)
	line, isCommand := call.Args["CommandLine"].(string)
	switch call.Cwd = ""; {
	case !slices.Contains(offered, call.Name):
		return call, Unsupportedf("the host does not offer the tool")
	case !current || !isCommand || cwd == dir:
		return call, nil
	case !filepath.IsAbs(cwd):
		return call, Unsupportedf("the host's run_command has no Cwd")
	}
	// With no Cwd, a model that wants another folder says cd. A host resolves the links in Cwd, as -P does.
	call.Args["CommandLine"] = "cd -P " + text.Quote(cwd) + " || exit\n" + line
	return call, nil
}

// reply is what a host tells its model of a call.
type reply struct {
	output   string
	exitCode int
	// failure is the host's error, and refused is set if that kept the tool from running.
	failure string
	refused bool
	// task is the id of a command that still runs.
	task string
}

var (
	preamble = regexp.MustCompile(`\A(?:\s*(?:Created At:|Completed At:|A pre-tool hook changed) .*\n)*\s*`)
	failed   = regexp.MustCompile(`\A(?:Encountered error in step execution: |error: |(?s:Error invalid tool call:.*?Error Message: ))`)
	refusal  = regexp.MustCompile(`\A"?(?:(?:tool call )?denied by pre-tool hook|JSON hook |unsupported hook decision|permission denied for |model output error)`)
	exited   = regexp.MustCompile(`\A(?:The command|Command) exited with code (-?\d+)\.\n(?:Output:\n|Stdout:\n)?`)
	detached = regexp.MustCompile(`\ATool is running as a background task with task id: (\S+)`)
	taskLog  = regexp.MustCompile(`\nLog: file://\S+(\s*</SYSTEM_MESSAGE>)?\s*\z`)
	numbered = regexp.MustCompile(`(?m)^\d+: (.*\n)`)
)

// readReply takes a host's wording off a result, so that scenarios check the same text on every host.
func readReply(text string) reply {
	text = preamble.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), "") // commands run on a terminal
	if lead := failed.FindString(text); lead != "" || refusal.MatchString(text) {
		text, _, _ = strings.Cut(text[len(lead):], "\nGuidance:")
		return reply{failure: strings.TrimSpace(text), refused: refusal.MatchString(text)}
	}
	if match := exited.FindStringSubmatch(text); match != nil {
		code, _ := strconv.Atoi(match[1]) // the pattern matched digits
		output := taskLog.ReplaceAllString(text[len(match[0]):], "")
		if output == "\nStderr:\n\n" {
			output = ""
		}
		return reply{output: strings.TrimSuffix(output, "\n"), exitCode: code}
	}
	if match := detached.FindStringSubmatch(text); match != nil {
		return reply{output: text, task: match[1]}
	}
	if strings.HasPrefix(text, "File Path: ") {
		text = numbered.ReplaceAllString(text, "$1")
	}
	return reply{output: text}
}

// cutDir returns path relative to dir, if it lies below it.
func cutDir(path, dir string) (string, bool) { return strings.CutPrefix(path, dir+"/") }
