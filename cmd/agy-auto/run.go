package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"agy-auto/activate/launch"
	"agy-auto/activate/review"
	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
)

var runCommand = cli.Command{
	Name:    "run",
	Usage:   "[--plan] [--worker ID] [--project DIR] -- AGY-ARGS",
	Summary: "Start agy for unattended work, and review it afterwards",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		opts := launch.Options{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
		opts.Warn = func(message string) { fmt.Fprintln(os.Stderr, "agy-auto run:", message) }
		flags.BoolVar(&opts.Plan, "plan", false, "let the agent read, and change nothing")
		flags.StringVar(&opts.Worker, "worker", "", "the worker's `ID` (default: a random one)")
		flags.StringVar(&opts.Project, "project", ".", "the project's `DIR`, in which agy starts")
		return func(args []string) (err error) {
			if opts.Home, err = agy.FindHome(); err != nil {
				return err
			}
			opts.Args = args
			outcome, err := launch.Run(opts)
			if err != nil {
				return err
			}
			if outcome.Failure != nil {
				opts.Warn("agy failed: " + outcome.Failure.Error())
			}
			for _, action := range outcome.Denied {
				fmt.Fprintln(os.Stderr, "denied by", action)
			}
			if err := reviewRun(opts.Home, outcome); err != nil {
				opts.Warn("the review cannot be shown: " + err.Error())
			}
			switch {
			case len(outcome.Denied) > 0:
				opts.Warn(fmt.Sprintf("%d denied; the work may be incomplete", len(outcome.Denied)))
				return cli.Findings
			case outcome.Hindered:
				opts.Warn("a command failed after the jail withheld something from it; the work may be incomplete")
				return cli.Findings
			case outcome.Failure != nil:
				return cli.Exit(1)
			}
			return nil
		}
	},
}

// reviewRun writes to standard error, since the standard output is agy's.
func reviewRun(home agy.Home, outcome launch.Outcome) error {
	project, err := review.Find(home, outcome.Project)
	if err != nil {
		return err
	}
	report, err := readReport(project, review.Query{Conversation: outcome.Conversation})
	if err != nil {
		return err
	}
	if fmt.Fprintln(os.Stderr); report.Conversation == nil {
		fmt.Fprintln(os.Stderr, "Nothing to review: no checkpoint was made, and the gate denied nothing.")
		return nil
	}
	return report.Print(os.Stderr)
}
