package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"agy-auto/activate/install"
	"agy-auto/internal/cli"
)

var bundleCommand = cli.Command{
	Name:    "bundle",
	Usage:   "[--report FILE [--policy FILE]] [--output FILE]",
	Summary: "Pack a build, its policy and its report for other machines",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		report := flags.String("report", "", "pack this build with the report in `FILE` (default: the active build)")
		policy := flags.String("policy", "", "the policy `FILE` that the report covers")
		output := flags.StringP("output", "o", "agy-auto-bundle.zip", "the archive's `FILE`; its checksum goes beside it")
		return withStore(func(store install.Store) (err error) {
			var build install.Build
			switch {
			case *report != "":
				build, err = ownBuild(*report, *policy)
			case *policy != "":
				err = fmt.Errorf("%w: --policy needs --report", cli.ErrUsage)
			default:
				build, err = store.ActiveBuild()
			}
			if err != nil {
				return err
			}
			sum, err := install.WriteBundle(*output, build)
			if err == nil {
				fmt.Printf("%s  %s\n", sum, *output)
			}
			return err
		})
	},
}
