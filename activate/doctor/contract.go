package doctor

import (
	"fmt"
	"time"

	"agy-auto/conformance/result"
	"agy-auto/internal/agy"
)

// Contract says whether the agy on PATH is known to keep the contract that the gate relies on. With no agy it finds nothing.
func Contract(home agy.Home) []Finding {
	findings := (&exam{Subject: Subject{Home: home}, host: findHost}).contract()
	for i := range findings {
		findings[i].Check = "contract"
	}
	return findings
}

func (e *exam) contract() []Finding {
	h, err := e.host()
	if err != nil {
		return nil // the loaded check says so
	}
	const verify = "`agy-conform run --host agy`"
	tried, err := result.LoadVerification(e.Home, h.program, h.version)
	switch {
	case err != nil:
		return found(Warn, fmt.Sprintf("agy %s is not verified: %v", h.version, err), "run "+verify+" again")
	case tried == nil:
		return found(Note, fmt.Sprintf("agy %s is not verified: nothing has shown that it obeys its hook", h.version), "run "+verify+", which needs no account")
	case !tried.Host.Verified():
		return found(Fail, fmt.Sprintf("agy %s breaks the contract that the gate relies on: %s", h.version, tried.Host.Breaches()),
			"use another release of agy, or run "+verify+" again")
	}
	return ok("agy %s was verified on %s", h.version, tried.Time.Format(time.DateOnly))
}
