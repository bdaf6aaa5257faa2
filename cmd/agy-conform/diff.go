package main

import (
	"errors"

	"github.com/spf13/cobra"

	"agy-auto/conformance/replay"
	"agy-auto/conformance/scenario"
)

type diffFlags struct {
	replay.DiffOptions
	// shared is what both sides have.
	shared replay.Subject
	// ofManaged is set if the two files are managed policies.
	ofManaged            bool
	json, markdown, html string
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD.toml NEW.toml [CATEGORY|CATEGORY/NAME|PATH]...",
		Short: "List the verdicts that a change of policy flips",
		Long: `Diff asks the gate about the same calls under both policies: those of the
scenarios, any recorded calls, and calls made from each changed entry. It
executes none of them. Loosened verdicts come first and make it exit 2, as does
any looser setting.`,
		Example: "  agy-conform diff old.toml policy.toml --calls transcript_full.jsonl",
		Args:    cobra.MinimumNArgs(2),
		PreRunE: refuseEmpty,
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.shared.Gate, "gate", "", "ask this agy-auto `BINARY`")
	flags.StringVar(&f.shared.Managed, "managed", "", "bind both policies by the managed policy in `FILE`")
	flags.BoolVar(&f.ofManaged, "as-managed", false, "take OLD and NEW for managed policies")
	flags.StringVar(&f.shared.Policy, "policy", "", "with --as-managed: give both the user's policy in `FILE`")
	flags.StringArrayVar(&f.Calls.Paths, "calls", nil, "also compare the calls in `FILE`, as replay reads it (repeatable)")
	flags.StringVar(&f.json, "json", "", "save every flip to `FILE`")
	flags.StringVar(&f.markdown, "markdown", "", "save the changes as Markdown, for a pull request, to `FILE`")
	flags.StringVar(&f.html, "html", "", "save the changes as one HTML page to `FILE`")
	addOriginFlags(flags, &f.Calls.Origin)
	cmd.MarkFlagsMutuallyExclusive("managed", "as-managed")
	return cmd
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.shared.Policy != "" && !f.ofManaged {
		return errors.New("--policy needs --as-managed: without it, OLD and NEW are the user's policies")
	}
	if f.Scenarios, err = scenario.Select(args[2:], scenario.Fast); err != nil {
		return err
	}
	if err := defaultGate(cmd.Context(), &f.shared.Gate, ""); err != nil {
		return err
	}
	if f.Old, f.New = f.shared, f.shared; f.ofManaged {
		f.Old.Managed, f.New.Managed = args[0], args[1]
	} else {
		f.Old.Policy, f.New.Policy = args[0], args[1]
	}
	difference, err := replay.Diff(cmd.Context(), f.DiffOptions)
	if err != nil {
		return err
	}
	page := difference.Document()
	return conclude(errors.Join(difference.Print(cmd.OutOrStdout()),
		saveAs(f.json, difference.WriteJSON), saveAs(f.markdown, page.Markdown), saveAs(f.html, page.HTML)), !difference.Loosens())
}
