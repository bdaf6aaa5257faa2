package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"agy-auto/activate/review"
	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
)

var reviewCommand = cli.Command{
	Name: "review", Usage: "[--diff] [--json] [--conversation ID] [--project DIR] [PATH...] | --list",
	Summary: "Show what the latest conversation changed, and what it was denied",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		var query review.Query
		flags.BoolVar(&query.Diff, "diff", false, "also show the changed lines")
		flags.BoolVar(&query.ShowSecrets, "show-secrets", false, "do not mask secrets in a diff; a credential file is never shown")
		flags.StringVar(&query.Conversation, "conversation", "", "an earlier conversation, by the start of its `ID`")
		list := flags.Bool("list", false, "list the conversations")
		asJSON := flags.Bool("json", false, "print JSON")
		findProject := recordedProjectFlag(flags)
		return func(args []string) error {
			project, err := findProject()
			switch query.Paths = args; {
			case err != nil:
				return err
			case query.ShowSecrets && startedByAgy():
				return errors.New("agy started this command, and secrets are only for a person: use a terminal of your own")
			case *list && (len(args) > 0 || query.Diff || query.Conversation != ""):
				return fmt.Errorf("%w: --list takes only --json and --project", cli.ErrUsage)
			case *list:
				return listConversations(project, *asJSON)
			}
			report, err := readReport(project, query)
			switch {
			case err != nil:
				return err
			case report.Conversation == nil && query.Conversation != "":
				return fmt.Errorf("no conversation here starts with %q; `agy-auto review --list` shows them", query.Conversation)
			case *asJSON:
				return cli.PrintJSON(report)
			}
			return report.Print(os.Stdout)
		}
	},
}

// recordedProjectFlag declares --project and returns its reader.
func recordedProjectFlag(flags *pflag.FlagSet) func() (review.Project, error) {
	dir := flags.String("project", "", "the project's `DIR` (default: the nearest at or above this one)")
	return func() (review.Project, error) {
		home, err := agy.FindHome()
		if err != nil {
			return review.Project{}, err
		}
		return review.Find(home, *dir)
	}
}

func readReport(project review.Project, query review.Query) (*review.Report, error) {
	g, err := newGate("")
	if err != nil {
		return nil, err
	}
	query.Policy = g.In(project.Root)
	report, err := project.Report(query)
	return report, review.Printable(err)
}

func listConversations(project review.Project, asJSON bool) error {
	all, err := project.Conversations()
	switch {
	case err != nil:
		return err
	case asJSON:
		return cli.PrintJSON(review.List{Version: review.FormatVersion, Conversations: append([]*review.Conversation{}, all...)})
	}
	return project.PrintConversations(os.Stdout, all)
}
