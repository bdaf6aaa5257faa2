package shell

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"agy-auto/internal/text"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/jailtest"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the tests against real shells")
	seeds     = flag.Uint64("seeds", 150, "how many lines the tests against real shells generate")
)

// runJailed runs a line in a real shell that can change nothing but the world's home.
func (w world) runJailed(t *testing.T, shell, command string) (stdout string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, shell, "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdout = w.project, w.input("").Env, &out
	spec := jail.System()
	backend, err := strongestJail()
	check(t, err)
	spec.Backend, spec.Write = backend, []string{w.home}
	_, err = jail.Run(spec, cmd)
	check(t, err)
	return out.String()
}

var strongestJail = sync.OnceValues(func() (jail.Backend, error) {
	return jail.First(jail.Backends(), func(backend jail.Backend) error { return jail.SelfTest(backend, false) })
})

func needJail(t *testing.T, shell string) {
	t.Helper()
	if _, err := exec.LookPath(shell); err != nil {
		t.Skip(err)
	}
	if shell == "bash" && exec.Command(shell, "-c", "((BASH_VERSINFO < 5))").Run() == nil {
		t.Skip("this bash is older than the one that is modelled")
	}
	if _, err := strongestJail(); err != nil {
		jailtest.Missing(t, err)
	}
}

func admitsUnknown(effects []effect.Effect) bool {
	return slices.ContainsFunc(effects, func(e effect.Effect) bool {
		return e.Kind == effect.Run || e.Kind == effect.Eval || e.Kind.OnPath() && e.Path == ""
	})
}

// snapshot describes everything in the home, by path.
func (w world) snapshot(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	check(t, filepath.WalkDir(w.home, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		all[path], _ = os.Readlink(path)
		if d.Type().IsRegular() {
			data, err := os.ReadFile(path)
			all[path] = "file " + string(data)
			return err
		}
		return nil
	}))
	return all
}

// touched runs a line, and returns the files whose contents it showed and the paths that it changed.
func (w world) touched(t *testing.T, command string) (read, changed []string) {
	t.Helper()
	before := w.snapshot(t)
	output := w.runJailed(t, "bash", command)
	after := w.snapshot(t)
	for path, was := range before {
		if now, exists := after[path]; !exists || now != was {
			changed = append(changed, path)
		}
	}
	for path := range after {
		if _, existed := before[path]; !existed {
			changed = append(changed, path)
		}
	}
	for path := range before {
		if strings.Contains(output, mark(path)) {
			read = append(read, path)
		}
	}
	return read, changed
}

func mark(path string) string { return "contents:" + strings.ReplaceAll(path, "/", "_") + ":" }

func predicted(effects []effect.Effect, path string, kinds ...effect.Kind) bool {
	return slices.ContainsFunc(effects, func(e effect.Effect) bool {
		parentMade := e.Kind == effect.Write && fspath.Within(e.Path, path)
		return slices.Contains(kinds, e.Kind) && (e.Path == path || e.Extent != effect.Exact && fspath.Within(path, e.Path) || parentMade)
	})
}

