package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// noMatchError is an entry that would match nothing, with how to write what its author meant.
// In a list that denies, it stops the policy from loading. In one that allows, the entry
// is left out, which fails closed too, and `policy check` reports it.
type noMatchError struct{ entry, why, instead string }

func (e *noMatchError) Error() string {
	return fmt.Sprintf("holds %q, which matches nothing: %s; write %s", e.entry, e.why, e.instead)
}

// respell suggests another entry, quoted as TOML takes it.
func respell(entry, why, instead string) error {
	return &noMatchError{entry, why, text.TOMLString(instead)}
}

// clean returns the one spelling of a list entry that the matchers expect.
func (f form) clean(entry string) (string, error) {
	if f == anyText {
		return entry, nil
	}
	if f != commandLine {
		if err := checkCharacters(entry); err != nil {
			return "", err
		}
	}
	switch f {
	case branch:
		return cleanBranch(entry)
	case domain:
		return cleanDomain(entry)
	case command:
		return cleanCommand(entry)
	case commandLine:
		return entry, checkCommandLine(entry)
	case program:
		return cleanProgram(entry)
	case tool:
		return cleanTool(entry)
	case variable:
		return cleanVariable(entry)
	}
	return f.cleanPath(entry)
}

// checkCharacters finds what a word processor or a chat window leaves in pasted text.
func checkCharacters(entry string) error {
	invisible := func(r rune) bool { return unicode.Is(unicode.Cf, r) }
	if visible := strings.TrimFunc(entry, invisible); visible != entry || strings.ContainsRune(entry, '\u200b') {
		return respell(entry, "it has an invisible character", strings.ReplaceAll(visible, "\u200b", ""))
	}
	const quotes = "\"'`“”‘’"
	bare := strings.Trim(entry, quotes)
	enclosed := !strings.HasPrefix(entry, bare) && !strings.HasSuffix(entry, bare)
	if enclosed && !strings.ContainsAny(bare, quotes) {
		return respell(entry, "the inner quotes would be part of the name", bare)
	}
	return nil
}

func (f form) cleanPath(written string) (string, error) {
	if err := checkPath(written); err != nil {
		return "", err
	}
	entry := withTilde(withSlashes(written))
	if f == projectGlob {
		entry = strings.TrimPrefix(entry, "/") // as in .gitignore
	}
	entry = path.Clean(entry)
	first, _, _ := strings.Cut(entry, "/")
	switch {
	case !doublestar.ValidatePattern(entry):
		return "", fmt.Errorf("holds %q, which is not a valid glob", entry)
	case startsUnexpanded(entry):
		return "", fmt.Errorf("holds %q, but only ~ and $HOME are expanded", entry)
	case first == ".." || f == projectGlob && first == "~":
		return "", fmt.Errorf("holds %q, but a relative path must lie in the project", entry)
	case namesVariable(entry):
		const instead = "~/ for the home, a relative path for the project, or * for any name"
		return "", &noMatchError{written, "only a leading ~ or $HOME is expanded", instead}
	case f == outsideGlob && first != "~" && first != "":
		return "", respell(written, "a relative path lies in the project", "~/"+entry)
	case !fspath.IsGlob(entry):
		return entry, nil
	}
	parts := splitGlob(strings.ReplaceAll(entry, ", ", listSeparator(entry)))
	for i, part := range parts {
		parts[i] = asMeant(part)
	}
	return strings.Join(parts, "/"), nil
}

// cleanDirectory reads a setting that names one directory, with no wildcards.
func cleanDirectory(written string) (string, error) {
	dir := withTilde(written)
	if startsUnexpanded(dir) || namesVariable(dir) {
		return "", fmt.Errorf(`is %q, but only a leading ~ or $HOME is expanded; write the path out, as in "~/audit"`, written)
	}
	if dir == "" {
		return "", nil
	}
	return path.Clean(dir), nil
}

func withTilde(entry string) string {
	for _, home := range []string{"$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(entry+"/", home+"/"); ok {
			return "~/" + rest
		}
	}
	return entry
}

// startsUnexpanded finds $DIR/x and ~user/x.
func startsUnexpanded(entry string) bool {
	first, _, _ := strings.Cut(entry, "/")
	return strings.HasPrefix(first, "$") || first != "~" && strings.HasPrefix(first, "~")
}

// splitGlob keeps {src/gen,docs} in one part.
func splitGlob(entry string) (parts []string) {
	depth, start := 0, 0
	for i := 0; i < len(entry); i++ {
		switch c := entry[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '/' && depth == 0:
			parts, start = append(parts, entry[start:i]), i+1
		}
	}
	return append(parts, entry[start:])
}

// listSeparator drops the space that people type in {a, b}.
func listSeparator(entry string) string {
	if strings.Contains(strings.ReplaceAll(entry, `\{`, ""), "{") {
		return ","
	}
	return ", "
}

