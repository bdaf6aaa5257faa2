package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// Usable returns the back end that would hold a command with this Grant, or why
// none would. Putting a plan.ExposedError's paths in Grant.Read lifts it.
func Usable(pol *grant.Policy, g Grant) (jail.Backend, error) {
	backend, err := choose(pol, g.Where.Home)
	if err != nil || g.KnownPrograms || !backend.Gaps().Has(jail.NoExceptions) {
		return backend, err
	}
	p, err := plan.New(pol, g, backend)
	if err != nil {
		return backend, err
	}
	return backend, p.Exposure()
}

func choose(pol *grant.Policy, home agy.Home) (jail.Backend, error) {
	return firstHolding(pol.Backend, func(backend jail.Backend) error { return probe(home, backend) })
}

func firstHolding(wanted string, try func(jail.Backend) error) (jail.Backend, error) {
	candidates := jail.Backends()
	switch wanted {
	case "none":
		return "", errors.New(`the policy says [confine] backend = "none"`)
	case "auto":
	default:
		candidates = []jail.Backend{jail.Backend(wanted)}
	}
	return jail.First(candidates, try)
}

// Diagnose tries the back ends afresh and returns the one that holds, or why none does. wanted is the policy's choice.
func Diagnose(wanted string) (jail.Backend, error) {
	return firstHolding(wanted, func(backend jail.Backend) error { return jail.SelfTest(backend, false) })
}

// probe runs the jail's self-test, unless it has passed for this binary, user and boot. A stale pass
// is safe, since exec fails closed. A failure is never recalled: its cause may be gone by the next command.
func probe(home agy.Home, backend jail.Backend) error {
	dir := home.CacheDir() + "/probes"
	passed := dir + "/" + state.Key(string(backend), circumstances())
	if fspath.Exists(passed) {
		return nil
	}
	if err := jail.SelfTest(backend, false); err != nil {
		return err
	}
	if os.MkdirAll(dir, 0o700) == nil {
		state.Sweep(dir, time.Now().AddDate(0, -1, 0))
		_ = os.WriteFile(passed, nil, 0o600) // Unsaved, it is tried again.
	}
	return nil
}

// announceFallback says that the back end is weaker than this system's best, unless the policy chose it.
func announceFallback(to io.Writer, wanted string, backend jail.Backend) {
	if best := jail.Backends()[0]; backend != best && wanted != string(backend) {
		fmt.Fprintf(to, "[agy-auto/jail] This runs in the weaker %s jail, since %s did not hold; see `agy-auto doctor`.\n", backend, best)
	}
}

// circumstances holds what can change a probe's outcome. What a system lacks is left empty.
func circumstances() string {
	boot, _ := text.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/user")
	return string(boot) + namespace + strconv.Itoa(os.Getuid()) + state.BinaryID()
}
