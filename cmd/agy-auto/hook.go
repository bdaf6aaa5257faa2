package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"agy-auto/gate"
	"agy-auto/gate/agy/hook"
	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
)

var hookCommand = cli.Command{
	Name: "hook", Usage: "[--agy-version V] [--grant auto_approve] [--each-line]",
	Summary: "Answer one of agy's PreToolUse payloads, from stdin to stdout",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		version := flags.String("agy-version", "", "agy's `version`, which no payload carries")
		grant := flags.String("grant", string(hook.Allow), "the `decision` for a call that may run: allow, or auto_approve (agy 1.4.8 and later)")
		eachLine := flags.Bool("each-line", false, "answer a payload on each line, with no model, token or log; agy-conform replay uses this")
		return func(args []string) error {
			decision := hook.Decision(*grant)
			if decision != hook.Allow && decision != hook.AutoApprove || len(args) > 0 {
				return fmt.Errorf("%w: hook takes only --agy-version, --each-line, and --grant allow or auto_approve", cli.ErrUsage)
			}
			g, err := newGate(*version)
			if err != nil {
				return err
			}
			g.AutoApproves = decision == hook.AutoApprove
			if *eachLine {
				return g.ExplainEach(os.Stdin, os.Stdout)
			}
			g.Answer(os.Stdin, func(reply hook.Reply) {
				if reply.Write(os.Stdout) != nil {
					os.Exit(1) // nobody is listening
				}
				os.Exit(0)
			})
			return nil
		}
	},
	// A hook that fails must still deny, in JSON and with exit 0.
	Fail: func(err error) error { return gate.Broken(err).Reply(false).Write(os.Stdout) },
}

func newGate(agyVersion string) (*gate.Gate, error) {
	if agyVersion == "" {
		return gate.New(agy.Version{})
	}
	version, err := agy.ParseVersion(agyVersion)
	if err != nil {
		return nil, fmt.Errorf("--agy-version: %w", err)
	}
	return gate.New(version)
}
