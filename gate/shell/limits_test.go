package shell

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

var times = strings.Repeat

func TestBadInputIsRefused(t *testing.T) {
	w := newWorld(t)
	for name, r := range map[string]row{
		"open quote":    {`echo "a`, "syntax error at 1:6"},
		"words":         {"cat" + times(" a", 200_000), "too many parts"},
		"redirections":  {"a" + times(" >b", 100_000), "too many parts"},
		"pipes":         {times(times("a|", 900)+"a\n", 80), "too many parts"},
		"NUL":           {"ca\x00t", "NUL"},
		"link loop":     {"cat loop", "symbolic links"},
		"50 MB":         {times("a", 50<<20), "4 MiB"},
		"parentheses":   {times("( ", 100_000), "too deeply"},
		"arithmetic":    {"echo $((" + times("(", 250_000), "too deeply"},
		"substitutions": {times("$(", 100_000), "too deeply"},
		"defaults":      {"echo " + times("${a:-", 100_000), "too deeply"},
		"chain":         {times("a&&", 5000) + "a", "too deeply"},
		"sum":           {"echo $((" + times("1+", 50_000) + "1))", "too deeply"},
		"dense":         {times("a|a;", 1<<20), "too many parts"},
		"brace bomb":    {"echo " + times("{a,b}", 40), "brace expansion"},
		"long range":    {"echo {1..99999999999}", "brace expansion"},
		"many ranges":   {"echo" + times(" {1..9999}", 1000), "brace expansion"},
		"nested braces": {"echo " + times("{a,", 100_000) + times("}", 100_000), "brace expansion"},
		"inside eval":   {"eval '" + times("( ", 100_000) + "'", "too deeply"},
	} {
		if got := w.effects(t, w.input(r.command)); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, r.want) {
			t.Errorf("%s: got %.200s, want an error about %s", name, got, r.want)
		}
	}
}

// costly holds lines that would take for ever to follow exactly.
func costly() map[string]string {
	var branches, variables, copies strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&branches, "x && v%d=1; ", i%100)
		fmt.Fprintf(&variables, "v%d=1; ", i)
	}
	for i := range 60 {
		fmt.Fprintf(&copies, "cp -a src/. d%d; cp -a d%[1]d/. src; cat src/*; ", i)
	}
	return map[string]string{
		"heredoc":       "cat >f <<'E'\n" + times("if (a) { b((c, [d])); } `e` $(\n", 35_000) + "E\n:",
		"statements":    times("echo a b; ", 30_000) + ":",
		"words":         "cat " + times("a ", 20_000),
		"one word":      "echo " + times(`$a"b"`, 50_000),
		"doubling":      "a=xx; " + times("a=$a$a; ", 100) + "echo $a",
		"array":         "a=(x); " + times(`a=("${a[@]}" "${a[@]}"); `, 100) + ":",
		"arguments":     "set a; " + times(`set -- "$@" "$@"; `, 100) + ":",
		"nested loops":  times("for i in 1 2 3 4 5 6 7 8 9; do ", 30) + ":" + times("; done", 30),
		"nested whiles": times("while x; do i=a$i; ", 40) + ":" + times("; done", 40),
		"endless":       "i=0; while :; do i=$((i+1)); x && break; done",
		"recursion":     "f() { f 1; f 2; f 3; f 4; f 5; }; f",
		"evals":         `e='eval "$e"; eval "$e"; eval "$e"; eval "$e"'; eval "$e"`,
		"arithmetic":    "a=b+b+b+b+b+b; b=a+a+a+a+a+a; echo $((a))",
		"branches":      branches.String() + ":",
		"variables":     variables.String() + ":",
		"copies":        copies.String() + ":",
		"appends":       times("cat f f >>f; echo x >>f; ", 2000) + "sh f",
		"globs":         "ln -s . a; ln -s . b; ln -s . c; echo " + times("*/", 30),
		"traps":         `t='trap "$t" EXIT; trap "$t;:" INT'; trap "$t" EXIT`,
		"replacements":  "a=" + times("x", 1000) + `; echo ${a//?/${a//?/${a//?/$a}}} ${a//?/` + times("$a", 400) + "}",
		"arms":          "for i in {1..9000}; do case x in " + times("a) ;; ", 20_000) + "esac; done",
		"zsh word":      "zsh -c 'echo " + times("${a}bcdefghijklmnop", 30_000) + "'",
		"wrappers":      times("env nice ", 5000) + "true",
		"items":         "parallel echo " + times("{} ", 20_000) + "::: " + times("a", 20_000),
		"placeholders":  "echo " + times("a", 20_000) + " | xargs -I% echo " + times("%", 30_000),
		"pasted words":  "echo " + times("a", 30_000) + " | xargs -I% echo " + times("x% ", 8_000),
		"deep path":     "cat " + times("a/", 100_000),
	}
}

func TestCostlyLinesHideNothing(t *testing.T) {
	w := newWorld(t)
	for name, command := range costly() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := w.effects(t, w.input(command+"\nrm -r ~/docs"))
		runtime.ReadMemStats(&after)
		if !strings.Contains(got, "delete:~/docs/**") {
			t.Errorf("%s: the delete at the end is missed: %.200s", name, got)
		}
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 400 {
			t.Errorf("%s: allocated %d MB in all", name, allocated)
		}
	}
}

func TestLargeHeredocIsPlainData(t *testing.T) {
	expect(t, nil, []row{
		{costly()["heredoc"], "write:f"},
		{"a=1; cat >f <<E\n" + times("some text $a\n", 80_000) + "E", "write:f"},
	})
}

func FuzzAnalyse(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(newGenerator(seed).line(), seed%4 == 0)
	}
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, command string, zsh bool) {
		in := w.input(command)
		in.Zsh = zsh
		analysis, _ := Analyse(in)
		for _, e := range analysis.Effects {
			if e.Path != "" && e.Path[0] != '/' {
				t.Errorf("%q: %v is not resolved", command, e)
			}
		}
	})
}

func BenchmarkAnalyse(b *testing.B) {
	w := newWorld(b)
	lines := costly()
	lines["ordinary"] = "cd src && grep -n TODO a.go | head -5"
	for name, command := range lines {
		b.Run(name, func(b *testing.B) {
			in := w.input(command)
			b.ReportAllocs()
			for b.Loop() {
				_, err := Analyse(in)
				check(b, err)
			}
		})
	}
}
