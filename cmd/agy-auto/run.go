package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"agy-auto/activate/launch"
	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
)

var runCommand = cli.Command{
	Name:    "run",
	Usage:   "[--plan] [--worker ID] [--project DIR] -- AGY-ARGS",
	Summary: "Start agy for unattended work, and list what was denied",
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
			switch {
			case len(outcome.Denied) > 0:
				opts.Warn(fmt.Sprintf("%d denied; the work may be incomplete", len(outcome.Denied)))
				return cli.Findings
			case outcome.Failure != nil:
				return cli.Exit(1)
			}
			return nil
		}
	},
}
