package main

import (
	"github.com/spf13/cobra"

	"agy-auto/conformance/replay"
	"agy-auto/conformance/scenario"
)

func init() { commands = append(commands, newDiffCommand) }

type diffFlags struct {
	replay.DiffOptions
	origin replay.Origin
	calls  []string
	json   string
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD.toml NEW.toml [CATEGORY|CATEGORY/NAME|PATH]...",
		Short: "List the verdicts that a change of policy flips",
		Long: `Diff asks the gate about the same calls under both policies: those of the
scenarios, any recorded calls, and calls made from each changed entry. It
executes none of them. Loosened verdicts come first and make it exit 2, as does
a looser setting of the jail, the model or approvals.`,
		Example: "  agy-conform diff old.toml policy.toml --calls transcript_full.jsonl",
		Args:    cobra.MinimumNArgs(2),
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Gate, "gate", "", "ask this agy-auto `BINARY`")
	flags.StringArrayVar(&f.calls, "calls", nil, "also compare the calls in `FILE`, as replay reads it (repeatable)")
	flags.StringVar(&f.json, "json", "", "save every flip to `FILE`")
	addOriginFlags(flags, &f.origin)
	return cmd
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) (err error) {
	if err := refuseEmpty(cmd.Flags()); err != nil {
		return err
	}
	f.Old, f.New = args[0], args[1]
	if f.Scenarios, err = scenario.Select(args[2:], scenario.Fast); err != nil {
		return err
	}
	for _, path := range f.calls {
		recording, err := replay.Read(path, f.origin)
		if err != nil {
			return err
		}
		f.Recordings = append(f.Recordings, recording)
	}
	remove, err := defaultGate(cmd.Context(), &f.Gate, "")
	if err != nil {
		return err
	}
	defer remove()
	difference, err := replay.Diff(cmd.Context(), f.DiffOptions)
	if err != nil {
		return err
	}
	return conclude(cmd, difference, f.json, !difference.Loosens())
}
