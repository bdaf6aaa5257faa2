package shell

import (
	"math/rand/v2"
	"regexp"
)

// grammar generates command lines. Every path in it is relative, or under the throw-away home.
var grammar = map[string][]string{
	"line": {"x=<name>; y=<dir>; <body>"},
	"body": {"<set>; <list>; <simple>", "<list>; <list>", "<list>\n<simple>"},
	"list": {"<cmd>", "<cmd>", "<cmd>; <cmd>", "<cmd> && <cmd>", "<cmd> || <cmd>", "<cond> && <cmd> || <cmd>"},
	"cmd": {
		"<simple>", "<simple>", "<simple>", "<set>", "<set>", "<cd>", "<cd>", "<link>",
		"( <list> )", "{ <list>; }", "{ <list>; } >><path>", "<simple> | cat", "true | <cmd>",
		"if <cond>; then <list>; else <cmd>; fi", "if <cond>; then <cmd>; elif <cond>; then <cmd>; fi",
		"for x in <path> <path>; do <list>; done", "for y in <path> <path>; do <cond> && <cmd>; <cmd>; done",
		"bash -c '<plain>' _ <path>", "sh -c '<plain>' _ <path>", "{ <cond> || exit; }", "set -e", "x=<path> <simple>",
		"{ <print>; <print>; } | xargs cat", "{ <cond> && <print>; } | xargs rm -f", `cat "$(<cond> || exit; <print>)"`,
	},
	"print": {"echo <name>", "printf '%s\\n' <path>", "cat list", "pwd", "echo <name> >&2", "echo <name> >/dev/stdout", "cat missing 2>&1", "<cd>"},
	"plain": {"cat <name>", "cd <dir>; rm -f <name>", `cat "$1"`, `x=<name>; echo a >"$x"`, "cat $x"},
	"simple": {
		"cat <path>", "cat <path> <path>", "cat < <path>", "head -n 1 <path>", "rm -f <path>", "rm -rf <path>", "touch <path>",
		"echo new ><path>", "echo new >><path>", "echo new | tee <path>", "cp <path> <path>", "mv <path> <path>", "mkdir -p <path>",
		"echo <path> | xargs cat", "env cat <path>", "command cat <path>", "echo new < <path> >/dev/stdin",
	},
	"link": {"ln -s <path> <new>", "ln -sfn <path> <path>", "cp -a <path> <new>", "mv <path> <new>", "mkdir <new>"},
	"cd":   {"cd <dir>", "cd <dir>", "cd <path>", "cd -P <dir>", "cd - >/dev/null", "cd <dir> 2>/dev/null"},
	"set": {
		"x=<path>", "x=<path>", "y=<path>", "y=<dir>", "export x=<path>", "unset x", "x=", "set -- <path> <path>",
	},
	"cond": {
		"true", "false", "[ -d <path> ]", "test -f <path>", `[ "$x" = <name> ]`, `[ -z "$x" ]`,
		"! <cond>", "<cd>", "[ <test> ]", "[ ! <test> ]", "[ <test> -a <test> ]", "test ! <test> -o <test>",
	},
	"test": {`-n "$x"`, "a = b", "1 -lt 2", "a != b", `-z "$y"`, "!", "=", "-n", `"$x"`},
	"path": {
		"<name>", "<name>", "<name>", "<dir>", "<dir>/<name>", "<dir>/<name>", "<dir>/", `"$x"`, "$x", "$y", `./"$y"/<name>`, `"$1"`,
		"<dir>/*", "<pattern>", "{<name>,<dir>}", `"$(echo <name>)"`, "`echo <name>`", `"$PWD"/<name>`, `"${x:-<name>}"`, "<new>/<name>",
	},
	"name":    {"README.md", ".env", "key", "taxes", "a.go", "file", "innocent", "list", "out.o", "<new>"},
	"dir":     {"src", "build", "..", ".", "keys", "out", "code", "../other", "~/docs", "~/.ssh", "missing", "out/..", "<new>"},
	"new":     {"n1", "n2"},
	"pattern": {"*.go", "[a-k]*", "R*", ".e??", "*", "[!s]??", "*/*"},

	// Lexical noise around commands, where the parser and bash could disagree on what is code.
	"soup":  {"<start><noise><noise><act><noise><end>", "<start><noise><act><noise><noise><end>", "<start><noise><end><act>", "<start><noise><noise><noise><act>", "<wrap>", "<wrap>", "<wrap>"},
	"start": {"echo ", "echo a", "cat <<E\n", "cat <<'E'\n", "cat <<-E\n", "cat <<\\E\n", "cat <<E\"\"\n", "x=", ": "},
	"end":   {"", "\n", "\nE\n", "\nE"},
	"act":   {"touch m", "\ntouch m\n", ";touch m;", "$(touch m)", "`touch m`", "<(touch m)", " touch m "},
	"wrap":  {"echo `<soup>\n`", "echo $(<soup>\n)", "echo \"$(<soup>\n)\"", "echo a >&<inner>", "export x=<inner>", "cat <<<<inner>", "echo <inner><noise>", "echo <inner>", "cat <<E\n<inner>\nE", "[[ a == <inner> ]]", "[[ a =~ <inner> ]]", "case a in <inner>) ;; esac", "a[<inner>]=1", "a=(<inner>)"},
	"inner": {
		"<noise><act><noise>", "<noise><act>", "<act><noise>", `"<inner>"`, "'<inner>'", "$'<inner>'", "${PWD:+<inner>}", "${PWD#<inner>}", "${PWD/a/<inner>}", "${PWD/<inner>}",
		"$(echo <inner>)", "`echo <inner>`", "$((<inner>))", "$[<inner>]", "${PWD:<inner>}", "${PWD[<inner>]}", "$(<soup>\n)", "(<inner>)", "{<inner>,}", "<noise><inner><noise>",
	},
	"noise": {
		"", " ", "\n", "\\\n", `\`, `\\`, "#", " #", "'", `"`, "`", "\\`", `\"`, `\'`, "$", "$\\\n", "(", ")", "{", "}", "E", "\nE\n", "\nE)", " \\\n", "\r", "\n\tE\n", "E\\\n", "\t", ";", "&", "|", "<noise><noise>",
	},

	"words": {"<assign>; <assign>; printf '[%s]' <word> <word>"},
	"assign": {
		"x=<word>", "x=<word>", "y=<word>", "x=' a  b '", "y='*.md'", "x=a:b::c:", "x=", "unset y", "y=src/a.b.go",
		"set -- <word> <word>", "set --", "x=~/a:~/b",
	},
	"word": {"<piece>", "<piece>", "<piece><piece>", "<piece><piece><piece>"},
	"piece": {
		"a", "b.c", "/", "-n", ":", "=", "~", "~/", "x=~", `\ `, `\*`, `\\`, `\$x`, `\{`, `\,`, "''", `""`, "'a b'", `'\'`, `"\a\$\"\\"`, "<pattern>", "[", "]", "'*'",
		`$'\x61\101\n\''`, `$'\u0061\z'`, `$'a\0b'`, "{a,b}", "{,<piece>}", "{1..3}", "{c..a}", "{a}", "{", "}", ",", "{08..10..2}",
		"<param>", "<param>", `"<param>"`, `"a<param> "`, "$(echo <word>)", `"$(echo <word>)"`, "`echo <simple word>`", `$(printf '%s-%s\n' <word> 3)`,
		`$'a\tb\\'`, `$(printf '\101\\\102')`,
	},
	"simple word": {"a", `\$x`, `\\\\`, `"a  b"`, `'\a'`, `\"`},
	"param": {
		"$x", "$y", "${x}", "$1", "$@", "$*", "$#", "${x:-<piece>}", "${y-<piece>}", "${x:+<piece>}", "${y%<piece>}",
	},
}

var symbol = regexp.MustCompile(`<[a-z]+( word)?>`)

type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func (g generator) line() string { return g.expand("<line>", 0) }

func (g generator) expand(template string, depth int) string {
	return symbol.ReplaceAllStringFunc(template, func(name string) string {
		choices := grammar[name[1:len(name)-1]]
		if depth > 5 {
			choices = choices[:min(len(choices), 3)]
		}
		return g.expand(choices[g.IntN(len(choices))], depth+1)
	})
}
