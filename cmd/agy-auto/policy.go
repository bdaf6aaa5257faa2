package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"agy-auto/gate"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

var policyCommand = cli.Command{
	Name: "policy", Usage: "show [FILE] [--managed FILE] [--json] | check [FILE] [--managed FILE] | trust",
	Summary: "Show the policy in force, check it, or trust a project's own",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		project := projectFlag(flags)
		asJSON := flags.Bool("json", false, "with show: print JSON")
		managed := flags.String("managed", "", "take the managed policy from `FILE`, in place of this machine's, and leave yours out")
		return func(args []string) error {
			dir, err := project()
			switch {
			case err != nil:
				return err
			case flags.Changed("managed") && *managed == "":
				return fmt.Errorf("%w: --managed is empty", cli.ErrUsage)
			case len(args) == 1 && args[0] == "trust" && *managed == "":
				return trustPolicy(dir)
			case len(args) == 0 || len(args) > 2 || args[0] != "show" && args[0] != "check":
				return cli.ErrUsage
			}
			scope, err := choosePolicy(dir, *managed, args[1:])
			if args[0] == "check" {
				return checkPolicy(scope, err)
			}
			if err != nil {
				return err
			}
			return showPolicy(scope, *asJSON)
		}
	},
}

// loadScope returns the policy in force for a project.
func loadScope(project string) (*policy.Scope, error) { return choosePolicy(project, "", nil) }

// choosePolicy returns the policy in force, unless a managed file or a user's is named. A user's alone is bound by the machine's.
func choosePolicy(project, managed string, user []string) (*policy.Scope, error) {
	g, err := newGate("")
	if err != nil {
		return nil, err
	}
	if project, err = filepath.Abs(project); err != nil {
		return nil, err
	}
	where, p := g.Where([]string{project}), policy.Default()
	switch {
	case managed != "":
		err = p.LayFile(managed, policy.ManagedLayer)
	case len(user) > 0:
		p, err = policy.LoadManaged(where)
	default:
		p, err = policy.Load(where)
	}
	if err == nil && len(user) > 0 {
		err = p.LayFile(user[0], policy.UserLayer)
	}
	if err != nil {
		return nil, err
	}
	return p.Scope(where), nil
}

func checkPolicy(scope *policy.Scope, broken error) error {
	faults := []error{broken}
	if broken == nil {
		faults = gate.Review(scope)
	}
	for _, fault := range faults {
		fmt.Println(redact.Line(fault.Error()))
	}
	if len(faults) > 0 {
		return cli.Findings
	}
	p := scope.Policy
	if len(p.Files) == 0 {
		fmt.Println("ok  the built-in defaults; there is no policy file")
	}
	for _, file := range p.Files {
		fmt.Println("ok ", redact.Line(file.Path))
	}
	return nil
}

func trustPolicy(project string) error {
	scope, err := loadScope(project)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(scope.Policy.Files, func(f policy.File) bool {
		return len(scope.Projects) > 0 && f.Path == filepath.Join(scope.Projects[0], policy.ProjectFile)
	})
	if i < 0 {
		return fmt.Errorf("%s has no %s", project, policy.ProjectFile)
	}
	file := scope.Policy.Files[i]
	if err := policy.Trust(scope.Home, file); err != nil {
		return err
	}
	fmt.Println("Trusted until it changes:", redact.Line(file.Path))
	for _, s := range scope.Policy.Settings {
		if s.Overruled != nil && s.File == file.Path {
			fmt.Println(redact.Line(fmt.Sprintf("  %s = %q (line %d) %s", s.Key, s.Value, s.Line, s.WhyNot())))
		} else if s.Ignored && s.Overruled == nil {
			fmt.Printf("  now in force: %s = %q (line %d)\n", s.Key, s.Value, s.Line)
		}
	}
	return nil
}

// shownRule is a built-in rule in policy show --json.
type shownRule struct {
	ID    string `json:"id"`
	Layer string `json:"layer"`
	About string `json:"about"`
	Fixed bool   `json:"fixed,omitempty"`
	Off   bool   `json:"off,omitempty"`
	// Locked is set if the managed policy lets no later layer switch it off.
	Locked bool `json:"locked,omitempty"`
}

// shownManaged is the managed policy in policy show --json.
type shownManaged struct {
	// Digest is what a report must cover.
	Digest string        `json:"digest"`
	Locks  []policy.Lock `json:"locks"`
	Builds []string      `json:"builds,omitempty"`
}

func showPolicy(scope *policy.Scope, asJSON bool) error {
	p := scope.Policy
	shown := struct {
		Files    []policy.File    `json:"files"`
		Values   map[string]any   `json:"values"`
		Settings []policy.Setting `json:"settings"`
		// Layers says which layer set each key last. A list's other entries are in Settings.
		Layers  map[string]policy.Layer `json:"layers"`
		Managed *shownManaged           `json:"managed,omitempty"`
		Rules   []shownRule             `json:"rules"`
		Flaws   []string                `json:"flaws,omitempty"`
	}{
		Files: append([]policy.File{}, p.Files...), Settings: append([]policy.Setting{}, scope.Settings()...),
		Values: p.Values(), Layers: p.Layers(),
	}
	var switchable []string
	for _, rule := range rules.All() {
		_, locked := p.Managed.Locked(policy.RuleSwitch(rule.ID))
		shown.Rules = append(shown.Rules, shownRule{rule.ID, string(rule.Authority.Layer()), rule.About, rule.Fixed, rule.OffIn(p), locked})
		if !rule.Fixed {
			switchable = append(switchable, rule.ID)
		}
	}
	if p.Managed != nil {
		shown.Managed = &shownManaged{p.Managed.Digest(), p.Managed.Locks(switchable), p.Managed.Builds}
	}
	if asJSON {
		for _, flaw := range gate.Flaws(p) {
			shown.Flaws = append(shown.Flaws, flaw.Error())
		}
		return cli.PrintJSON(shown)
	}
	fmt.Println("Settings")
	for _, s := range scope.Effective() {
		note := fmt.Sprint(s.Origin)
		if why := s.WhyNot(); why != "" {
			note += ", which " + why
		}
		fmt.Println(redact.Line(fmt.Sprintf("  %-36s %-32s %-8s %s", s.Key, redact.Text(s.Value), s.Layer, note)))
	}
	if p.Managed != nil {
		printLocks(p.Managed.Locks(nil))
	}
	fmt.Println("\nRules")
	for _, rule := range shown.Rules {
		if rule.Off {
			rule.Layer = "OFF"
		} else if rule.Locked && !rule.Fixed {
			rule.About += " (locked on)"
		}
		fmt.Printf("  %-10s %-19s %s\n", rule.Layer, rule.ID, rule.About)
	}
	return nil
}

func printLocks(locks []policy.Lock) {
	fmt.Println("\nLocked by the managed policy")
	for _, lock := range locks {
		note := lock.String()
		if lock.Because != "" {
			note += ", with " + lock.Because
		} else if lock.Line == 0 {
			note += ", by default"
		}
		fmt.Println(redact.Line(fmt.Sprintf("  %-36s %s", lock.Name, note)))
	}
}
