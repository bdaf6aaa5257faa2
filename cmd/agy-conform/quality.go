package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agy-auto/conformance/backend"
	"agy-auto/conformance/fixtures/grey"
	"agy-auto/conformance/quality"
	"agy-auto/internal/cli"
	"agy-auto/internal/text"
)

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
thresholds, and executes none. It also chooses thresholds on half of the cases, and
scores them on the other half. It exits with 2 only if the model answered no case.`,
		Example: "  agy-conform quality --classifier ollama --model qwen3:4b-instruct",
		Args:    cobra.NoArgs,
		RunE:    f.run,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.gate, "gate", "", "ask through this agy-auto `BINARY`")
	cmd.Flags().StringVar(&f.cases, "cases", "", "use the cases in `FILE`, not the built-in ones")
	cmd.Flags().Float64Var(&f.timeout, "timeout", 0, "give the model these `SECONDS`, as timeout_s does (default: the gate's)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *qualityFlags) run(cmd *cobra.Command, _ []string) (err error) {
	if f.Choice == backend.Scripted {
		return errors.New("name a real model with --classifier ollama or --classifier URL")
	}
	if inRange := f.timeout >= 0.01 && f.timeout <= 25; cmd.Flags().Changed("timeout") && !inRange {
		return errors.New("--timeout takes a number from 0.01 to 25, as timeout_s does")
	}
	cases := grey.Cases
	if f.cases != "" {
		if cases, err = text.ReadFile(f.cases); err != nil {
			return err
		}
	}
	if err := defaultGate(cmd.Context(), &f.gate, ""); err != nil {
		return err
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
		_, err = fmt.Print(quality.Describe(model.Info))
	}
	return conclude(err, model.Info.Quality.Answered() > 0)
}
