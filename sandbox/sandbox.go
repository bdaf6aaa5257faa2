// Package sandbox runs a command in a jail, under a Grant. It knows no rule.
//
// The hook asks Usable whether a jail holds, and answers with grant.Rewrite's line.
// That line starts `agy-auto exec`, which calls Run: it plans the jail, and
// supervises the command from outside.
package sandbox

import (
	"os"

	"agy-auto/sandbox/broker"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// Grant is what one command may reach, beside what the policy opens to all.
type Grant = grant.Grant

// Main takes over, and never returns, if this process is part of a jail, a watchdog or a shim. Call it first in main.
func Main(load grant.Loader) {
	jail.Main()
	if os.Args[0] == repair.WatchdogName {
		os.Exit(repair.Watchdog(func(g Grant) (*plan.Plan, repair.Committed, error) {
			pol, backend, err := setting(g, load)
			if err != nil {
				return nil, nil, err
			}
			s, err := newSession(pol, g, backend)
			if err != nil {
				return nil, nil, err
			}
			return s.plan, s.broker.Committed, nil
		}))
	}
	broker.Main()
}
