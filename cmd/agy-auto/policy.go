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
	"agy-auto/internal/text"
)

var policyCommand = cli.Command{
	Name: "policy", Usage: "show [FILE] [--json] | check [FILE] | trust",
	Summary: "Show the policy in force, check it, or trust a project's own",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		project := projectFlag(flags)
		asJSON := flags.Bool("json", false, "with show: print JSON")
		return func(args []string) error {
			dir, err := project()
			switch {
			case err != nil:
				return err
			case len(args) == 1 && args[0] == "trust":
				return trustPolicy(dir)
			case len(args) == 0 || len(args) > 2 || args[0] != "show" && args[0] != "check":
				return cli.ErrUsage
			}
			p, err := choosePolicy(dir, args[1:])
			if args[0] == "check" {
				return checkPolicy(p, dir, err)
			}
			if err != nil {
				return err
			}
			return showPolicy(p, *asJSON)
		}
	},
}

// loadScope returns the policy in force for a project.
func loadScope(project string) (*policy.Scope, error) {
	g, err := newGate("")
	if err != nil {
		return nil, err
	}
	if project, err = filepath.Abs(project); err != nil {
		return nil, err
	}
	where := g.Where([]string{project})
	p, err := policy.Load(where)
	if err != nil {
		return nil, err
	}
	return p.Scope(where), nil
}

// choosePolicy returns one file over the defaults if one is named, else the policy in force.
func choosePolicy(project string, file []string) (*policy.Policy, error) {
	if len(file) == 0 {
		scope, err := loadScope(project)
		if err != nil {
			return nil, err
		}
		return scope.Policy, nil
	}
	data, err := text.ReadFile(file[0])
	if err != nil {
		return nil, err
	}
	return policy.Parse(file[0], data)
}

func checkPolicy(p *policy.Policy, project string, broken error) error {
	faults := []error{broken}
	if broken == nil {
		g, err := newGate("")
		if err != nil {
			return err
		}
		faults = gate.Review(p, g.Where([]string{project}).Projects)
	}
	for _, fault := range faults {
		fmt.Println(redact.Line(fault.Error()))
	}
	if len(faults) > 0 {
		return cli.Findings
	}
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
		if s.Ignored {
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
}

func showPolicy(p *policy.Policy, asJSON bool) error {
	shown := struct {
		Files    []policy.File    `json:"files"`
		Values   map[string]any   `json:"values"`
		Settings []policy.Setting `json:"settings"`
		Rules    []shownRule      `json:"rules"`
	}{append([]policy.File{}, p.Files...), p.Values(), append([]policy.Setting{}, p.Settings...), nil}
	for _, rule := range rules.All() {
		shown.Rules = append(shown.Rules, shownRule{rule.ID, string(rule.Authority.Layer()), rule.About, rule.Fixed, rule.OffIn(p)})
	}
	if asJSON {
		return cli.PrintJSON(shown)
	}
	fmt.Println("Settings")
	for _, s := range p.Effective() {
		note := fmt.Sprint(s.Origin)
		if s.Ignored {
			note += ", ignored until `agy-auto policy trust`"
		}
		fmt.Println(redact.Line(fmt.Sprintf("  %-36s %-32s %s", s.Key, redact.Text(s.Value), note)))
	}
	fmt.Println("\nRules")
	for _, rule := range shown.Rules {
		if rule.Off {
			rule.Layer = "OFF"
		}
		fmt.Printf("  %-10s %-19s %s\n", rule.Layer, rule.ID, rule.About)
	}
	return nil
}
