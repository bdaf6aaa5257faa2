package policy

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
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
			words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'" // commandWords keeps a backslash, so text.Quote will not do.
		}
	}
	return strings.Join(words, " "), nil
}

func needsQuotes(word string) bool {
	return word == "" || strings.ContainsAny(word, shellSyntax) || strings.ContainsFunc(word, unicode.IsSpace)
}

func looksLikeRegexp(entry string) bool {
	program, _, _ := strings.Cut(entry, " ")
	holds := func(mark string) bool { return strings.Contains(entry, mark) }
	return strings.HasPrefix(entry, "^") || strings.HasPrefix(entry, "regex:") || strings.HasSuffix(entry, "$") ||
		spansWords(program) || slices.ContainsFunc([]string{`\s`, `\b`, `\w`, `\d`, " .*", ".+", "\b"}, holds)
}

// spansWords finds terraform.*destroy. At a name's end, as in mkfs.*, a glob and a regular expression mean much the same.
func spansWords(program string) bool {
	return strings.Contains(strings.TrimSuffix(program, ".*"), ".*")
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