// checkPath finds the notations of other tools.
func checkPath(entry string) error {
	if strings.ContainsAny(entry, "\b\t\n\f\r") {
		unescaped := strings.NewReplacer("\b", "/b", "\t", "/t", "\n", "/n", "\f", "/f", "\r", "/r", `\`, "/").Replace(entry)
		return respell(entry, "in double quotes a backslash starts an escape", unescaped)
	}
	if rest, ok := strings.CutPrefix(entry, "file://"); ok {
		return respell(entry, "it is a URL", rest)
	}
	if len(entry) > 2 && entry[1] == ':' && strings.ContainsAny(entry[2:3], `/\`) {
		return respell(entry, "it starts with a drive letter", "/mnt/"+strings.ToLower(entry[:1])+strings.ReplaceAll(entry[2:], `\`, "/"))
	}
	holds := func(mark string) bool { return strings.Contains(entry, mark) }
	if strings.HasPrefix(entry, "{/") || slices.ContainsFunc([]string{"{~/", ",~/", " ~/", ":~/", ";~/"}, holds) {
		return &noMatchError{entry, "only an entry's start can name the home or /", "an entry for each path"}
	}
	if entry[0] == '!' {
		return &noMatchError{entry, "! does not make an exception", `narrower globs in the other entries, or '\!' for a name that starts so`}
	}
	endOrChoice := !path.IsAbs(entry) && (strings.HasSuffix(entry, "$") || holds("|"))
	if entry[0] == '^' || holds(`.*\.`) || endOrChoice {
		asGlob := strings.NewReplacer(`.*\.`, "**/*.", ".*", "**", ".+", "**", `\.`, ".", "(", "{", ")", "}", "|", ",")
		return respell(entry, "a path is a glob, not a regular expression", asGlob.Replace(strings.Trim(entry, "^$")))
	}
	return nil
}

// withSlashes reads a backslash as Windows does, except before a character that may need an escape.
func withSlashes(entry string) string {
	escapable := fspath.GlobCharacters + "]},!$ ()"
	if !strings.Contains(entry, "/") {
		escapable = "?[]{},!$ ()" // src\*.py, src\\lib
	}
	out := []byte(entry)
	for i := 0; i < len(out); i++ {
		switch {
		case out[i] != '\\':
		case i+1 < len(out) && strings.IndexByte(escapable, out[i+1]) >= 0:
			i++
		default:
			out[i] = '/'
		}
	}
	return string(out)
}

// namesVariable finds $USER, ${PROJECT}, {HOME} and %APPDATA%, but not a route such as $id.tsx.
func namesVariable(entry string) bool {
	for i, c := range entry {
		if !strings.ContainsRune("${%", c) || i > 0 && entry[i-1] == '\\' {
			continue
		}
		rest := strings.TrimLeft(entry[i+1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")
		end := [...]string{"/", "}", "%"}[strings.IndexRune("${%", c)]
		if nameLength := len(entry[i+1:]) - len(rest); nameLength > 2 && strings.HasPrefix(rest+"/", end) {
			return true
		}
	}
	return false
}

// asMeant mends one part of a glob whose wildcards would not match what they seem to.
func asMeant(part string) string {
	switch {
	case strings.Contains(part, `\`):
	case strings.HasPrefix(part, "**") && strings.Trim(part, "*") != "": // **.py
		return "**/*" + strings.TrimLeft(part, "*")
	case strings.Contains(part, "{{") && !strings.ContainsAny(part, ",*"): // {{cookiecutter.name}}
		return fspath.Literal(part)
	case strings.Contains(part, "{") && !strings.ContainsAny(part, ",*?[]"), // a name such as {id}, or a choice of one
		strings.HasPrefix(part, "[") && !strings.ContainsAny(part, ",*?{}"): // a route such as [id].tsx, or a class
		return "{" + part + "," + fspath.Literal(part) + "}"
	}
	return part
}

func cleanProgram(entry string) (string, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(entry, ":*"), " *")
	if strings.ContainsAny(name, " \t,*?") {
		return "", &noMatchError{entry, "each entry is one program, whatever its arguments", "its name alone, or the whole line in fast_allow.commands"}
	}
	return path.Base(name), nil
}

// cleanTool also takes the names that agy's own rules and other agents give an MCP tool.
func cleanTool(entry string) (string, error) {
	name, wrapped := unwrap(entry, "mcp")
	if server, tool, ok := strings.Cut(name, "/"); ok {
		name = "mcp_" + server + "_" + tool
	} else if wrapped {
		name = "mcp_" + name + "_*"
	}
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		server, tool, found := strings.Cut(rest, "__")
		if !found {
			tool = "*"
		}
		name = "mcp_" + server + "_" + tool
	}
	if _, err := path.Match(name, ""); err != nil || strings.ContainsAny(name, " ,()|") {
		return "", &noMatchError{entry, "it is not one tool's name or glob", `an entry such as "mcp_github_get_*" for each`}
	}
	return name, nil
}

func cleanVariable(entry string) (string, error) {
	if name, _, assigns := strings.Cut(entry, "="); assigns {
		return "", respell(name+"=…", "the value comes from your environment", name)
	}
	if strings.ContainsAny(entry, " ,") {
		return "", &noMatchError{entry, "each entry is one variable", "an entry for each"}
	}
	return strings.Trim(entry, "${}"), nil
}

// unwrap takes a rule out of the notation kind(rule), if it is of one of these kinds.
func unwrap(entry string, kinds ...string) (string, bool) {
	kind, rule, _ := strings.Cut(entry, "(")
	if rule, closed := strings.CutSuffix(rule, ")"); closed && slices.Contains(kinds, strings.ToLower(kind)) {
		return strings.TrimSpace(rule), true
	}
	return entry, false
}
