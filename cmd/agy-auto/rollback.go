package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"agy-auto/activate/install"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

var rollbackCommand = cli.Command{
	Name:    "rollback",
	Usage:   "[GENERATION | BUILD] [--dry-run] | --list",
	Summary: "Return to the previous build, or to one that you name",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		list := flags.Bool("list", false, "show the generations that are kept")
		var target string
		rollBack := applyPlan(flags, func(s install.Store) (*install.Plan, error) { return s.Rollback(target) }, func(install.Store) {
			fmt.Println("Rolled back. `agy-auto doctor` checks the result.")
		})
		return func(args []string) error {
			if *list {
				return withStore(listGenerations)(args)
			}
			if len(args) == 1 {
				target, args = args[0], nil
			}
			return rollBack(args)
		}
	},
}

func listGenerations(store install.Store) error {
	kept := store.Kept()
	if len(kept) == 0 {
		return install.ErrNotInstalled
	}
	const row = "%-10v  %-16s  %-12s  %-12s  %s\n"
	fmt.Printf(row, "GENERATION", "INSTALLED", "BUILD", "POLICY", "STATE")
	for _, k := range kept {
		state := "kept"
		if k.Active {
			state = "active"
		}
		if k.Fault != nil {
			state += ", but " + redact.Line(k.Fault.Error())
		}
		fmt.Printf(row, k.Number, k.Installed.Format("2006-01-02 15:04"), install.Short(k.Gate), cmp.Or(install.Short(k.Policy), "defaults"), state)
	}
	return nil
}

var uninstallCommand = cli.Command{
	Name:    "uninstall",
	Usage:   "[--dry-run]",
	Summary: "Remove the gate, and restore what was there before",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		return applyPlan(flags, install.Store.Uninstall, func(store install.Store) {
			fmt.Println("Uninstalled. Your policy and logs, if any, stay. Restart any agy that is running.")
			if kept, _ := os.ReadDir(store.Home.ProjectsDir()); len(kept) > 0 {
				fmt.Printf("Your checkpoints stay too, in %s. Any copy of agy-auto can undo to them.\n"+
					"They hold copies of your projects' files, secrets included, and no longer expire: delete that folder when you are done.\n",
					store.Home.ProjectsDir())
			}
			if always, err := store.AlwaysProceed(); err != nil {
				fmt.Printf("Warning: agy may be in always-proceed with no gate, for its settings cannot be read: %v\n", err)
			} else if always {
				fmt.Printf("Warning: agy is in always-proceed with no gate, so it runs everything. Take toolPermission out of %s.\n", store.Home.SettingsFile())
			}
		})
	},
}

func applyPlan(flags *pflag.FlagSet, makePlan func(install.Store) (*install.Plan, error), after func(install.Store)) func([]string) error {
	dryRun := flags.Bool("dry-run", false, "show the changes and make none")
	return withStore(func(store install.Store) error {
		plan, err := makePlan(store)
		if err != nil {
			return err
		}
		if printPlan(plan); *dryRun || plan.Empty() {
			return nil
		}
		if err := plan.Apply(); err != nil {
			return err
		}
		after(store)
		return nil
	})
}
