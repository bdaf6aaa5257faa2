// Package roles lists what the gate's binary is when it is started under another name than its own.
package roles

import (
	"os"

	"agy-auto/sandbox"
	"agy-auto/sandbox/broker"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/repair"
)

// Main takes over, and never returns, if argv[0] names a role. Call it first in main, and in TestMain.
func Main(load grant.Loader) {
	name, args := os.Args[0], os.Args[1:]
	for _, role := range [...]struct {
		taken bool
		main  func() int
	}{
		// Outside the jail.
		{name == holder.Name, func() int { return holder.Main(args, load) }},
		{name == repair.WatchdogName, func() int { return repair.RunWatchdog(sandbox.Replanner(load), holder.Remove) }},
		{name == jail.ReaperName, jail.RunReaper},
		// Between the two: trusted, but among the jail's processes.
		{name == jail.ZygoteName, func() int { return jail.RunZygote(args) }},
		{name == jail.InitName, func() int { return jail.RunInit(args) }},
		// Inside, with no more rights than any jailed code.
		{name == jail.ProbeName, func() int { return jail.RunProbes(args) }},
		{broker.IsGitHelper(name), broker.RunGitHelper},
		{broker.IsShim(name), broker.RunShim},
	} {
		if role.taken {
			os.Exit(role.main())
		}
	}
}
