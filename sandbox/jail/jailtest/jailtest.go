// Package jailtest decides what becomes of a test on a machine where no jail holds.
package jailtest

import (
	"os"
	"sync"
	"testing"

	"agy-auto/sandbox/jail"
)

// Missing skips a test that cannot have the jail it needs. With
// AGY_REQUIRE_JAIL=1, as in CI on Linux, it fails the test instead.
func Missing(t testing.TB, reason any) {
	t.Helper()
	if os.Getenv("AGY_REQUIRE_JAIL") == "1" {
		t.Fatal("AGY_REQUIRE_JAIL is set, and no jail holds here:", reason)
	}
	t.Skip("no jail holds here:", reason)
}

var selfTest = sync.OnceValues(func() (jail.Backend, error) { return jail.Nesting(jail.Backends()...) })

// Require calls Missing unless the jail in which scenarios run holds.
// The test's program must have called jail.Main.
func Require(t testing.TB) {
	t.Helper()
	if _, err := selfTest(); err != nil {
		Missing(t, err)
	}
}