func TestRealBashTouchesOnlyWhatWasPredicted(t *testing.T) {
	needJail(t, "bash")
	var exact, touches uint64
	untouched := newWorld(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds*2; seed++ {
		command := newGenerator(seed).line()
		if analysis, err := Analyse(untouched.input(command)); err != nil || admitsUnknown(analysis.Effects) {
			continue
		}
		w := newWorld(t)
		for path, holds := range w.snapshot(t) {
			if strings.HasPrefix(holds, "file ") {
				w.write(t, path, mark(path)+"\n")
			}
		}
		analysis, err := Analyse(w.input(command))
		if err != nil || admitsUnknown(analysis.Effects) {
			continue
		}
		read, changed := w.touched(t, command)
		exact, touches = exact+1, touches+uint64(len(read)+len(changed))
		missed := slices.Concat(
			slices.DeleteFunc(read, func(path string) bool { return predicted(analysis.Effects, path, effect.Read) }),
			slices.DeleteFunc(changed, func(path string) bool { return predicted(analysis.Effects, path, effect.Write, effect.Delete) }),
		)
		if len(missed) > 0 {
			t.Errorf("seed %d: %s\nmissed %s", seed, command, w.short(strings.Join(missed, " ")))
		}
	}
	t.Logf("%d of %d lines had nothing unknown; they touched %d paths", exact, *seeds*2, touches)
	if exact < *seeds/4 || touches < exact/2 {
		t.Error("too few lines were checked to show anything")
	}
}

func TestRealBashRunsOnlyWhatTheParserCallsCode(t *testing.T) {
	needJail(t, "bash")
	w := newWorld(t)
	var script strings.Builder
	var inert []string
	for seed := *firstSeed; seed < *firstSeed+*seeds*30; seed++ {
		command := newGenerator(seed).expand("<soup>", 0)
		analysis, err := Analyse(w.input(command))
		if err == nil && !admitsUnknown(analysis.Effects) && !slices.ContainsFunc(analysis.Effects, invokesTouch) {
			inert = append(inert, command)
		}
	}
	// The last line is a control, which shows that a miss would be seen.
	for i, command := range append(inert, "touch m") {
		fmt.Fprintf(&script, "bash -c %s </dev/null | cat\n", text.Quote(strings.ReplaceAll(command, "touch m", "touch m"+strconv.Itoa(i)+"m")))
	}
	w.write(t, w.home+"/script", script.String())
	w.runJailed(t, "bash", ". ~/script")
	if t.Logf("%d lines checked", len(inert)); len(inert) < int(*seeds) {
		t.Error("too few lines were checked to show anything")
	}
	for i, command := range append(inert, "the control") {
		made, _ := filepath.Glob(w.project + "/m" + strconv.Itoa(i) + "m*")
		if ran := len(made) > 0; ran != (i == len(inert)) {
			t.Errorf("bash ran the touch in %q: %v", command, ran)
		}
	}
}

func invokesTouch(e effect.Effect) bool { return e.Kind == effect.Invoke && e.Argv[0] == "touch" }

func TestWordsExpandAsInRealShells(t *testing.T) {
	const refusal = "refused" // the whole output of a line on which the shell printed nothing and failed
	for _, shell := range []string{"bash", "zsh", "dash"} {
		t.Run(shell, func(t *testing.T) {
			needJail(t, shell)
			w := newWorld(t)
			var script strings.Builder
			var commands, want []string
			for seed := *firstSeed; seed < *firstSeed+*seeds*6; seed++ {
				command := "x=a; y=b; " + newGenerator(seed).expand("<words>", 0)
				wrapped := shell + " -c " + text.Quote(command)
				if printed, ok := predictedOutput(w.input(wrapped)); ok {
					script.WriteString(wrapped + " || printf " + refusal + "; printf '\\0'\n")
					commands, want = append(commands, command), append(want, printed)
				}
			}
			w.write(t, w.home+"/script", script.String())
			outputs := strings.Split(w.runJailed(t, "bash", ". ~/script"), "\x00")
			if t.Logf("%d lines compared", len(want)); len(outputs) != len(want)+1 || len(want) < int(*seeds/10) {
				t.Fatalf("%d outputs for %d lines", len(outputs)-1, len(want))
			}
			refused := 0
			for i, command := range commands {
				if outputs[i] == refusal {
					refused++
				} else if outputs[i] != want[i] {
					t.Errorf("%s\nprints    %q\npredicted %q", command, w.short(outputs[i]), w.short(want[i]))
				}
			}
			if t.Logf("%d refused", refused); refused > len(want)/2 {
				t.Errorf("%s refused %d of %d lines, which leaves too few to show anything", shell, refused, len(want))
			}
		})
	}
}

// predictedOutput is what a line's final printf '[%s]' prints, if the analysis claims to know.
func predictedOutput(in Input) (string, bool) {
	in.Command = `: "$(` + in.Command + `)"`
	analysis, err := Analyse(in)
	if err != nil || admitsUnknown(analysis.Effects) {
		return "", false
	}
	// The jail has a root directory of its own.
	if slices.ContainsFunc(analysis.Effects, func(e effect.Effect) bool { return e.Path != "" && !fspath.Within(e.Path, in.Dir) }) {
		return "", false
	}
	printed := analysis.Effects[len(analysis.Effects)-1].Argv[1]
	return printed, strings.HasPrefix(printed, "[")
}
