// Command agy-auto is a PreToolUse gate for Google's Antigravity CLI.
//
// It starts once for each tool call, so the runtime is spared the work that pays off only in a long life.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"os"

	"agy-auto/gate"
	"agy-auto/gate/classifier"
	"agy-auto/internal/cli"
	_ "agy-auto/internal/stack"
	"agy-auto/sandbox/roles"
)

func main() {
	roles.Main(gate.SandboxPolicy)
	classifier.Main()
	commands := []*cli.Command{
		&hookCommand,
		&reviewCommand,
		&undoCommand,
		&checkCommand,
		&logCommand,
		&policyCommand,
		&approveCommand,
		&execCommand,
		&stopCommand,
		&installCommand,
		&rollbackCommand,
		&uninstallCommand,
		&doctorCommand,
		&bundleCommand,
		&runCommand,
		&railsGuardCommand,
		&versionCommand,
	}
	os.Exit(cli.Run("agy-auto", commands, os.Args[1:]))
}
