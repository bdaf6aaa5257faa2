package main

import (
	"errors"

	"github.com/spf13/cobra"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
)

func newReportCommand() *cobra.Command {
	var files report.Files
	cmd := &cobra.Command{
		Use:   "report REPORT.json...",
		Short: "Merge the shards of a saved run and render it",
		Long: `Report prints a run saved with --json, and converts it to other formats.
Given the shards of one run it merges them, and refuses if one is missing.
Runs that differ only in --host are shown side by side. It exits as the run would have.`,
		Example: "  agy-conform report shard-*.json --json report.json --html report.html",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			shards := make([]*result.Report, len(paths))
			for i, path := range paths {
				var err error
				if shards[i], err = result.Load(path); err != nil {
					return err
				}
			}
			merged, err := report.Merge(shards)
			if err != nil {
				return err
			}
			if merged.Beside != nil && files.JSON != "" {
				return errors.New("--json holds one run, and these are of different hosts: save each by itself")
			}
			return publish(cmd, files, merged)
		},
	}
	addReportFlags(cmd, &files)
	return cmd
}

func addReportFlags(cmd *cobra.Command, files *report.Files) {
	flags := cmd.Flags()
	flags.StringVar(&files.JSON, "json", "", "save the report as JSON to `FILE`")
	flags.StringVar(&files.JUnit, "junit", "", "save the report as JUnit XML to `FILE`")
	flags.StringVar(&files.Markdown, "markdown", "", "save the report as Markdown to `FILE`")
	flags.StringVar(&files.HTML, "html", "", "save the report as one HTML page to `FILE`")
}

// publish prints and saves a report, and returns errFindings unless it passed.
func publish(cmd *cobra.Command, files report.Files, r *result.Report) error {
	return conclude(errors.Join(files.Save(r), report.Terminal(cmd.OutOrStdout(), r)), r.Passed())
}
