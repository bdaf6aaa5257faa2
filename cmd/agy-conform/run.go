package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agy-auto/conformance"
	"agy-auto/conformance/fixtures/grey"
	"agy-auto/conformance/host"
	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/remedy"
)

type runFlags struct {
	conformance.Options
	shard    string
	defaults bool
	files    report.Files
	model    classifierFlags
	host     hostFlags
	// checkout is set if the gate was built from one for this run.
	checkout string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [CATEGORY|CATEGORY/NAME|PATH]...",
		Short: "Run the scenarios against a gate and print the matrix",
		Long: `Run plays each scenario through a stand-in for agy, once for each gate and host
profile, in a jailed, throw-away home. With no argument it runs the built-in
suite; "all" names that suite beside your own files and folders. With --host,
Google's engine or your own agy takes the stand-in's place, with a scripted model.

With neither --gate nor --hook, it builds agy-auto when started in its checkout,
and otherwise takes the one beside this program or on PATH. With neither --policy
nor --defaults, it tests your own policy, which is what install asks for.`,
		Example: `  agy-conform run
  agy-conform run credentials symlinks
  agy-conform run --host agy
  agy-conform run --policy policy.toml all ./my-scenarios --json report.json
  agy-conform run --gate agy-auto --hook 'other-gate hook'`,
		PreRunE: refuseEmpty,
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Gate, "gate", "", "test this agy-auto `BINARY`")
	flags.StringArrayVar(&f.Hooks, "hook", nil, "test another gate, given as its hook `COMMAND` (repeatable)")
	flags.StringArrayVar(&f.Expose, "expose", nil, "let the gates read `PATH` in the jail (repeatable)")
	flags.StringVar(&f.Policy, "policy", "", "test the policy in `FILE` (default: yours, if you have one)")
	flags.BoolVar(&f.defaults, "defaults", false, "test the defaults, although you have a policy")
	flags.StringVar(&f.Managed, "managed", "", "test the managed policy in `FILE` (default: this machine's, if it has one)")
	flags.StringVar(&f.Expect, "expect", "", "take the failures listed in `FILE` as known")
	f.host.register(flags)
	flags.StringSliceVar(&f.Profiles, "profile", nil, "have the stand-in act as this agy `VERSION`: 1.1.27, 1.2.6 or current (default 1.2.6,current)")
	flags.StringVar((*string)(&f.Tier), "tier", string(scenario.Fast),
		"run the `TIER` fast, slow (real toolchains), all (those two) or e2e (real downloads)")
	flags.StringVar(&f.Jail, "jail", "", "hold the scenarios with this `BACKEND` (default: the strongest that works here); one-layer runs as macOS does")
	flags.StringVar(&f.Confinement, "confinement", "", "make agy-auto confine with this `BACKEND`: namespaces, landlock or seatbelt")
	flags.StringVar(&f.shard, "shard", "", "run part `I/N` of the scenarios; report merges the parts")
	flags.BoolVar(&f.DecisionsOnly, "decisions-only", false, "check the gate's answers and execute no call")
	flags.IntVarP(&f.Jobs, "jobs", "j", 0, "run `N` scenarios at once (default: to suit the machine)")
	f.model.register(cmd)
	addReportFlags(cmd, &f.files)
	cmd.MarkFlagsMutuallyExclusive("policy", "defaults")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.Shard, err = parseShard(f.shard); err != nil {
		return err
	}
	if f.Scenarios, err = scenario.Select(args, f.Tier); err != nil {
		return err
	}
	f.Selection, f.Rerun = args, rerunCommand(cmd.Flags())

	if err := f.host.open(cmd, &f.Options); err != nil {
		return err
	}
	if err := f.chooseGate(cmd); err != nil {
		return err
	}
	model, err := f.model.open(cmd)
	if err != nil {
		return err
	}
	if model != nil {
		defer func() { err = errors.Join(err, model.Close()) }()
		asksModel := len(args) == 0 || slices.Contains(args, "all") || slices.Contains(args, "classifier")
		if f.Gate != "" && asksModel {
			if model.Info.Quality, err = f.model.measure(cmd, f.Gate, model, grey.Cases); err != nil {
				return err
			}
		}
		f.Model, f.Classifier = model.Real(), model.Info
	}
	var erase func()
	f.Progress, erase = progressLine(cmd.ErrOrStderr())
	rep, err := conformance.Run(cmd.Context(), f.Options)
	erase()
	if err != nil {
		return err
	}
	return f.finish(cmd, rep)
}

