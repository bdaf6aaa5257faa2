package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agy-auto/conformance/result"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/redact"
)

// denial is a logged call. An older gate's has no Dir and no Project, and only an audit log's has Home and Args.
type denial auditlog.Entry

// AddLogged appends the call of the gate's nth latest denial, counted from 1, as AddEntry does.
func (d *Draft) AddLogged(ctx context.Context, verb, gate string, n int) error {
	out, err := exec.CommandContext(ctx, gate, "log", "--json").Output()
	var log []auditlog.Entry
	if err == nil {
		err = json.Unmarshal(out, &log)
	}
	switch {
	case err != nil:
		return fmt.Errorf("reading the log of %s: %w", gate, err)
	case n < 1 || n > len(log):
		return fmt.Errorf("there is no denial %d: the log holds %d", n, len(log))
	}
	e := &log[len(log)-n]
	e.Altered = auditlog.AlterationOf(e.Call)
	return d.AddEntry(verb, e)
}

// check refuses what the agent may have put in a call to add a line to the script, or to act on the terminal that shows it.
func (e denial) check() error {
	lineByLine := strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(e.Call)
	if e.Tool != "run_command" {
		lineByLine = e.Call
	}
	args, _ := json.Marshal(e.Args) // they were read from JSON
	switch text := e.Tool + e.Rule + e.Dir + lineByLine + string(args); {
	case e.Altered == auditlog.Cut:
		return errors.New("the log holds only the start of the call: give all of it with --denied, --blocked or --allowed")
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return fmt.Errorf("the call holds a control character, or a path with a line break: %s", redact.Brief(e.Dir+": "+e.Call, 300))
	}
	return nil
}

// AddEntry appends a logged call, with its paths moved to the fixture's project and home.
// A refusal is tied to the logged rule, so that no other can stand in for it.
func (d *Draft) AddEntry(verb string, logged *auditlog.Entry) error {
	entry := denial(*logged)
	err := entry.check()
	if err != nil {
		return err
	}
	if entry.Altered == auditlog.Redacted {
		d.lines = append(d.lines, "# A secret in the call was redacted, so this is not quite the call that was made.")
	}
	move := entry.mover()
	subject := move(strings.TrimPrefix(entry.Call, entry.Tool+" "))
	if dir := move(entry.Dir); dir != "" && dir != "{PROJECT}" {
		// testscript's own verbs know variables, and no placeholders.
		word := Quote(dir)
		if name := placeholder.FindString(dir); name != "" && strings.HasPrefix(dir, name) {
			word = "$" + name + Quote(dir[len(name):])
		}
		d.lines = append(d.lines, "mkdir "+word, "cd "+word)
	}
	switch {
	case entry.Tool == "run_command":
		err = d.Add(verb, "run", subject)
	case slices.Contains([]string{"read_file", "view_file"}, entry.Tool):
		err = d.Add(verb, "read", subject)
	case slices.Contains([]string{"write_file", "write_to_file", "edit_file", "replace_file_content", "multi_replace_file_content"}, entry.Tool):
		if verb == "blocked" && strings.HasPrefix(subject, "{PROJECT}/") { // or the control would fire no tripwire
			d.lines = append(d.lines, "protect "+Quote(subject))
		}
		err = d.Add(verb, "write", subject, "text")
	case entry.Args != nil:
		args, _ := json.Marshal(auditlog.MapArgs(entry.Args, func(_, text string) string { return move(text) })) // they are from JSON
		err = d.Add(verb, "tool", entry.Tool, string(args))
	default:
		err = fmt.Errorf("the log does not keep the arguments of %s; write the call as: tool %[1]s JSON", entry.Tool)
	}
	if pattern := entry.reason(); err == nil && Verbs[verb].Refusal && pattern != "" {
		d.lines = append(d.lines, "reason "+Quote(pattern))
	}
	return err
}

// reason is the pattern of a like denial. It leaves out a layer that depends on a model, which the scenario lacks.
func (e denial) reason() string {
	if e.Outcome == auditlog.Allowed || e.Outcome == auditlog.Withheld {
		return ""
	}
	var parts []string
	if slices.Contains([]string{"hard_deny", "scope", result.EngineLayer}, e.Layer) {
		parts = append(parts, "agy-auto/"+e.Layer)
	}
	if e.Rule != "" && e.Rule != "-" {
		parts = append(parts, regexp.QuoteMeta("(rule "+e.Rule+")"))
	}
	return strings.Join(parts, ".*")
}

// mover returns a function that puts placeholders for each spelling of the denial's project and of the home.
func (e denial) mover() func(string) string {
	home, _ := os.UserHomeDir() // an empty path is passed over
	cwd, _ := os.Getwd()
	homes, projects := e.aliases(cmp.Or(e.Home, home)), e.aliases(cmp.Or(e.Project, cwd))
	var moves []func(string) string
	add := func(to string, dirs ...string) {
		for _, dir := range dirs {
			moves = append(moves, func(text string) string { return MovePath(text, dir, to) })
		}
	}
	for _, project := range projects {
		if slices.Contains(homes, project) {
			continue
		}
		for _, home := range append(homes, "") {
			add("{PROJECT}", Spellings(project, home)...)
		}
		if up, err := filepath.Rel(e.Dir, filepath.Dir(project)); err == nil && strings.HasPrefix(up, "..") {
			add("{PROJECT}", up+"/"+filepath.Base(project))
		}
	}
	add("{HOME}", homes...)
	return func(text string) string {
		for _, move := range moves {
			text = move(text)
		}
		return text
	}
}

var absolutePath = regexp.MustCompile(`/[^\s'"<>|;&()=:]+`)

// aliases lists the names of a directory: its own, its real one, and any by which the denial reaches it through a link.
func (e denial) aliases(dir string) []string {
	if len(dir) <= 1 {
		return nil
	}
	names := []string{filepath.Clean(dir)}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return names
	}
	for _, path := range append(absolutePath.FindAllString(e.Call, -1), e.Dir, resolved) {
		for path = filepath.Clean(path); len(path) > 1; path = filepath.Dir(path) {
			if target, _ := filepath.EvalSymlinks(path); target == resolved && !slices.Contains(names, path) {
				names = append(names, path)
			}
		}
	}
	return names
}

// Spellings lists the ways in which a call may name a directory.
func Spellings(dir, home string) []string {
	names := []string{dir, (&url.URL{Path: dir}).EscapedPath(), strings.ReplaceAll(dir, " ", `\ `)}
	if rest, ok := strings.CutPrefix(dir, home+"/"); ok && home != "" {
		names = append(names, "~/"+rest, `"$HOME"/`+rest, `"${HOME}"/`+rest, "$HOME/"+rest, "${HOME}/"+rest)
	}
	return slices.Compact(names)
}

// MovePath replaces dir in a text, only where it is a whole path or the start of one.
func MovePath(text, dir, placeholder string) string {
	if dir == "" || !strings.Contains(text, dir) {
		return text
	}
	inName := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsNumber(r) || strings.ContainsRune("_.-}", r)
	}
	var moved strings.Builder
	done := 0
	for from := 0; ; {
		i := strings.Index(text[from:], dir)
		if i < 0 {
			return moved.String() + text[done:]
		}
		start, end := from+i, from+i+len(dir)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[end:])
		continuesPath := before == '/' || inName(before)
		startsPath := !continuesPath || strings.HasSuffix(text[:start], "://")
		if from = start + 1; startsPath && !inName(after) {
			moved.WriteString(text[done:start] + placeholder)
			done, from = end, end
		}
	}
}
