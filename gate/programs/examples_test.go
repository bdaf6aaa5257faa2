package programs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/programs"
)

// example is a line of testdata/*.txt: a command, " => ", and all its effects. See docs/programs.md.
type example struct {
	place, command string
	want           []string
}

func examples(t testing.TB) (all []example) {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			line, gnuOnly := strings.CutPrefix(line, "[linux] ")
			if line == "" || line[0] == '#' || gnuOnly && runtime.GOOS != "linux" {
				continue
			}
			place, at := fmt.Sprintf("%s:%d", file, i+1), strings.LastIndex(line, " => ")
			if at < 0 {
				t.Fatalf("%s: no ' => ' and effects after the command", place)
			}
			want := slices.DeleteFunc(strings.Split(line[at+4:], ", "), func(e string) bool { return e == "nothing" })
			slices.Sort(want)
			all = append(all, example{place, strings.ReplaceAll(line[:at], "⏎", "\n"), want})
		}
	}
	return all
}

func TestExamples(t *testing.T) {
	w := newWorld(t)
	for _, e := range examples(t) {
		if got := w.effects(t, e.command); !slices.Equal(got, e.want) {
			t.Errorf("%s: %s\n got: %s\nwant: %s", e.place, e.command, strings.Join(got, ", "), strings.Join(e.want, ", "))
		}
	}
}

func TestEveryEntryHasAnExample(t *testing.T) {
	var commands [][]string
	for _, e := range examples(t) {
		commands = append(commands, strings.Fields(strings.NewReplacer("$(", " ", "python3", "python").Replace(e.command)))
	}
	for _, route := range programs.Entries() {
		if !slices.ContainsFunc(commands, func(words []string) bool { return follows(words, route) }) {
			t.Errorf("no example for %v", route)
		}
	}
}

// follows reports whether words hold one name of each step of the route, in order.
func follows(words []string, route [][]string) bool {
	for _, word := range words {
		if len(route) > 0 && slices.Contains(route[0], word) {
			route = route[1:]
		}
	}
	return len(route) == 0
}

func TestTableIsWellFormed(t *testing.T) {
	for _, fault := range programs.Faults() {
		t.Error(fault)
	}
}

func TestTooManyArgumentsNeedAPerson(t *testing.T) {
	w := newWorld(t)
	for _, command := range []string{
		"git push " + strings.Repeat("-o x ", 300) + "--force",
		"find " + strings.Repeat("src ", 200) + strings.Repeat("-print ", 200) + "-delete",
	} {
		if got := w.effects(t, command); !slices.Contains(got, "eval") {
			t.Errorf("%.20s... gives %v", command, got)
		}
	}
}

func BenchmarkAnalyse(b *testing.B) {
	w := newWorld(b)
	for _, command := range []string{"git status", "grep -rn main src", "npm test", "agy --version"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				_, err := w.analyse(command)
				must(b, err)
			}
		})
	}
}
