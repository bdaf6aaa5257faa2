package policy

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/internal/fspath"
)

const asPattern = "an entry for each program, or a [[" + keyPatterns + "]] table with name and args"

// cleanCommand reads an entry of hard_deny.commands. The result starts with the program's bare name.
func cleanCommand(written string) (string, error) {
	entry, _ := unwrap(written, "command", "bash", "shell", "run_command")
	entry = strings.TrimPrefix(entry, "$ ") // a prompt, as manuals print it
	if looksLikeRegexp(entry) {
		return "", &noMatchError{written, "it is words and globs, not a regular expression", asPattern}
	}
	words, ok := commandWords(entry)
	if !ok {
		return "", &noMatchError{written, "it must be one command, with no pipe, list, redirection, <placeholder> or variable but $HOME", asPattern}
	}
	if len(words) == 0 || needsQuotes(words[0]) || strings.HasPrefix(words[0], "-") || strings.HasSuffix(words[0], ",") {
		return "", &noMatchError{written, "it must start with one program, or with * for any", asPattern}
	}
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") }); i != 0 {
		return "", respell(written, "a rule does not see the variables before a command", strings.Join(words[max(i, 0):], " "))
	}
	for i, word := range words {
		if needsQuotes(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(words, " "), nil
}

func needsQuotes(word string) bool {
	return word == "" || strings.ContainsAny(word, shellSyntax) || strings.ContainsFunc(word, unicode.IsSpace)
}

func looksLikeRegexp(entry string) bool {
	program, _, _ := strings.Cut(entry, " ")
	return strings.HasPrefix(entry, "^") || strings.HasPrefix(entry, "regex:") || strings.HasSuffix(entry, "$") || strings.Contains(program, ".*") ||
		slices.ContainsFunc([]string{`\s`, `\b`, `\w`, `\d`, " .*", ".+", "\b"}, func(mark string) bool { return strings.Contains(entry, mark) })
}

const shellSyntax = "\"'\\|&;<>()$`#\n"

// commandWords splits a rule as a shell would, and keeps its wildcards.
func commandWords(entry string) (words []string, ok bool) {
	if !strings.ContainsAny(entry, shellSyntax) {
		return strings.Fields(entry), true
	}
	if strings.Contains(entry, "\n") {
		return nil, false
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(entry)) {
		if err != nil {
			return nil, false
		}
		text, ok := wordText(word.Parts)
		if !ok {
			return nil, false
		}
		words = append(words, text)
	}
	return words, true
}

func wordText(parts []syntax.WordPart) (text string, ok bool) {
	for _, part := range parts {
		piece, ok := "~", true
		switch part := part.(type) {
		case *syntax.Lit:
			piece = part.Value
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece, ok = wordText(part.Parts)
		case *syntax.ParamExp:
			ok = text == "" && part.Param != nil && part.Param.Value == "HOME"
		default:
			ok = false
		}
		if !ok {
			return "", false
		}
		text += piece
	}
	return text, true
}

// checkCommandLine reads an entry of fast_allow.commands, which has no wildcards.
func checkCommandLine(entry string) error {
	if line, wrapped := unwrap(entry, "command", "bash", "shell", "run_command"); wrapped || strings.HasSuffix(entry, ":*") {
		return respell(entry, "it is compared with the whole line, exactly", strings.TrimRight(line, ":* "))
	}
	return nil
}

// Names reports whether argv runs the command of a hard_deny rule. The rule's words up to its
// first option must appear in order, and the others anywhere: "kubectl delete -n prod" names
// `kubectl -n=prod delete pod x`. A script is the same command with or without its interpreter.
func Names(command string, argv []string, home string) bool {
	program, args, _ := strings.Cut(command, " ")
	script := withoutInterpreter(argv)
	if !isProgram(program, argv[0]) && !isProgram(program, script[0]) && !isInterpreter(program) {
		return false // before the rule is split, so that rules for other programs cost little
	}
	words, _ := commandWords(args) // cleanCommand has read them
	rule := append([]string{program}, words...)
	ruleScript := withoutInterpreter(rule)
	return runs(rule, argv, home) || runs(rule, script, home) || path.Ext(ruleScript[0]) != "" && runs(ruleScript, script, home)
}

func runs(rule, argv []string, home string) bool {
	if !isProgram(rule[0], argv[0]) {
		return false
	}
	args := splitOptions(argv[1:])
	rest, ordered := args, true
	for _, word := range splitOptions(rule[1:]) {
		if word == "*" || word == "..." || word == "…" {
			continue
		}
		if word == "~" || strings.HasPrefix(word, "~/") {
			word = Literal(home) + word[1:]
		}
		if ordered = ordered && !strings.HasPrefix(word, "-"); !ordered {
			rest = args
		}
		i := slices.IndexFunc(rest, func(arg string) bool { return isArgument(word, arg) })
		if i < 0 && !hasLetters(word, args) {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

// isProgram ignores letter case, as macOS does, and which Python is meant.
func isProgram(pattern, program string) bool {
	pattern, program = unversioned(path.Base(strings.TrimSuffix(pattern, ":*"))), unversioned(path.Base(program))
	return strings.EqualFold(pattern, program) ||
		fspath.IsGlob(pattern) && doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(program))
}

func unversioned(program string) string {
	if name := strings.TrimRight(program, "0123456789."); name == "python" || name == "pip" {
		return name
	}
	return program
}

func isInterpreter(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "source", ".", "python", "node", "ruby", "perl"}, unversioned(path.Base(program)))
}

func withoutInterpreter(argv []string) []string {
	if isInterpreter(argv[0]) {
		if i := slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			return argv[i+1:]
		}
	}
	return argv
}

// splitOptions makes two words of --name=value.
func splitOptions(args []string) (words []string) {
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "-") {
			words = append(words, name, value)
		} else {
			words = append(words, arg)
		}
	}
	return words
}

// isArgument takes ./x and x/ for x. In an argument * also matches a slash, and :* or .* nothing at all.
func isArgument(word, arg string) bool {
	if word == arg || word == "" || arg == "" {
		return word == arg
	}
	word, arg = path.Clean(word), path.Clean(arg)
	if word == arg || !fspath.IsGlob(word) {
		return word == arg
	}
	flat := strings.NewReplacer("/", "\x00", ".*", "*")
	return arg == strings.TrimSuffix(word, ":*") || doublestar.MatchUnvalidated(flat.Replace(word), strings.ReplaceAll(arg, "/", "\x00"))
}

// hasLetters reports whether word is short options, such as -rf, that the arguments give in any grouping.
// Longer words, such as -delete, are one option.
func hasLetters(word string, args []string) bool {
	letters := func(arg string, most int) string {
		rest, ok := strings.CutPrefix(arg, "-")
		if !ok || len(rest) > most || strings.ContainsFunc(rest, func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }) {
			return ""
		}
		return rest
	}
	wanted, given := letters(word, 3), ""
	for _, arg := range args {
		given += letters(arg, 5)
	}
	return wanted != "" && strings.Trim(wanted, given) == ""
}
