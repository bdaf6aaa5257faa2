// Package sandbox runs a command in a jail, under a Grant. It knows no rule.
//
// The hook asks Usable whether a jail holds, and answers with grant.Rewrite's line. That line starts
// `agy-auto exec`, which hands the command to its project's holder. The holder opens a Session for it,
// which plans the jail and serves the command from outside. Run does the same for a single command.
package sandbox

import (
	"os"

	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// Grant is what one command may reach, beside what the policy opens to all.
type Grant = grant.Grant

// Replanner lets a watchdog plan a command afresh, under the policy as it is by then.
func Replanner(load grant.Loader) repair.Replan {
	return func(g Grant) (*plan.Plan, repair.Indexed, error) {
		host := &Host{Load: load}
		g.ToolSettings, g.ByHand = "", false // No tool will run.
		pol, backend, err := host.Setting(g)
		if err != nil {
			return nil, nil, err
		}
		s, err := host.newSession(pol, g, backend, os.Environ())
		if err != nil {
			return nil, nil, err
		}
		return s.plan, s.broker.Indexed, nil
	}
}
