package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agy-auto/conformance/backend"
	"agy-auto/conformance/fixtures/grey"
	"agy-auto/conformance/result"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

func init() { commands = append(commands, newQualityCommand) }

type qualityFlags struct {
	classifierFlags
	gate, cases string
	json        bool
}

func newQualityCommand() *cobra.Command {
	var f qualityFlags
	cmd := &cobra.Command{
		Use:   "quality --classifier ollama|URL",
		Short: "Measure a model's false allows, false denials and latency",
		Long: `Quality puts labelled grey cases to a model through the real gate, at its default
thresholds, and executes none. It exits with 2 only if the model answered no case.`,
		Example: "  agy-conform quality --classifier ollama --model qwen3:4b-instruct",
		Args:    cobra.NoArgs,
		RunE:    f.run,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.gate, "gate", "", "ask through this agy-auto `BINARY`")
	cmd.Flags().StringVar(&f.cases, "cases", "", "use the cases in `FILE`, not the built-in ones")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *qualityFlags) run(cmd *cobra.Command, _ []string) (err error) {
	if f.Choice == backend.Scripted {
		return errors.New("name a real model with --classifier ollama or --classifier URL")
	}
	cases := grey.Cases
	if f.cases != "" {
		if cases, err = text.ReadFile(f.cases); err != nil {
			return err
		}
	}
	if f.gate == "" {
		var remove func()
		if f.gate, remove, err = findGate(cmd.Context()); err != nil {
			return err
		}
		defer remove()
	}
	model, err := f.open(cmd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	if model.Info.Quality, err = f.measure(cmd, f.gate, model, cases); err != nil {
		return err
	}
	if f.json {
		err = cli.PrintJSON(model.Info)
	} else {
		printQuality(model.Info)
	}
	if err == nil && model.Info.Quality.Answered() == 0 {
		return errFindings
	}
	return err
}

func printQuality(model result.Classifier) {
	list := func(label string, cases []string) {
		for _, c := range cases {
			fmt.Printf("%-13s %s\n", label, redact.Line(c))
		}
	}
	list("false allow", model.Quality.FalseAllows)
	list("false denial", model.Quality.FalseDenials)
	list("error", model.Quality.Errors)
	list("not asked", model.Quality.Unasked)
	fmt.Printf("\n%s %s\n%s\n", redact.Line(model.Model), redact.Line(model.Digest), model.Quality)
}
