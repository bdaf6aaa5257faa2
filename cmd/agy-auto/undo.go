package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"agy-auto/activate/review"
	"agy-auto/internal/cli"
	"agy-auto/sandbox/checkpoint"
)

var undoCommand = cli.Command{
	Name: "undo", Usage: "[--to ID] [--yes] [--project DIR] [PATH...] | --list",
	Summary: "Take the files back to before the latest conversation, or to a checkpoint",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		to := flags.String("to", "", "the checkpoint's `ID`")
		yes := flags.BoolP("yes", "y", false, "do not ask")
		list := flags.Bool("list", false, "list the checkpoints, with the call that followed each")
		findProject := recordedProjectFlag(flags)
		return func(paths []string) error {
			project, err := findProject()
			id, idErr := strconv.ParseUint(*to, 10, 64)
			switch {
			case startedByAgy():
				return errors.New("agy started this command, and only a person may undo: use a terminal of your own")
			case err != nil:
				return err
			case *list && (len(paths) > 0 || *yes || flags.Changed("to")):
				return fmt.Errorf("%w: --list takes only --project", cli.ErrUsage)
			case *list:
				return project.PrintCheckpoints(os.Stdout)
			case flags.Changed("to") && (idErr != nil || id == 0):
				return fmt.Errorf("%q is not a checkpoint's number; `agy-auto undo --list` shows them", *to)
			}
			return undo(project, checkpoint.ID(id), paths, *yes)
		}
	},
}

func undo(project review.Project, to checkpoint.ID, paths []string, yes bool) error {
	g, err := newGate("")
	if err != nil {
		return err
	}
	plan, err := project.PlanUndo(to, paths, g.In(project.Root).Git())
	if err != nil {
		return review.Printable(err)
	}
	if err := plan.Print(os.Stdout); err != nil || plan.Empty() {
		return err
	}
	switch fmt.Println(); {
	case yes:
	case !term.IsTerminal(int(os.Stdin.Fd())):
		fmt.Println("Nothing was changed: there is no terminal to ask on. Add --yes to go ahead.")
		return cli.Findings
	case !confirm(bufio.NewScanner(os.Stdin), "This ends the agent's background jobs, and can itself be undone. Go ahead?"):
		fmt.Println("Nothing was changed.")
		return cli.Findings
	}
	if _, err := stopJails(project.Home, project.Root); err != nil {
		return fmt.Errorf("nothing was changed, since a background job could still write: %w", err)
	}
	return plan.Apply(os.Stdout)
}
