package git

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// generateConfig returns a file that is mostly well formed. It may include the files that are named.
func generateConfig(r *rand.Rand, includes ...string) string {
	text := pick(r, "", "", "", "\ufeff") + pick(r, "[core]\n", "[core]\n", "[core]\n", "")
	for range r.IntN(8) {
		text += several(r, 2, " ", "\t", "\r")
		switch n := r.IntN(10); {
		case n < 2:
			text += "[" + pick(r, "core", "CoRe", "a-1", "filter.X", "a.b.C", "9", ".")
			if r.IntN(2) == 0 {
				text += pick(r, " ", "\t", "  ") + `"` + several(r, 3, "x", "Y", ".", " ", `\"`, `\\`, `\n`, "]", "#", "é", "=") + `"`
			}
			text += "]"
			if r.IntN(3) == 0 {
				continue // A setting may follow on the same line.
			}
		case n < 3:
			text += pick(r, "#", ";") + several(r, 3, " ", "pager = x", `"`, `\`, "[a]")
		case n < 4 && len(includes) > 0:
			text += pick(r, "[include]\n", "[INCLUDE]", "[include \"x\"]\n") + pick(r, "path", "Path") + " = " + pick(r, includes...)
		default:
			text += pick(r, "pager", "PAGER", "a-b", "x1") + several(r, 2, " ", "\t")
			if r.IntN(6) > 0 {
				text += "=" + several(r, 6, "a", "B", " ", "  ", "\t", "\r", "\v", "\u00a0", `""`, `" #;x "`,
					`\"`, `\\`, `\n`, `\t`, `\b`,
					"\\\n", "\\\r\n", "\"a\\\nb\"", "#c", ";c\\", "=", "[x]", "\xff")
			}
		}
		text += pick(r, "\n", "\n", "\r\n", "\n\n")
	}
	if r.IntN(3) == 0 {
		text = strings.TrimSuffix(text, "\n")
	}
	if at := r.IntN(len(text) + 1); r.IntN(4) == 0 {
		text = text[:at] + pick(r, `"`, `\`, "[", "]", "\n", "\r", "_", " ", "\ufeff", "\xef", "\f", "\x00", "") +
			text[min(at+r.IntN(2), len(text)):]
	}
	return text
}

func describe(settings []Setting) (lines []string) {
	for _, s := range settings {
		line := fmt.Sprintf("%q=%q implicit=%t", s.Key, s.Value, s.Implicit)
		if s.File == nil {
			lines = append(lines, line)
		} else if s.File.Scope != "command" {
			lines = append(lines, fmt.Sprint(line, " ", s.File.Scope, " ", s.File.Path))
		}
	}
	return lines
}

func TestLoadAgreesWithGit(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(1, 2))
	w.sh("mkdir -p deep/er && ln -s deep/er link")
	// git before 2.45 makes a space of each blank between words.
	w.write(".gitconfig", "[a]b=c\td\n")
	probe, _ := w.try(w.home, "config", "a.b")
	flatten := func(settings []Setting) []string {
		for i := 0; i < len(settings) && probe != "c\td\n"; i++ {
			settings[i].Value = strings.NewReplacer("\t", " ", "\r", " ").Replace(settings[i].Value)
		}
		return describe(settings)
	}
	agreed, refused := 0, 0
	for range rounds(400) {
		files := map[string]string{
			".gitconfig":         generateConfig(r, "one", "~/one", `"link/../two"`, w.home+"/deep/two", "missing"),
			".config/git/config": pick(r, "", "", generateConfig(r, "../../one")),
			"one":                generateConfig(r, "deep/two"),
			"deep/two":           generateConfig(r),
		}
		for name, text := range files {
			w.write(name, text)
		}
		c := Config{Home: w.home}
		c.LoadGlobal(NoEnv)
		list, err := w.try(w.home, ListArguments...)
		hasNUL := slices.ContainsFunc(c.Files, func(f *File) bool { return strings.Contains(f.Text, "\x00") })
		switch got, want := flatten(c.Settings), flatten(ParseList(list, w.home)); {
		case c.Err != nil && (err != nil || hasNUL):
			refused++
		case err != nil && strings.Contains(err.Error(), "include"):
			// git refuses an include without a value. Then it runs nothing.
		case c.Err != nil || err != nil || !slices.Equal(got, want):
			t.Fatalf("%q\ngot %v: %q\ngit %v: %q", files, c.Err, got, err, want)
		default:
			agreed++
		}
	}
	t.Logf("%d read alike, %d refused", agreed, refused)
	if agreed < rounds(400)/2 || refused == 0 {
		t.Error("the generator has lost its balance")
	}
}

func TestLoadFailsClosed(t *testing.T) {
	for name, text := range map[string]string{
		"a NUL that ends the key early": "[core \"pager\x00\"]\nx = evil\n",
		"another user's home":           "[include]\npath = ~root/x\n",
		"git's own prefix":              "[include]\npath = %(prefix)/x\n",
		"a stream":                      "[include]\npath = /dev/zero\n",
		"a cycle":                       "[includeIf \"onbranch:x\"]\npath = config\n",
		"a file that is too large":      strings.Repeat("\n", 5<<20),
	} {
		w := newWorld(t)
		w.write("config", text)
		c := Config{Home: w.home}
		if c.Load(&File{Path: w.home + "/config"}); c.Err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestConditionalIncludesAreFollowedAndMarked(t *testing.T) {
	w := newWorld(t)
	w.write("config", "[includeIf \"gitdir:/nowhere/\"]\npath = a\n[include]\npath = skipped\n[x]\ncertain\n")
	w.write("a", "[include]\npath = b\n")
	w.write("b", "[x]\ndoubtful\n")
	w.write("skipped", "[x]\nskipped\n")
	c := Config{Skip: func(file *File) bool { return strings.HasSuffix(file.Path, "skipped") }}
	c.Load(&File{Path: w.home + "/config"})
	var got []string
	for _, s := range c.Settings {
		if s.Key.Section() == "x" {
			got = append(got, fmt.Sprint(s.Key, " ", s.File.Conditional))
		}
	}
	if want := []string{"x.doubtful true", "x.certain false"}; !slices.Equal(got, want) || c.Err != nil {
		t.Errorf("got %q, %v", got, c.Err)
	}
}

func TestInert(t *testing.T) {
	w := newWorld(t)
	for text, want := range map[string]bool{
		"[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://example.com/a.git\n": true,
		"[user]\nname = a # fsmonitor = x\n":                                               true,
		"[CORE] FsMonitor = ./x\n":                                                         false,
		"\ufeff[core]\r\n\thooksPath = h\r\n":                                              false,
		"[filter.x]\nclean = x\n":                                                          false,
		"[diff \"a.b\"]\ntextconv = x\n":                                                   false,
		"[includeIf \"gitdir:/\"]\npath = x\n":                                             false,
		"[user]\nname = \"a\\\\\"\n[core]\npager = x\n":                                    false,
		"[core \"fsmonitor\x00\"]\nx = y\n":                                                false,
	} {
		if w.write("config", text); Inert(w.home) != want {
			t.Errorf("Inert is not %t for %q", want, text)
		}
	}
}

func TestNoKeyIsBothHarmlessAndRunsCode(t *testing.T) {
	for _, row := range &keys {
		for pattern := range strings.SplitSeq(row.patterns, " ") {
			key := Key(strings.Replace(pattern, "*", "x", 1))
			if key != NewKey(string(key)) || !key.Is(row.traits) || key.Is(Plain|Routine) && key.Is(RunsCode) {
				t.Errorf("%s is misspelled or in the wrong row", pattern)
			}
		}
	}
}

func TestCensor(t *testing.T) {
	const token = "ghp" + "_a1B2c3D4e5F6g7H8i9J0k1L2"
	for config, want := range map[string]string{
		"[remote \"a\"]\n\turl = https://dev:hunter22@example.com/a # why\r\n": "[remote \"a\"]\n\turl = https://dev:#@example.com/a # why\r\n",
		"[remote \"a\"]\nurl = \"https:/\"/dev:hunter\\\n22@example.com/a\n":   "[remote \"a\"]\nurl = https://dev:#@example.com/a\n",
		"[http] extraHeader = Authorization: basic hunter22\n":                 "[http] extraHeader = #\n",
		"# extraheader = hunter22\n":                                           "# extraheader = #\n",
		"[url \"https://" + token + "@example.com/\"]\ninsteadOf = x:\n":       "[url \"https://#@example.com/\"]\ninsteadOf = x:\n",
		"[hub]\nx = " + token + "\n":                                           "[hub]\nx = #\n",
		"!\nurl = https://dev:hunter22@example.com/a\n":                        "!\nurl = https://dev:#@example.com/a\n",
		"[user]\nsigningKey = 3AA5C34371567BD2\n":                              "",
		"[branch \"fix-token\"]\nmerge = refs/heads/" + token + "\n":           "",
		"[remote \"a\"]\nurl = https://dev@example.com/a\n":                    "",
	} {
		if want == "" {
			want = config
		}
		if got := strings.ReplaceAll(Censor(config), "[redacted]", "#"); got != want {
			t.Errorf("Censor(%q) = %q", config, got)
		}
		settings, err := Parse(config)
		if holds := slices.ContainsFunc(settings, Setting.HoldsSecret); err == nil && len(settings) > 0 && holds != (want != config) {
			t.Errorf("HoldsSecret is %t for %q", holds, config)
		}
	}
}

func FuzzParse(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		f.Add(generateConfig(r))
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, _ := Parse(text)
		settings = slices.DeleteFunc(settings, func(s Setting) bool { return strings.Index(string(s.Key), ".") < 1 })
		again, err := Parse(Format(settings))
		if err != nil || !slices.Equal(describe(settings), describe(again)) {
			t.Errorf("%q was read as %q, written as %q, and read as %q (%v)",
				text, describe(settings), Format(settings), describe(again), err)
		}
	})
}

// FuzzCensor hides a password however the value is cut up, and wherever git would still read it.
func FuzzCensor(f *testing.F) {
	f.Add("", "\\\n", uint(18))
	f.Add("[a]\nb = \"c\" ; d\r\n", `""`, uint(6))
	f.Fuzz(func(t *testing.T, before, cut string, at uint) {
		const address = "https://dev:hunter22@example.com/"
		at %= uint(len(address))
		config := before + "\n[remote \"a\"]url=" + address[:at] + cut + address[at:]
		holds := func(config string) bool {
			settings, _ := Parse(config)
			return slices.ContainsFunc(settings, func(s Setting) bool { return s.Value == address })
		}
		if shown := Censor(config); holds(shown) {
			t.Errorf("Censor(%q) = %q", config, shown)
		}
	})
}
