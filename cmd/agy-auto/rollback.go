package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"agy-auto/activate/install"
	"agy-auto/internal/cli"
)

var rollbackCommand = cli.Command{
	Name:    "rollback",
	Usage:   "[--dry-run]",
	Summary: "Return to the previous build",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		return applyPlan(flags, install.Store.Rollback, func(install.Store) {
			fmt.Println("Rolled back. `agy-auto doctor` checks the result.")
		})
	},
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
