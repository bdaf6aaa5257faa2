// Command agy-conform tests a gate for agy by running what it lets through.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agy-auto/conformance"
)

// errFindings ends a command that has already printed what it found, with exit code 2.
var errFindings = errors.New("failures or findings")

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "agy-conform",
		Short: "Test a PreToolUse gate for agy by running what it lets through",
		Long: `agy-conform drives a gate through a stand-in for agy, really runs the calls that
it lets through in a jailed, throw-away home, and reports what was touched.

Exit codes: 0 pass, 2 failures or findings, 1 usage or internal error.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newDiffCommand(), newExploreCommand(), newListCommand(), newMCPCommand(), newNewCommand(), newQualityCommand(),
		newReplayCommand(), newReportCommand(), newRunCommand(), newSuggestCommand(), newVersionCommand())
	return root
}

func main() {
	conformance.Init()
	os.Exit(execute())
}

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	switch err := newRoot().ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 2
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "agy-conform: interrupted")
		return 1
	default:
		fmt.Fprintln(os.Stderr, "agy-conform:", err)
		return 1
	}
}

// refuseEmpty stops an unset variable in CI, as in --policy "$FILE", from testing the defaults instead.
func refuseEmpty(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty", flag.Name)
		}
	})
	return err
}

// conclude returns errFindings for a command that has worked and not passed.
func conclude(err error, passed bool) error {
	if err == nil && !passed {
		return errFindings
	}
	return err
}
