package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"agy-auto/internal/agy"
)

// An unattended run in which every build will be denied must not start in silence.
func TestPreflightWarnsWhenNoJailHolds(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(agy.EnvPolicy, "")
	foreign := "seatbelt"
	if runtime.GOOS == "darwin" {
		foreign = "landlock"
	}
	home := agy.Home(t.TempDir())
	generation := filepath.Join(home.GateDir(), "generations/1")
	if err := errors.Join(
		os.MkdirAll(generation, 0o700),
		os.WriteFile(generation+"/record.json", []byte(`{"format":1}`), 0o600),
		os.Symlink(generation, home.GateDir()+"/current"),
		os.WriteFile(home.PolicyFile(), []byte("confine.backend = '"+foreign+"'"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	findings := Preflight(Subject{Home: home})
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Check == "jail" && f.Level == Warn }) {
		t.Errorf("got %v", findings)
	}
}
