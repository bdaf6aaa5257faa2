package ollama

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/progress"
	"github.com/ollama/ollama/types/model"
	"golang.org/x/term"

	"agy-auto/internal/endpoint"
)

func client(base *url.URL) *api.Client { return api.NewClient(base, http.DefaultClient) }

// Prepare pulls the model unless the server has it, loads it, and returns its digest.
func Prepare(ctx context.Context, base *url.URL, name string, log io.Writer) (string, error) {
	c := client(base)
	digest, err := digestOf(ctx, c, name)
	if err == nil && digest == "" {
		if err = pull(ctx, c, name, log); err == nil {
			digest, err = digestOf(ctx, c, name)
		}
	}
	if err != nil {
		return "", fmt.Errorf("getting model %s: %w", name, err)
	}
	// A chat with no messages only loads the model.
	options := map[string]any{"num_ctx": endpoint.OllamaContext}
	warm := &api.ChatRequest{Model: name, KeepAlive: &api.Duration{Duration: time.Hour}, Options: options}
	if err := c.Chat(ctx, warm, func(api.ChatResponse) error { return nil }); err != nil {
		return "", fmt.Errorf("loading model %s: %w", name, err)
	}
	if onCPU(ctx, c, digest) {
		_, _ = fmt.Fprintf(log, "Model %s runs without a GPU, so its times are a CPU's\n", name)
	}
	return digest, nil
}

func onCPU(ctx context.Context, c *api.Client, digest string) bool {
	running, err := c.ListRunning(ctx)
	return err == nil && slices.ContainsFunc(running.Models, func(m api.ProcessModelResponse) bool {
		return m.Digest == digest && m.SizeVRAM == 0
	})
}

func digestOf(ctx context.Context, c *api.Client, name string) (string, error) {
	list, err := c.List(ctx)
	if err != nil {
		return "", err
	}
	for _, held := range list.Models {
		if model.ParseName(held.Name).EqualFold(model.ParseName(name)) {
			return held.Digest, nil
		}
	}
	return "", nil
}

func pull(ctx context.Context, c *api.Client, name string, log io.Writer) error {
	_, _ = fmt.Fprintf(log, "Pulling model %s\n", name)
	if file, ok := log.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return c.Pull(ctx, &api.PullRequest{Model: name}, func(api.ProgressResponse) error { return nil })
	}
	display := progress.NewProgress(log)
	defer display.Stop()
	bars := map[string]*progress.Bar{}
	return c.Pull(ctx, &api.PullRequest{Model: name}, func(layer api.ProgressResponse) error {
		if layer.Total == 0 {
			return nil
		}
		if bars[layer.Digest] == nil {
			bars[layer.Digest] = progress.NewBar(layer.Status, layer.Total, layer.Completed)
			display.Add(layer.Digest, bars[layer.Digest])
		}
		bars[layer.Digest].Set(layer.Completed)
		return nil
	})
}
