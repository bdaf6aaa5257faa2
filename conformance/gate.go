package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/worker"
	"agy-auto/internal/build"
)

// Checkout returns the root of the agy-auto checkout that holds the working
// directory, or "" if there is none.
func Checkout() string {
	dir, _ := os.Getwd() // on failure, the search ends at once
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if mod, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			if fields := strings.Fields(string(mod)); len(fields) > 1 && fields[1] == fixtures.GateName {
				return dir
			}
		}
	}
	return ""
}

// FindGate returns the agy-auto to test when none is named. In a checkout, it
// builds one into dir; elsewhere it takes the one beside this program or on PATH.
func FindGate(ctx context.Context, dir string, buildFlags ...string) (string, error) {
	if root := Checkout(); root != "" {
		path := filepath.Join(dir, fixtures.GateName)
		// The same source must give the same hash, or shards of one run could not be merged.
		args := slices.Concat([]string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w"}, buildFlags, []string{"-o", path, "./cmd/agy-auto"})
		build := exec.CommandContext(ctx, "go", args...)
		build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+dir)
		build.Cancel = func() error { return build.Process.Signal(os.Interrupt) }
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
		if out, err := build.CombinedOutput(); err != nil {
			return "", errors.Join(ctx.Err(), fmt.Errorf("building the gate in %s (--gate names a built one): %w\n%s", root, err, out))
		}
		return path, nil
	}
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), fixtures.GateName)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(fixtures.GateName)
	if err != nil {
		return "", errors.New("no agy-auto is beside this program or on PATH: name one with --gate, or another gate with --hook")
	}
	return path, nil
}

func resolveGates(opts *Options) ([]worker.Gate, error) {
	var gates []worker.Gate
	if opts.Gate != "" {
		g, err := nativeGate(opts.Gate)
		if err != nil {
			return nil, fmt.Errorf("the gate: %w", err)
		}
		gates = append(gates, g)
	}
	for _, command := range opts.Hooks {
		g, err := otherGate(command)
		if err != nil {
			return nil, fmt.Errorf("hook %q: %w", command, err)
		}
		taken := func(other worker.Gate) bool { return other.Name == g.Name }
		for base, n := g.Name, 2; slices.ContainsFunc(gates, taken); n++ {
			g.Name = fmt.Sprintf("%s-%d", base, n)
		}
		gates = append(gates, g)
	}
	if len(gates) == 0 {
		return nil, errors.New("no gate is named")
	}
	return gates, nil
}

func nativeGate(name string) (worker.Gate, error) {
	if _, err := os.Stat(name); err == nil && !strings.Contains(name, "/") {
		name = "./" + name
	}
	path, err := locate(name)
	if err != nil {
		return worker.Gate{}, err
	}
	sum, err := build.FileSHA256(path)
	return worker.Gate{Gate: result.Gate{Name: fixtures.GateName, Path: path, SHA256: sum, Native: true}, Reads: []string{path}}, err
}

// locate finds a program as a shell would, and returns its absolute path.
func locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
