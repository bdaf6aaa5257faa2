// Package differential holds fakeagy and the gate to Google's engine. It sends all three the same generated
// spellings of paths and arguments, and learns what each host made of them from the files that it touched.
package differential

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"agy-auto/conformance"
	"agy-auto/conformance/host"
	"agy-auto/sandbox/jail"
)

var (
	seed     = flag.Uint64("seed", 1, "picks the cases")
	count    = flag.Int("cases", 300, "how many cases to run")
	only     = flag.Int("case", -1, "run only the case of this `number`, and show what each program made of it")
	toolName = flag.String("tool", "", "run only this tool's share of the cases")
	gatePath = flag.String("gate", "", "the agy-auto to ask (default: built from the checkout)")
)

// jailedName is the name under which the test binary starts itself in the jail. Its last argument is the engine's Python.
const jailedName = "differential-jailed"

func TestMain(m *testing.M) {
	jail.Main()
	os.Exit(m.Run())
}

func TestSpellings(t *testing.T) {
	if os.Args[0] == jailedName {
		compareAll(t, host.Program{Kind: host.SDK, Path: flag.Arg(0)})
		return
	}
	if os.Getenv("AGY_CONFORM_SDK") != "1" {
		t.Skip("needs Google's engine: set AGY_CONFORM_SDK=1")
	}
	backend, err := jail.Nesting(jail.Backends()...)
	if err != nil {
		t.Fatal("the engine is started only in a jail, and none holds here:", err)
	}
	engine, err := host.InstallSDK(t.Context(), t.Output())
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	gate := findGate(t)

	spec := jail.System()
	spec.Backend, spec.Nest, spec.Write = backend, true, []string{dir}
	spec.Read = append(append(spec.Read, self, gate), engine.Reads...)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Args = []string{
		jailedName, "-test.run=^TestSpellings$", fmt.Sprint("-test.v=", testing.Verbose() || *only >= 0), "-gate=" + gate,
		fmt.Sprint("-seed=", *seed), fmt.Sprint("-cases=", *count), fmt.Sprint("-case=", *only), "-tool=" + *toolName, engine.Path,
	}
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	status, err := jail.Run(spec, cmd)
	check(t, err)
	if status.Code != 0 {
		t.Errorf("the test in the jail exited with %d", status.Code)
	}
}

func findGate(t *testing.T) (gate string) {
	t.Helper()
	var err error
	if *gatePath == "" {
		gate, err = conformance.FindGate(t.Context(), t.TempDir())
	} else {
		gate, err = filepath.Abs(*gatePath)
	}
	check(t, err)
	return gate
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
