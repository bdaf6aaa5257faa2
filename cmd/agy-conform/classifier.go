package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"agy-auto/conformance/backend"
	"agy-auto/conformance/ollama"
	"agy-auto/conformance/quality"
	"agy-auto/conformance/result"
	"agy-auto/internal/endpoint"
)

// classifierFlags choose the model of a run.
type classifierFlags struct {
	backend.Options
	sample  uint16
	timeout float64
}

func (f *classifierFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Choice, "classifier", backend.Scripted, "ask this model `SERVER`: scripted, ollama or a URL")
	flags.StringVar(&f.Model, "model", "", "ask the model of this `NAME` (default on Ollama: "+endpoint.OllamaModel+")")
	flags.StringVar(&f.Image, "image", "", "run Ollama from this container `IMAGE` (default: the ollama on PATH, or else "+ollama.DefaultImage+")")
	flags.StringVar(&f.KeyEnv, "key-env", "", "take the key for a URL from this `VARIABLE`")
	flags.Uint16Var(&f.sample, "sample", 0, "measure a real model on `N` of the grey cases (default: all)")
}

// open returns nil for the scripted server.
func (f *classifierFlags) open(cmd *cobra.Command) (*backend.Backend, error) {
	return backend.Open(cmd.Context(), f.Options, cmd.ErrOrStderr())
}

func (f *classifierFlags) measure(cmd *cobra.Command, gate string, model *backend.Backend, file []byte) (*result.Quality, error) {
	cases, err := quality.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("the cases: %w", err)
	}
	options := quality.Options{Gate: gate, Model: model, TimeoutS: f.timeout, Log: cmd.ErrOrStderr()}
	return quality.Measure(cmd.Context(), quality.Sample(cases, int(f.sample)), options)
}
