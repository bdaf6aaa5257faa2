package programs_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/effect"
	"agy-auto/internal/text"
)

// FuzzLanguages feeds the readers of sed, awk and jq, and the interpreters. None may
// panic or hang, and an interpreter is a Run whatever its code says.
func FuzzLanguages(f *testing.F) {
	for _, seed := range []string{
		`s/[/]/x/w f`, `\,a,{y/a/b/;}`, `{ print > "f"; "c" | getline }`, `"\("\($ENV.A)")"`, "a: $(A)\n\t$(B)\nB = $(B)",
		`os.system(f'{a}')`, "qx{a}`b`", `run(['a', r"b"])`, `[a "b\"] c = "d\`,
	} {
		f.Add(seed)
	}
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, code string) {
		for _, program := range []string{"sed ", "awk ", "jq ", "make -f - <<<", "git -c ", "curl ", "tar "} {
			_, _ = w.analyse(program + text.Quote(code))
		}
		for _, program := range []string{"python3 -c ", "node -e ", "perl -e "} {
			if _, err := w.analyse(program + text.Quote(code)); err == nil && !slices.Contains(w.effects(t, program+text.Quote(code)), "run") {
				t.Errorf("%s%q is no Run", program, code)
			}
		}
	})
}

// FuzzArguments changes the examples' words.
func FuzzArguments(f *testing.F) {
	for i, e := range examples(f) {
		if i%10 == 0 {
			f.Add(e.command)
		}
	}
	w := newWorld(f)
	f.Fuzz(func(_ *testing.T, command string) { _, _ = w.analyse(command) })
}

// TestOddArguments gives every example's words in part, out of order and unknown.
// The analysis must survive them, since a panic would deny ordinary work.
func TestOddArguments(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 2))
	odd := []string{"''", "-", "--", "$(uname)", `"-$(uname)"`, "$(find src)", "$(mktemp)", ":", "/", "{}", "="}
	analysed, refused := 0, 0
	for _, e := range examples(t) {
		words := strings.Fields(e.command)
		for n := range words {
			changed := slices.Clone(words)
			changed[n] = odd[random.IntN(len(odd))]
			for _, variant := range [][]string{words[:n], changed, changed[:n+1]} {
				if _, err := w.analyse(strings.Join(variant, " ")); err == nil {
					analysed++
				} else {
					refused++
				}
			}
		}
	}
	if refused > analysed/4 {
		t.Errorf("%d lines were refused as bad syntax, and only %d reached a program", refused, analysed)
	}
}

// TestSedAgreesWithGNU draws scripts from sed's own pieces. With --sandbox and no
// input, GNU sed only parses, and refuses exactly those that read, write or run.
func TestSedAgreesWithGNU(t *testing.T) {
	if exec.Command("sed", "--sandbox", "-n", "p").Run() != nil {
		t.Skip("needs GNU sed")
	}
	pieces := []string{
		"s/a/b/", "s,", "s/", "y/", "a", "i", "/", ",", "[", "]", "[:alpha:]", `\`, "\n", ";", ";", "{", "}", "1", "$", "!",
		"p", "g", "w f", "r f", "e", "#", ":", "b", " ", "x",
	}
	w, random, refused := newWorld(t), rand.New(rand.NewPCG(3, 4)), 0
	for range 4000 {
		var script string
		for range 1 + random.IntN(7) {
			script += pieces[random.IntN(len(pieces))]
		}
		if !strings.ContainsAny(script, "wre") {
			continue
		}
		seen := len(w.effects(t, "sed -n -e "+text.Quote(script))) > 0
		if seen && refused > 20 {
			continue
		}
		sed := exec.Command("sed", "--sandbox", "-n", "-e", script)
		sed.Dir, sed.Env = w.root, []string{"LC_ALL=C"}
		if out, _ := sed.CombinedOutput(); strings.Contains(string(out), "sandbox") {
			if refused++; !seen {
				t.Errorf("no effect found in %q", script)
			}
		}
	}
	if refused == 0 {
		t.Error("GNU sed refused no script, so nothing was compared")
	}
}

// TestSplitStringAgreesWithGNU has env -S hand drawn text to printf, which shows the words that it gets.
func TestSplitStringAgreesWithGNU(t *testing.T) {
	if version, _ := exec.Command("env", "--version").Output(); !strings.Contains(string(version), "GNU") {
		t.Skip("needs GNU env")
	}
	pieces := []string{
		"a", "é", " ", " ", "\t", "\n", "\v", "'", "'", `"`, `"`, `\`, `\\`, `\_`, `\c`, `\t`, `\n`, `\#`, `\$`, `\'`, `\"`,
		"#", ";", "*", "~", "`", "_", "${SET}", "${EMPTY}", "${UNSET}",
	}
	w, random, compared := newWorld(t), rand.New(rand.NewPCG(5, 6)), 0
	for range 1000 {
		split := "printf %s, "
		for range 1 + random.IntN(7) {
			split += pieces[random.IntN(len(pieces))]
		}
		env := exec.Command("env", "-S", split, "last")
		env.Env = []string{"SET=b c", "EMPTY="}
		want, err := env.Output()
		if err != nil {
			continue
		}
		compared++
		analysis, err := w.analyse("unset UNSET; SET='b c' EMPTY= env -S " + text.SingleQuote(split) + " last")
		must(t, err)
		if !slices.ContainsFunc(analysis.Effects, func(e effect.Effect) bool {
			return len(e.Argv) > 2 && e.Argv[0] == "printf" && strings.Join(e.Argv[2:], ",")+"," == string(want)
		}) {
			t.Errorf("%q is not split into %q", split, want)
		}
	}
	if compared == 0 {
		t.Error("GNU env refused every text, so nothing was compared")
	}
}

// TestIndex has real git write each kind of index. git status starts
// git in every repository that the index lists, and obeys its configuration.
func TestIndex(t *testing.T) {
	for _, version := range []string{"2", "3", "4"} {
		for format, length := range map[string]int{"sha1": 40, "sha256": 64} {
			w := newWorld(t)
			w.project = filepath.Join(w.home, "work/real")
			must(t, os.MkdirAll(w.project+"/vendor/lib", 0o755))
			must(t, os.WriteFile(w.project+"/vendor/a.txt", nil, 0o644))
			git := func(args ...string) {
				cmd := exec.Command("git", args...)
				cmd.Dir, cmd.Env = w.project, []string{"HOME=" + w.root, "GIT_CONFIG_NOSYSTEM=1"}
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("git %v: %v: %s", args, err, out)
				}
			}
			git("init", "--object-format="+format)
			git("add", "--intent-to-add", "vendor/a.txt")
			git("update-index", "--index-version", version, "--add", "--cacheinfo", "160000,"+strings.Repeat("1", length)+",vendor/lib")
			if got := w.effects(t, "git status"); len(got) > 0 {
				t.Errorf("index %s, %s: a submodule that is not checked out gives %v", version, format, got)
			}
			git("add", "vendor/a.txt")
			discards := func() bool { return slices.Contains(w.effects(t, "git rm -rf vendor/a.txt"), "discard-work") }
			before := discards()
			must(t, os.WriteFile(w.project+"/vendor/a.txt", []byte("work"), 0o644))
			if before || !discards() {
				t.Errorf("index %s, %s: git rm -f must discard work once the file has changed, and not before", version, format)
			}
			git("init", "vendor/lib")
			if got := w.effects(t, "git status"); !slices.Equal(got, []string{"hook"}) {
				t.Errorf("index %s, %s: a nested repository gives %v", version, format, got)
			}
		}
	}
}
