package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"agy-auto/activate/doctor"
	"agy-auto/activate/install"
	"agy-auto/activate/launch"
	"agy-auto/internal/cli"
)

var doctorCommand = cli.Command{
	Name:    "doctor",
	Usage:   "[--json]",
	Summary: "Check that the gate is loaded, untampered and answering",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		asJSON := flags.Bool("json", false, "print the findings as JSON")
		return withStore(func(store install.Store) error {
			project, _ := launch.ProjectRoot(store.Home, ".") // the home is examined without one
			findings := doctor.All(doctor.Subject{Home: store.Home, Project: project})
			if !*asJSON {
				return printFindings(findings)
			}
			healthy := doctor.Healthy(findings)
			if err := cli.PrintJSON(map[string]any{"format": 1, "healthy": healthy, "findings": findings}); err != nil || healthy {
				return err
			}
			return cli.Findings
		})
	},
}

func printFindings(findings []doctor.Finding) error {
	for _, finding := range findings {
		fmt.Println(finding)
	}
	if !doctor.Healthy(findings) {
		return cli.Findings
	}
	return nil
}
