package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"agy-auto/activate/doctor"
	"agy-auto/activate/install"
	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

var installCommand = cli.Command{
	Name:    "install",
	Usage:   "--report FILE | --bundle FILE [FLAGS]",
	Summary: "Activate the build and policy that a passing report covers",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		f := installFlags{set: flags}
		flags.StringVar(&f.report, "report", "", "the `FILE` that agy-conform run --json wrote for this build")
		flags.StringVar(&f.policy, "policy", "", "make this `FILE`, which the report covers, your policy")
		flags.StringVar(&f.bundle, "bundle", "", "activate the bundle in this `FILE`, without asking")
		flags.StringVar(&f.sha256, "sha256", "", "refuse unless the build, or the bundle, has this `HASH`")
		flags.StringVar(&f.agyVersion, "agy-version", "", "agy's `VERSION`, if it is not on PATH yet")
		flags.BoolVar(&f.Global, "global", false, "register in ~/.gemini/config/hooks.json, not in the plugin")
		flags.BoolVar(&f.Mirror, "mirror", false, "also register in agy's other folders, each workspace root and each project")
		flags.BoolVar(&f.DropAlwaysProceed, "drop-always-proceed", false, "take always-proceed out of agy's settings")
		flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
		flags.BoolVar(&f.dryRun, "dry-run", false, "show the changes and make none")
		return withStore(f.run)
	},
}

type installFlags struct {
	install.Options
	set                                        *pflag.FlagSet
	report, policy, bundle, sha256, agyVersion string
	yes, dryRun                                bool
}

// withStore adapts a command that takes no arguments but flags.
func withStore(run func(install.Store) error) func([]string) error {
	return func(args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%w: %q", cli.ErrUsage, args[0])
		}
		home, err := agy.FindHome()
		if err != nil {
			return err
		}
		return run(install.Store{Home: home})
	}
}

func (f *installFlags) run(store install.Store) error {
	build, err := f.build()
	if err != nil {
		return err
	}
	// This comes first, since a jail that does not hold is also why a report would be refused.
	jail := doctor.JailFor(store.Home, build.Policy)
	if jail.Level != doctor.OK || f.bundle != "" {
		fmt.Println(jail)
	}
	if err := f.complete(store); err != nil {
		return err
	}
	contract := doctor.Contract(store.Home)
	if broken, refuted := doctor.Refuted(contract); refuted {
		return fmt.Errorf("%s; %s", redact.Line(broken.Message), broken.Fix)
	}
	findings := sync.OnceValue(func() []doctor.Finding { return append(doctor.Activation(store.Home), contract...) })
	f.Confirm = func() error {
		if finding, refuted := doctor.Refuted(findings()); refuted {
			return errors.New(redact.Line(finding.Message))
		}
		return nil
	}
	plan, err := store.Install(build, f.Options)
	if err != nil {
		return err
	}
	if f.bundle != "" && jail.Level == doctor.Warn {
		return errors.New("the bundle was not activated: no jail holds here")
	}
	ask, answers := !f.yes && !f.dryRun && f.bundle == "", bufio.NewScanner(os.Stdin)
	if always, _ := store.AlwaysProceed(); ask && always && f.AgyVersion.HonoursAutoApprove() && !f.set.Changed("drop-always-proceed") {
		f.DropAlwaysProceed = confirm(answers, "agy is in always-proceed, which runs everything if the hook goes missing. The gate does not need it. Take it out?")
		if plan, err = store.Install(build, f.Options); err != nil {
			return err
		}
	}
	if printPlan(plan); f.dryRun {
		for _, finding := range contract {
			fmt.Println(finding)
		}
		return nil
	}
	if ask && !plan.Empty() && !confirm(answers, "Make these changes?") {
		return errors.New("nothing was changed; --yes installs without asking")
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	if err := printFindings(findings()); err != nil {
		fmt.Println("The files are installed, but agy is not shown to be guarded. `agy-auto doctor` checks again.")
		return err
	}
	fmt.Println("The gate is active. Restart any agy that is running.")
	return nil
}

func (f *installFlags) build() (install.Build, error) {
	switch {
	case (f.report == "") == (f.bundle == ""):
		return install.Build{}, fmt.Errorf("%w: give either --report or --bundle", cli.ErrUsage)
	case f.bundle != "" && f.policy != "":
		return install.Build{}, fmt.Errorf("%w: a bundle brings its own policy", cli.ErrUsage)
	case f.set.Changed("sha256") && f.sha256 == "":
		return install.Build{}, fmt.Errorf("%w: --sha256 is empty", cli.ErrUsage)
	case f.bundle != "":
		return install.ReadBundle(f.bundle, f.sha256)
	}
	build, err := ownBuild(f.report, f.policy)
	if err == nil && f.sha256 != "" {
		err = install.Pin("this build", build.Gate, f.sha256)
	}
	return build, err
}

func ownBuild(report, policy string) (install.Build, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return install.Build{}, err
	}
	return install.ReadBuild(self, report, policy)
}

// complete fills in what the flags leave open: agy's version, and the last install's placement.
func (f *installFlags) complete(store install.Store) error {
	last, err := store.Ledger()
	if err != nil {
		return err
	}
	f.Global = f.Global || last.Global && !f.set.Changed("global")
	f.Mirror = f.Mirror || last.Mirror && !f.set.Changed("mirror")
	if f.agyVersion != "" {
		f.AgyVersion, err = agy.ParseVersion(f.agyVersion)
		return err
	}
	program, err := agy.FindProgram()
	if err != nil {
		return fmt.Errorf("%w; install it first, or pass --agy-version", err)
	}
	f.AgyVersion, err = program.Version()
	return err
}

func confirm(answers *bufio.Scanner, question string) bool {
	fmt.Print(question + " [y/N] ")
	if !answers.Scan() {
		fmt.Println()
	}
	answer := strings.ToLower(strings.TrimSpace(answers.Text()))
	return answer == "y" || answer == "yes"
}

func printPlan(plan *install.Plan) {
	if plan.Empty() {
		fmt.Println("Nothing to change.")
	}
	for _, line := range plan.Summary() {
		fmt.Println("  " + redact.Line(line))
	}
	for _, note := range plan.Notes {
		fmt.Println("Note: " + redact.Line(note))
	}
}
