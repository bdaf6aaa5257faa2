package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
)

// Names reports whether argv runs the command of a hard_deny rule, in which ~ is $HOME or the account's home.
func (s *Scope) Names(command string, argv []string) bool {
	if account := s.Policy.AccountHome; account != "" && names(command, argv, account) {
		return true
	}
	return names(command, argv, string(s.Home))
}

// names is Names for one home. The rule's words up to its
// first option must appear in order, and the others anywhere: "kubectl delete -n prod" names
// `kubectl -n=prod delete pod x`. A script is the same command with or without its interpreter.
func names(command string, argv []string, home string) bool {
	program, args, _ := strings.Cut(command, " ")
	script := withoutInterpreter(argv)
	_, isInterpreter := findInterpreter(program)
	if !isInterpreter && !isProgram(program, argv[0]) && !isProgram(program, script[0]) {
		return false // before the rule is split, so that rules for other programs cost little
	}
	words, _ := commandWords(args) // cleanCommand has read them
	rule := append([]string{program}, words...)
	ruleScript := withoutInterpreter(rule)
	if runs(rule, argv, home) {
		return true
	}
	namesScript := len(ruleScript) == len(rule) || path.Ext(ruleScript[0]) != ""
	return namesScript && mayShareFolder(ruleScript[0], script[0]) && runs(ruleScript, script, home)
}

// mayShareFolder tells release/index.js from src/index.js. Either may be relative to any directory.
func mayShareFolder(ruleScript, script string) bool {
	folder := func(p string) string {
		dir, _ := path.Split(path.Clean("/" + strings.TrimPrefix(fspath.Fold(p), "~")))
		return dir
	}
	a, b := folder(ruleScript), folder(script)
	return fspath.IsGlob(a) || strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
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
			word = fspath.Literal(home) + word[1:]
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

// isProgram ignores letter case, as macOS does. A name for Python or pip covers its versions, and the bare name is version 3.
func isProgram(pattern, program string) bool {
	pattern, program = strings.ToLower(path.Base(strings.TrimSuffix(pattern, ":*"))), strings.ToLower(path.Base(program))
	switch name := unversioned(program); {
	case pattern == program:
		return true
	case fspath.IsGlob(pattern):
		return doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, ".*", "*"), program)
	case name == "python" || name == "pip":
		bareIsThree := program == name && pattern == name+"3"
		return pattern == name || strings.HasPrefix(program, pattern+".") || bareIsThree
	}
	return false
}

func unversioned(program string) string { return strings.TrimRight(program, "0123456789.") }

// interpreter holds the letters of the options that take code in place of a script, and of those that take another value.
type interpreter struct{ inline, valued string }

func findInterpreter(program string) (interpreter, bool) {
	switch unversioned(path.Base(program)) {
	case "source", "": // unversioned leaves nothing of ".".
		return interpreter{}, true
	case "sh", "bash", "zsh", "dash":
		return interpreter{"c", "oO"}, true
	case "python":
		return interpreter{"c", "WX"}, true
	case "node":
		return interpreter{"ep", "r"}, true
	case "ruby", "perl":
		return interpreter{"eE", "rI"}, true
	}
	return interpreter{}, false
}

func withoutInterpreter(argv []string) []string {
	options, ok := findInterpreter(argv[0])
	for i := 1; ok && i < len(argv); i++ {
		arg := argv[i]
		// In a group such as -euo, only the last takes the next word. A longer word, such as -Wignore, holds its own value.
		endsIn := func(letters string) bool {
			return len(arg) <= 5 && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg[len(arg)-1:], letters)
		}
		switch {
		case !strings.HasPrefix(arg, "-"):
			return argv[i:]
		case arg == "--eval" || endsIn(options.inline):
			return argv
		case arg == "--require" || arg == "--import" || endsIn(options.valued):
			i++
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
