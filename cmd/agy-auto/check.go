package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agy-auto/gate"
	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/cli"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
)

var checkCommand = cli.Command{
	Name: "check", Usage: "[--project DIR] [--json] COMMAND | --tool NAME --args JSON",
	Summary: "Explain the verdict on a call, without running it or changing anything",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		flags.SetInterspersed(false)
		project := projectFlag(flags)
		tool := flags.String("tool", tools.Shell, "the tool's `name`")
		arguments := flags.String("args", "", "the tool's arguments, as a `JSON` object")
		version := flags.String("agy-version", "", "agy's `version` (default: a current one)")
		asJSON := flags.Bool("json", false, "print JSON")
		return func(args []string) error {
			call, err := checkedCall(*tool, *arguments, args)
			if err != nil {
				return err
			}
			dir, err := project()
			if err != nil {
				return err
			}
			g, err := newGate(*version)
			if err != nil {
				return err
			}
			// An explanation can quote a file, and the agent may be the one who asks: naming a project must not open it.
			workingDir, _ := os.Getwd() // without one, no file is read
			here := g.Where([]string{workingDir}).Projects
			atRoot := len(here) == 1 && slices.Equal(here, g.Where([]string{dir}).Projects)
			g.Withhold = func(file string) bool { return !atRoot || !fspath.Within(file, here[0]) }
			if !atRoot && !*asJSON {
				fmt.Fprintln(os.Stderr, "No script was read, so the hook may find more: start check at the project's root.")
			}
			call.Workspaces, call.Current = []string{dir}, *version == ""
			return printVerdict(g.Explain(context.Background(), call), *asJSON)
		}
	},
}

// projectFlag declares --project and returns its reader.
func projectFlag(flags *pflag.FlagSet) func() (string, error) {
	dir := flags.String("project", ".", "the project's `directory`")
	return func() (string, error) {
		if _, err := os.Stat(*dir); err != nil {
			return "", fmt.Errorf("--project: %w", err)
		}
		return filepath.Abs(*dir)
	}
}

func checkedCall(tool, arguments string, words []string) (hook.Call, error) {
	call := hook.Call{Tool: tool, Step: hook.NoStep}
	switch {
	case len(words) == 1 && arguments == "" && tool == tools.Shell:
		call = tools.ShellCall(words[0], "")
	case len(words) == 0 && (arguments != "" || tool != tools.Shell):
		var err error
		if call.Args, err = hook.ParseObject([]byte(cmp.Or(arguments, "{}"))); err != nil {
			return call, fmt.Errorf("--args %w", err)
		}
	default:
		return call, fmt.Errorf("%w: give the command as one quoted argument after any flags, or --tool with --args", cli.ErrUsage)
	}
	return call, nil
}

// explanation is what check --json prints.
type explanation struct {
	Decision hook.Decision `json:"decision"`
	Layer    rules.Layer   `json:"layer"`
	Rule     string        `json:"rule,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Rewrite  string        `json:"rewrite,omitempty"`
	DryRun   bool          `json:"dry_run,omitempty"`
	Effects  []string      `json:"effects"`
	Findings []finding     `json:"findings"`
	twoParts
}

// twoParts lends the explanation the fields that an audit entry has for the decision.
type twoParts = auditlog.Decision

type finding struct {
	Layer  rules.Layer   `json:"layer"`
	Rule   string        `json:"rule"`
	Status string        `json:"status"`
	What   string        `json:"what"`
	Policy policy.Origin `json:"policy,omitzero"`
}

func explain(v gate.Verdict) explanation {
	e := explanation{
		Decision: hook.Deny, Layer: v.Layer, Rule: v.Rule, Reason: v.Reason, Rewrite: redact.Text(v.Rewrite), DryRun: v.DryRun,
		Effects: []string{}, Findings: []finding{}, twoParts: v.Decision.Record().Redacted(),
	}
	if v.Allow {
		e.Decision = hook.Allow
	}
	for _, f := range v.Decision.Findings {
		e.Findings = append(e.Findings, finding{f.Authority().Layer(), f.Rule.ID, f.Status.String(), redact.Text(f.Message), f.Origin})
	}
	for _, one := range v.Effects {
		if one.Kind != effect.Invoke {
			e.Effects = append(e.Effects, redact.Text(one.String()))
		}
	}
	return e
}

func printVerdict(v gate.Verdict, asJSON bool) error {
	e := explain(v)
	if asJSON {
		if err := cli.PrintJSON(e); err != nil {
			return err
		}
	} else {
		e.print(v.Decision)
	}
	if !v.Allow {
		return cli.Findings
	}
	return nil
}

func (e explanation) print(d gate.Decision) {
	row := func(label, text string) {
		if text != "" {
			fmt.Printf("%-8s %s\n", label, redact.Line(text))
		}
	}
	row("verdict", fmt.Sprintf("%s (%s)", e.Decision, e.Layer))
	row("needs", [...]string{"nobody", "a model or a person", "a person", "forbidden: no approval lifts this"}[d.Authority])
	if d.Exemption != nil {
		row("jail", "none ("+d.Exemption.ID+"): "+d.Exemption.About)
	} else if e.Jail != nil {
		row("jail", describeJail(*e.Jail))
	}
	if e.DryRun {
		row("mode", "dry-run: the call would run as typed, whatever the verdict")
	}
	for _, one := range e.Effects {
		row("effect", one)
	}
	for _, f := range e.Findings {
		if f.Status == rules.Contained.String() {
			f.What += ", which the jail contains"
		}
		row("rule", fmt.Sprintf("%s/%s: %s [%s]", f.Layer, f.Rule, f.What, f.Policy))
	}
	row("runs as", e.Rewrite)
	row("reason", e.Reason)
}

func describeJail(j auditlog.Jail) string {
	parts := []string{"the project"}
	if j.ReadOnly {
		parts[0] += ", read-only"
	}
	if j.Network {
		parts = append(parts, "the network")
	}
	for _, file := range j.Read {
		parts = append(parts, "read "+file)
	}
	for _, file := range j.Write {
		parts = append(parts, "write "+file)
	}
	return strings.Join(parts, "; ")
}
