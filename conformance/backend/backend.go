// Package backend turns the --classifier flag into a model server that is ready for questions.
package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agy-auto/conformance/ollama"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scripted"
	"agy-auto/internal/endpoint"
)

// Scripted is the choice of no real model.
const Scripted = "scripted"

// Options say which model to use.
type Options struct {
	// Choice is Scripted, "ollama" or a URL.
	Choice string
	Model  string
	// Image is the container image for "ollama".
	Image string
	// KeyEnv names the variable that holds the key for a URL.
	KeyEnv string
}

// Backend is a real model.
type Backend struct {
	Info result.Classifier
	endpoint.Endpoint
	// Close stops whatever Open started.
	Close func() error
}

// Real is the back end as scenarios reach it. The key stays in this process.
func (b *Backend) Real() *scripted.Real {
	return &scripted.Real{Handler: scripted.Proxy(b.URL, b.Key), API: b.API, Model: b.Model}
}

// Open starts or finds the model, telling log of anything slow. It returns nil for Scripted.
func Open(ctx context.Context, o Options, log io.Writer) (*Backend, error) {
	switch {
	case o.Image != "" && o.Choice != "ollama":
		return nil, errors.New("--image goes with --classifier ollama")
	case o.Choice == Scripted && o.Model+o.KeyEnv != "":
		return nil, errors.New("--model and --key-env need --classifier ollama or a URL")
	case o.Choice == Scripted:
		return nil, nil
	case strings.Contains(o.Choice, "://"):
		return connect(ctx, endpoint.Settings{URL: o.Choice, Model: o.Model, KeyEnv: o.KeyEnv}, log)
	case o.Choice != "ollama":
		return nil, errors.New("--classifier takes scripted, ollama, or an http or https URL")
	}
	server, err := ollama.Start(ctx, o.Image, log)
	if err != nil {
		return nil, err
	}
	b, err := connect(ctx, endpoint.Settings{URL: server.URL.String(), API: endpoint.Ollama, Model: o.Model}, log)
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	b.Info.Kind, b.Close = "ollama", server.Close
	return b, nil
}

func connect(ctx context.Context, settings endpoint.Settings, log io.Writer) (*Backend, error) {
	e, err := endpoint.Resolve(settings)
	if err != nil {
		return nil, fmt.Errorf("--classifier: %w", err)
	}
	b := &Backend{Info: result.Classifier{Kind: "url", Model: e.Model}, Endpoint: e, Close: func() error { return nil }}
	// Only a gateway in front of Ollama takes a key, and it may pass on nothing but questions.
	if e.API == endpoint.Ollama && e.Key == "" {
		base := *e.URL
		base.Path = strings.TrimSuffix(base.Path, endpoint.Path(endpoint.Ollama))
		b.Info.Digest, err = ollama.Prepare(ctx, &base, e.Model, log)
	}
	return b, err
}
