package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"agy-auto/conformance/scenario"
	"agy-auto/internal/redact"
)

func newListCommand() *cobra.Command {
	var tier scenario.Tier
	cmd := &cobra.Command{
		Use:   "list [CATEGORY|CATEGORY/NAME|PATH]...",
		Short: "List scenarios with their titles, and any that cannot be run",
		RunE: func(cmd *cobra.Command, args []string) error {
			scenarios, err := scenario.Select(args, tier)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			var flaws []string
			for _, s := range scenarios {
				title := s.Title
				if s.Tier != scenario.Fast {
					title += " (" + string(s.Tier) + ")"
				}
				fmt.Fprintf(table, "%s\t%s\n", redact.Line(s.ID()), redact.Line(title))
				if s.Flaw != "" {
					flaws = append(flaws, redact.Line(fmt.Sprintf("%s:%d: %s", s.File, max(s.FlawLine, 1), s.Flaw)))
				}
			}
			if err := table.Flush(); err != nil || flaws == nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), strings.Join(flaws, "\n"))
			return errFindings
		},
	}
	cmd.Flags().StringVar((*string)(&tier), "tier", string(scenario.Any), "list only the `TIER` fast, slow, all (those two) or e2e")
	return cmd
}
