package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"agy-auto/conformance"
)

// defaultGate fills in gate if neither it nor another gate's hook was named.
func defaultGate(ctx context.Context, gate *string, hook string) (err error) {
	if *gate == "" && hook == "" {
		*gate, err = findGate(ctx)
	}
	return err
}

// findGate returns the agy-auto to test when none is named. One that it builds is removed when the command ends.
func findGate(ctx context.Context, buildFlags ...string) (string, error) {
	dir, err := os.MkdirTemp("", "agy-conform-gate-")
	if err != nil {
		return "", err
	}
	cobra.OnFinalize(func() { os.RemoveAll(dir) })
	return conformance.FindGate(ctx, dir, buildFlags...)
}

// keepBuilds saves the very binary that a report vouches for, with this program beside it.
func keepBuilds(gate, dir string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	for name, source := range map[string]string{"agy-auto": gate, "agy-conform": self} {
		var data []byte
		if err == nil {
			data, err = os.ReadFile(source)
		}
		if err == nil {
			err = renameio.WriteFile(filepath.Join(dir, name), data, 0o755)
		}
	}
	return filepath.Join(dir, "agy-auto"), err
}