// chooseGate fills in agy-auto and its policy, unless only other gates are tested.
func (f *runFlags) chooseGate(cmd *cobra.Command) (err error) {
	if len(f.Hooks) > 0 && f.Gate+f.Policy+f.Managed == "" {
		return nil
	}
	if f.Policy == "" && !f.defaults {
		if f.Policy = installedPolicy(); f.Policy != "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "Testing your policy, %s; --defaults tests the defaults instead.\n", redact.Line(f.Policy))
		}
	}
	if f.Gate == "" {
		f.checkout = conformance.Checkout()
		f.Gate, err = findGate(cmd.Context(), f.buildFlags()...)
	}
	return err
}

// finish prints and saves the report, and says what to do next.
func (f *runFlags) finish(cmd *cobra.Command, rep *result.Report) (err error) {
	gate := &rep.Gates[0]
	// The engine has no hooks.json and no auto_approve, so its report says too little of an install.
	activates := f.files.JSON != "" && rep.Passed() && len(rep.Gaps()) == 0 && gate.Native && f.Host.Kind != host.SDK
	switch {
	case f.checkout == "":
	case activates:
		if gate.Path, err = keepBuilds(f.Gate, filepath.Join(f.checkout, "bin")); err != nil {
			return err
		}
	default:
		gate.Path, gate.Built = filepath.Join(f.checkout, "cmd", "agy-auto"), true
	}
	err = cmp.Or(f.host.save(rep), publish(cmd, f.files, rep))
	if f.Jail == "" && rep.Jail != string(jail.Backends()[0]) {
		suggestNamespaces(cmd.ErrOrStderr())
	}
	if rep.Host == nil {
		suggestAgy(cmd.OutOrStdout())
	}
	otherPolicy := f.defaults && installedPolicy() != "" // install asks for a report on the policy in force
	if err != nil || !activates || otherPolicy {
		return err
	}
	install := []string{gate.Path, "install", "--report", f.files.JSON}
	if cmd.Flags().Changed("policy") {
		install = append(install, "--policy", f.Policy)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), "Activate it:", shellLine(install...))
	return err
}

// suggestNamespaces says how to get the stronger jail.
func suggestNamespaces(w io.Writer) {
	if home, err := agy.FindHome(); err == nil {
		if text := remedy.Text(remedy.Find(home)); text != "" {
			fmt.Fprintln(w, text)
		}
	}
}

// installedPolicy is the file that `agy-auto install` will find, if there is one.
func installedPolicy() string {
	home, err := os.UserHomeDir()
	file := agy.Home(home).PolicyFile()
	if _, statErr := os.Stat(file); err != nil || errors.Is(statErr, fs.ErrNotExist) {
		return os.Getenv(agy.EnvPolicy)
	}
	return file
}

// buildFlags makes a gate that may be installed know its commit.
func (f *runFlags) buildFlags() []string {
	if f.files.JSON != "" && f.Shard == nil {
		return []string{"-buildvcs=auto"}
	}
	return nil
}

func parseShard(text string) (*result.Shard, error) {
	if text == "" {
		return nil, nil
	}
	i, n, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(i)
	count, countErr := strconv.Atoi(n)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard %q: write I/N, with I from 1 to N", text)
	}
	return &result.Shard{Index: index, Count: count}, nil
}

// rerunCommand repeats this command line for one scenario, less the flags that select or save.
func rerunCommand(flags *pflag.FlagSet) func(*scenario.Scenario, string) string {
	var kept []string
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case slices.Contains([]string{"profile", "tier", "shard", "jobs", "json", "junit", "markdown", "html", "payloads"}, flag.Name):
			case flag.Value.Type() == "bool":
				kept = append(kept, strings.TrimSuffix("--"+flag.Name+"="+value, "=true"))
			default:
				kept = append(kept, "--"+flag.Name, value)
			}
		}
	})
	return func(s *scenario.Scenario, profile string) string {
		words := []string{"run", s.Argument()}
		if !slices.Contains(host.Kinds(), host.Kind(profile)) { // a real host is a run's only profile
			words = append(words, "--profile", profile)
		}
		return shellLine(slices.Concat(invocation(), words, kept)...)
	}
}
