package main

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agy-auto/conformance/replay"
)

type replayFlags struct {
	replay.Subject
	origin replay.Origin
	json   string
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Show a gate's verdicts on recorded calls, without executing them",
		Long: `Replay asks the gate about each call of FILE, from the project of a throw-away
home, and prints the share that each layer settled and the commonest reasons for
stopping. FILE is an audit log, a folder of them or an agy transcript, or has one
call on each line:

  {"tool": "run_command", "args": {"CommandLine": "cat {HOME}/.netrc"}, "expect": "block"}

It exits 2 if a verdict is not the expected one, or the hook fails.`,
		Example: "  agy-conform replay --policy policy.toml transcript_full.jsonl",
		Args:    cobra.MinimumNArgs(1),
		PreRunE: refuseEmpty,
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Gate, "gate", "", "ask this agy-auto `BINARY`")
	flags.StringVar(&f.Hook, "hook", "", "ask another gate, given as its hook `COMMAND`")
	flags.StringVar(&f.Policy, "policy", "", "use the policy in `FILE`, not the defaults")
	flags.StringVar(&f.Managed, "managed", "", "bind the policy by the managed policy in `FILE`")
	flags.StringVar(&f.Profile, "profile", "current", "act as this agy `VERSION`: 1.1.27, 1.2.6 or current")
	flags.StringVar(&f.json, "json", "", "save every call with its verdict to `FILE`")
	addOriginFlags(flags, &f.origin)
	cmd.MarkFlagsMutuallyExclusive("hook", "gate")
	cmd.MarkFlagsMutuallyExclusive("hook", "policy")
	cmd.MarkFlagsMutuallyExclusive("hook", "managed")
	return cmd
}

func addOriginFlags(flags *pflag.FlagSet, origin *replay.Origin) {
	flags.StringVar(&origin.Project, "project", "", "the `DIR` that was the project when the calls were recorded")
	flags.StringVar(&origin.Home, "home", "", "the `DIR` that was the home when the calls were recorded")
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) (err error) {
	if err := defaultGate(cmd.Context(), &f.Gate, f.Hook); err != nil {
		return err
	}
	var summary *replay.Summary
	summarise := func(saved io.Writer) (err error) {
		summary, err = replay.Summarise(cmd.Context(), f.Subject, &replay.Files{Paths: args, Origin: f.origin}, saved)
		return err
	}
	if f.json == "" {
		err = summarise(nil)
	} else {
		err = saveWhole(f.json, summarise)
	}
	if err != nil {
		return err
	}
	return conclude(summary.Print(cmd.OutOrStdout()), summary.Passed())
}
