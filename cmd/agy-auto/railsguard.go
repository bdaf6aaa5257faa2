package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"agy-auto/activate/rails"
	"agy-auto/gate/policy"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

var railsGuardCommand = cli.Command{
	Name:    "rails-guard",
	Usage:   "--base REF [--head REF] [--json]",
	Summary: "Fail if a branch changes a path that its base freezes",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		base := flags.String("base", "", "the `REF` to be merged into, whose rails count")
		head := flags.String("head", "", "the `REF` to check (default: the checkout, with uncommitted work)")
		asJSON := flags.Bool("json", false, "print the outcome as JSON")
		return func(args []string) error {
			if *base == "" || len(args) > 0 {
				return fmt.Errorf("%w: name the base with --base", cli.ErrUsage)
			}
			outcome, err := rails.Guard(".", *base, *head)
			switch {
			case err != nil:
			case *asJSON:
				err = cli.PrintJSON(outcome)
			default:
				printRails(outcome, *base)
			}
			if err == nil && len(outcome.Violations) > 0 {
				return cli.Findings
			}
			return err
		}
	},
}

func printRails(outcome rails.Outcome, base string) {
	for _, v := range outcome.Violations {
		fmt.Println(redact.Line(fmt.Sprintf("%s: %s (frozen by %s)", v.Path, v.Change, v.Rail)))
	}
	if outcome.Rails == 0 {
		fmt.Printf("No rails apply: on %s, no %s above the changed paths has [rails] frozen.\n", base, policy.ProjectFile)
		return
	}
	fmt.Printf("Changes: %d. Rails from %s: %d. Violations: %d.\n", outcome.Changes, base, outcome.Rails, len(outcome.Violations))
}
