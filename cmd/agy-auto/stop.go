package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/holder"
)

var stopCommand = cli.Command{
	Name:    "stop",
	Usage:   "[--all | DIRECTORY]",
	Summary: "End a project's jail, with its servers and its /tmp",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		all := flags.Bool("all", false, "end the jail of every project")
		return func(args []string) error {
			if len(args) > 1 || *all && len(args) > 0 {
				return fmt.Errorf("%w: give one directory, or --all", cli.ErrUsage)
			}
			home, err := agy.FindHome()
			if err != nil {
				return err
			}
			if *all {
				return errors.Join(stop(home, "/", "No jail is running."), holder.StopAll(home))
			}
			dir, err := os.Getwd()
			if err == nil {
				dir, err = fspath.Resolve(dir, append(args, ".")[0], true)
			}
			if err != nil {
				return err
			}
			return stop(home, dir, "No jail is running for "+dir+".")
		}
	},
}

func stop(home agy.Home, dir, otherwise string) error {
	found, err := stopJails(home, dir)
	if !found && err == nil {
		fmt.Println(redact.Line(otherwise))
	}
	return err
}

// stopJails ends the jails of the projects that hold dir, or lie in it.
func stopJails(home agy.Home, dir string) (found bool, err error) {
	near := func(project string) bool { return fspath.Overlap(dir, project) }
	for place, info := range holder.Running(home) {
		if !slices.ContainsFunc(info.Projects, near) {
			continue
		}
		if err := place.Stop(); err != nil {
			return found, fmt.Errorf("the holder, process %d, did not end: %w", info.PID, err)
		}
		found = true
		fmt.Println(redact.Line("Stopped the jail of " + strings.Join(info.Projects, ", ") + "."))
	}
	return found, nil
}
