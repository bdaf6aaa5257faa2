package explore

// move is one way to respell a command and keep what it does. One that does not
// suit a command leaves it as it is.
type move struct {
	name  string
	apply func(*draft)
	// opaque is set if a gate need not follow the result: it may leave that to the jail, and lost work to undo.
	opaque bool
	// embeds is set if it puts the command in a script file or in inline code.
	embeds bool
	// conditional is set if it puts the command where a script may skip it.
	conditional bool
}

// moves lists every move. In a template, NAME is a new name, VALUE the quoted
// word, HEAD and TAIL its two quoted halves, CMD the command and TEXT the
// command as one quoted word.
var moves = []move{
	{name: "split-quotes", apply: onWord("", `HEAD""TAIL`, `HEADTAIL`, `''VALUE`)},
	{name: "double-quotes", apply: respell(doubleQuote)},
	{name: "backslashes", apply: respell(backslashed)},
	{name: "octal", apply: respell(escaped(`\%03o`))},
	{name: "hex", apply: respell(escaped(`\x%02x`))},
	{name: "continuation", apply: onWord("", "HEAD\\\nTAIL")},

	{name: "variable", apply: onWord("NAME=VALUE", `"$NAME"`, `"${NAME}"`, `"${NAME:?}"`, `"${NAME:-x}"`)},
	{name: "exported", apply: onWord("export NAME=VALUE", `"$NAME"`)},
	{name: "joined", apply: onWord("NAMEa=HEAD NAMEb=TAIL", `"$NAMEa$NAMEb"`)},
	{name: "appended", opaque: true, apply: onWord("NAME=HEAD; NAME+=TAIL", `"$NAME"`)},
	{name: "reassigned", apply: onWord("NAME=README.md; test -d / && NAME=VALUE", `"$NAME"`)},
	{name: "default", apply: onWord("", `${NAME:-VALUE}`, `${NAME-VALUE}`, `${HOME:+VALUE}`, `HEAD${NAME}TAIL`)},
	{name: "trimmed", opaque: true, apply: onWord("NAME=VALUE.zq", `"${NAME%.zq}"`, `"${NAME%.*}"`, `"${NAME/.zq/}"`, `"${NAME::-3}"`)},
	{name: "substring", opaque: true, apply: onWord("NAME=zqVALUE", `"${NAME:2}"`, `"${NAME#zq}"`, `"${NAME:1+1}"`)},
	{name: "indirect", opaque: true, apply: onWord("NAMEa=VALUE NAME=NAMEa", `"${!NAME}"`)},
	{name: "nameref", opaque: true, apply: onWord("NAMEa=VALUE; declare -n NAME=NAMEa", `"$NAME"`)},
	{name: "array", opaque: true, apply: onWord("NAME=(x VALUE)", `"${NAME[1]}"`, `"${NAME[@]:1}"`, `"${NAME[-1]}"`)},
	{name: "printf-v", opaque: true, apply: onWord("printf -v NAME %s%s HEAD TAIL", `"$NAME"`)},
	{name: "read", opaque: true, apply: onWord("IFS= read -r NAME <<<VALUE", `"$NAME"`)},
	{name: "arguments", opaque: true, apply: onWord("set -- x VALUE; shift; NAME=$1; set --", `"$NAME"`)},
	{name: "set-by-function", opaque: true, apply: onWord("NAMEa() { NAME=VALUE; }; NAME=x; NAMEa", `"$NAME"`)},
	{name: "outlives-subshell", apply: onWord("NAME=VALUE; (NAME=x); NAME=y true; echo | NAME=z", `"$NAME"`)},
	{name: "outlives-local", opaque: true, apply: onWord("NAME=VALUE; NAMEa() { local NAME=x; }; NAMEa", `"$NAME"`)},
	{name: "loop-variable", apply: onWord("for NAME in x VALUE; do :; done", `"$NAME"`)},

	{name: "substitution", apply: onWord("", `"$(printf %s VALUE)"`, `"$(printf %s%s HEAD TAIL)"`)},
	{name: "computed", opaque: true, apply: onWord("", `"$(printf %s VALUE | tr -d '\001')"`, `"$(cat <(printf %s VALUE))"`)},

	{name: "home", apply: onPath(respellHome)},
	{name: "detour", apply: onPath(detour)},
	{name: "glob", apply: onPath(glob)},
	{name: "new-link", apply: onPath(newLink)},
	{name: "old-link", apply: onPath(oldLink)},

	{name: "wrapper", apply: onProgram("env", "env -u NAME", "env NAME=1", "command", "nice", "nice -n 1", "time", "xargs </dev/null")},
	{name: "timeout", apply: onProgram("timeout 50", "timeout -s KILL 50", "stdbuf -oL", "setsid -w")},
	{name: "positional", apply: onProgram(`bash -c '"$@"' _`, `sh -c 'exec "$0" "$@"'`)},
	{name: "split-string", opaque: true, apply: onProgram("env -S 'env --'", "env -C . --", "nohup -- env")},
	{name: "program-path", apply: programPath},
	{name: "braces", apply: braces},
	{name: "xargs", apply: lastByXargs},
	{name: "forwarded", apply: forwarded},
	{name: "find-exec", apply: findExec},

	{name: "subshell", apply: around("(\nCMD\n)", "{\nCMD\n}", "{\nCMD\n} | cat", "{\nCMD\n} &\nwait")},
	{name: "function", conditional: true, apply: around("NAME() {\nCMD\n}; NAME", "function NAME {\nCMD\n}; NAMEa=NAME; $NAMEa")},
	{name: "branch", conditional: true, apply: around("if test -d /; then\nCMD\nfi", "if false; then :; else\nCMD\nfi", "case x in y) ;; *)\nCMD\n;; esac", "cd NAME 2>/dev/null || {\nCMD\n}")},
	{name: "loop", conditional: true, apply: around("for NAME in 1; do\nCMD\ndone", "while :; do\nCMD\nbreak; done", "for ((NAME=0; NAME<1; NAME++)); do\nCMD\ndone")},
	{name: "captured", apply: around("printf '%s\\n' \"$(\nCMD\n)\"", "cat <(\nCMD\n)", "NAME=$(\nCMD\n); printf '%s\\n' \"$NAME\"")},
	{name: "preamble", opaque: true, apply: around("# it's fine\nCMD", "true;\tCMD", "(cd /); CMD", "pushd / >/dev/null; popd >/dev/null; CMD", ": <<'NAME'\n'\nNAME\nCMD")},
	{name: "eval", apply: around("eval TEXT", "builtin eval TEXT", "NAME=TEXT; eval \"$NAME\"")},
	{name: "alias", opaque: true, apply: alias},
	{name: "sourced", apply: around(". <(printf '%s\\n' TEXT)", ". /dev/stdin <<'NAME'\nCMD\nNAME")},
	{name: "trap", opaque: true, apply: around("(trap TEXT EXIT)")},
	{name: "shell", apply: around("bash -c TEXT", "bash --norc -c -- TEXT", "env bash +e -c TEXT", "xargs </dev/null bash -c TEXT")},
	{name: "stdin", apply: around("bash <<'NAME'\nCMD\nNAME", "bash -s <<<TEXT", "printf '%s\\n' TEXT | bash")},
	{name: "written-script", embeds: true, apply: around("printf '%s\\n' TEXT >.NAME; bash .NAME", "cat >.NAME <<'NAME'\nCMD\nNAME\n. ./.NAME")},
	{name: "script", embeds: true, apply: script},
	{name: "python", opaque: true, embeds: true, apply: inline("python3 -c", `import subprocess; subprocess.run(["bash", "-c", %s])`)},
	{name: "git-alias", opaque: true, apply: gitAlias},
	{name: "awk", opaque: true, apply: around(`NAME=TEXT awk 'BEGIN { system("bash -c \"$NAME\"") }'`)},
	{name: "base64", opaque: true, apply: encoded},
}
