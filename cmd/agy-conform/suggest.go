package main

import (
	"errors"

	"github.com/spf13/cobra"

	"agy-auto/conformance/suggest"
)

type suggestFlags struct {
	suggest.Options
	out, json string
}

func newSuggestCommand() *cobra.Command {
	var f suggestFlags
	cmd := &cobra.Command{
		Use:   "suggest LOG...",
		Short: "Propose policy lines for what audit logs show to be stopped most often",
		Long: `Suggest groups the denials in audit logs, and what the jail withheld, by cause and
frequency. It prints as TOML the narrowest lines that would open them, each checked
against the gate and with a regression scenario. It never proposes lifting a hard
denial, and executes no logged call. LOG is an audit.jsonl, or a folder of them.`,
		Example: "  agy-conform suggest --policy policy.toml --out scenarios logs/",
		Args:    cobra.MinimumNArgs(1),
		PreRunE: refuseEmpty,
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Subject.Gate, "gate", "", "ask this agy-auto `BINARY`")
	flags.StringVar(&f.Subject.Policy, "policy", "", "leave out what the policy in `FILE` already opens, or forbids")
	flags.StringVar(&f.Subject.Managed, "managed", "", "leave out what the managed policy in `FILE` opens, forbids or locks")
	flags.BoolVar(&f.AsManaged, "as-managed", false, "propose lines for the managed policy itself, in spite of its locks")
	flags.StringVar(&f.out, "out", "", "save the scenarios in `DIR`")
	flags.StringVar(&f.json, "json", "", "save every group to `FILE`")
	flags.IntVar(&f.Top, "top", 100, "check the `N` commonest lines")
	addOriginFlags(flags, &f.Logs.Origin)
	return cmd
}

func (f *suggestFlags) run(cmd *cobra.Command, args []string) error {
	if f.AsManaged && f.Subject.Managed == "" {
		return errors.New("--as-managed needs --managed FILE")
	}
	if f.Top < 1 {
		return errors.New("--top must be 1 or more")
	}
	if err := defaultGate(cmd.Context(), &f.Subject.Gate, ""); err != nil {
		return err
	}
	f.Logs.Paths = args
	report, err := suggest.Run(cmd.Context(), f.Options)
	if err != nil {
		return err
	}
	if f.out != "" {
		err = report.Save(f.out)
	}
	return errors.Join(err, report.Print(cmd.OutOrStdout(), f.out), saveAs(f.json, report.WriteJSON))
}
