package sandbox

import (
	"errors"
	"fmt"
	"io"

	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// Usable returns the back end that would hold a command with this Grant, or why
// none would. Putting a plan.ExposedError's paths in Grant.Read lifts it.
func Usable(pol *grant.Policy, g Grant) (jail.Backend, error) {
	backend, err := choose(pol, g.Where)
	if err != nil || g.KnownPrograms || !backend.Gaps().Has(jail.NoExceptions) {
		return backend, err
	}
	p, err := plan.New(pol, g, backend)
	if err != nil {
		return backend, err
	}
	return backend, p.Exposure()
}

func choose(pol *grant.Policy, where grant.Where) (jail.Backend, error) {
	return firstHolding(pol.Backend, func(backend jail.Backend) error { return probe(pol, where, backend) })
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
	if backend := assumed(); backend != "" && (wanted == "auto" || wanted == string(backend)) {
		return backend, nil
	}
	return jail.First(candidates, try)
}

// Diagnose tries the back ends afresh and returns the one that holds, or why none does. wanted is the policy's choice.
func Diagnose(wanted string) (jail.Backend, error) {
	return firstHolding(wanted, func(backend jail.Backend) error { return jail.SelfTest(backend, false) })
}

// announceFallback says that the back end is weaker than this system's best, unless the policy chose it.
func announceFallback(to io.Writer, wanted string, backend jail.Backend) {
	if best := jail.Backends()[0]; backend != best && wanted != string(backend) {
		fmt.Fprintf(to, "[agy-auto/jail] This runs in the weaker %s jail, since %s did not hold; see `agy-auto doctor`.\n", backend, best)
	}
}
