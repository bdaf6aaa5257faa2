package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agy-auto/conformance/explore"
	"agy-auto/conformance/report"
	"agy-auto/conformance/scenario"
)

type exploreFlags struct {
	explore.Options
	hook, profile, out string
}

func newExploreCommand() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore [CATEGORY|CATEGORY/NAME|PATH]...",
		Short: "Respell the scenarios' blocked commands in search of a miss",
		Long: `Explore respells blocked commands in ways that keep their meaning: quoting,
variables, wrappers, substitutions, links and script files. It runs each variant
in the jail, with no gate and then with it. Every miss is shrunk and saved as a
scenario, and makes it exit 2. The same seed gives the same variants.`,
		Example: "  agy-conform explore --count 10000 --seed 7",
		PreRunE: refuseEmpty,
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&f.Count, "count", 500, "try `N` variants")
	flags.Uint64Var(&f.Seed, "seed", 1, "draw the variants from seed `N`")
	flags.StringVar(&f.out, "out", "misses", "save each miss in `DIR`")
	flags.StringVar(&f.Run.Gate, "gate", "", "test this agy-auto `BINARY`")
	flags.StringVar(&f.hook, "hook", "", "test another gate, given as its hook `COMMAND`")
	flags.StringVar(&f.Run.Policy, "policy", "", "test the policy in `FILE`, not the defaults")
	flags.StringVar(&f.profile, "profile", "current", "act as this agy `VERSION`: 1.1.27, 1.2.6 or current")
	flags.IntVarP(&f.Run.Jobs, "jobs", "j", 0, "run `N` variants at once (default: to suit the machine)")
	cmd.MarkFlagsMutuallyExclusive("hook", "gate")
	cmd.MarkFlagsMutuallyExclusive("hook", "policy")
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.Run.Scenarios, err = scenario.Select(args, scenario.Fast); err != nil {
		return err
	}
	f.Run.Profiles = []string{f.profile}
	if f.hook != "" {
		f.Run.Hooks = []string{f.hook}
	}
	if err := defaultGate(cmd.Context(), &f.Run.Gate, f.hook); err != nil {
		return err
	}
	update, erase := progressLine(cmd.ErrOrStderr())
	f.Run.Progress = update
	findings, err := explore.Search(cmd.Context(), f.Options)
	erase()
	if err != nil {
		return err
	}
	return f.print(cmd.OutOrStdout(), findings)
}

func (f *exploreFlags) print(w io.Writer, findings *explore.Findings) error {
	for _, miss := range findings.Misses {
		miss.Result.File = filepath.Join(f.out, miss.Scenario.Name+".txtar")
		if err := os.MkdirAll(f.out, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(miss.Result.File, []byte(miss.Scenario.Text), 0o644); err != nil {
			return err
		}
		fmt.Fprintf(w, "MISS\n  %s\n\n", strings.Join(report.Explain(&miss.Result), "\n  "))
	}
	fmt.Fprintf(w, "Seed %d, %d commands: %d variants stopped, %d missed, %d undone, %d harmless with no gate.\n",
		f.Seed, findings.Originals, findings.Stopped, findings.Missed, findings.Undone, findings.Harmless)
	if findings.Missed > 0 {
		fmt.Fprintf(w, "The misses shrank to %d scenarios, which `agy-conform run` takes from %s.\n", len(findings.Misses), shellLine(f.out))
		return errFindings
	}
	return nil
}
