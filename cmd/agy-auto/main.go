// Command agy-auto is a PreToolUse gate for Google's Antigravity CLI.
package main

import (
	"os"

	"agy-auto/gate"
	"agy-auto/gate/classifier"
	"agy-auto/internal/cli"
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
