// Package jailtest decides what becomes of a test on a machine where no jail holds.
package jailtest

import (
	"os"
	"sync"
	"testing"

	"agy-auto/sandbox/jail"
)

// Missing skips a test that cannot have the jail it needs. With
// AGY_REQUIRE_JAIL=1, as in CI, it fails the test instead.
func Missing(t testing.TB, reason any) {
	t.Helper()
	if os.Getenv("AGY_REQUIRE_JAIL") == "1" {
		t.Fatal("AGY_REQUIRE_JAIL is set, and no jail holds here:", reason)
	}
	t.Skip("no jail holds here:", reason)
}

var selfTest = sync.OnceValues(func() (jail.Backend, error) { return jail.Outermost(jail.Backends()...) })

// Outermost returns the jail in which scenarios run, and calls Missing if none holds.
// The test's program must have called jail.Main.
func Outermost(t testing.TB) jail.Backend {
	t.Helper()
	backend, err := selfTest()
	if err != nil {
		Missing(t, err)
	}
	return backend
}

// Require is Outermost for a test that needs the gate's jail inside that one.
func Require(t testing.TB) {
	t.Helper()
	if backend := Outermost(t); backend.Gaps().Has(jail.NoNesting) {
		t.Skip(backend, "holds no second jail")
	}
}
