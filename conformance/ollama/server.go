// Package ollama gives the suite a real model: it starts Ollama, as installed
// or in a container, and gets a model ready on it.
package ollama

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"time"
)

const (
	// DefaultImage is the release of Ollama that the suite is tested with.
	DefaultImage = "docker.io/ollama/ollama:0.24.0"

	startTimeout = time.Minute
	stopTimeout  = 10 * time.Second
)

// Server is an Ollama that Start started.
type Server struct {
	URL *url.URL
	// Close ends it and removes its container. Its models stay.
	Close func() error
}

// Start runs image on Docker or Podman. With none named, it runs the ollama on PATH, which can use
// the GPU as a container cannot, or else DefaultImage. It returns once the server answers.
func Start(ctx context.Context, image string, log io.Writer) (*Server, error) {
	if program, err := exec.LookPath("ollama"); err == nil && image == "" {
		_, _ = fmt.Fprintf(log, "Starting %s serve\n", program)
		return startProgram(ctx, program)
	}
	engine, err := findEngine(ctx)
	switch {
	case err == nil:
		return engine.start(ctx, cmp.Or(image, DefaultImage), log)
	case image != "":
		return nil, fmt.Errorf("no container engine can run %s: %w", image, err)
	}
	return nil, fmt.Errorf("ollama is not on PATH, and no container engine can run it (%w): "+
		"install Docker, Podman or Ollama (https://ollama.com/download), or give --classifier the URL of a running server", err)
}

func startProgram(ctx context.Context, program string) (*Server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancelCause(ctx)
	var output bytes.Buffer
	cmd := exec.CommandContext(running, program, "serve")
	cmd.Env = append(os.Environ(), "OLLAMA_HOST="+address, noCloud)
	cmd.Stdout, cmd.Stderr = &output, &output
	// An interrupt lets Ollama end the processes that hold its models.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, stopTimeout
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := cmd.Run()
		stop(errors.Join(fmt.Errorf("%s serve ended: %s", program, bytes.TrimSpace(output.Bytes())), err))
	}()
	server := &Server{URL: &url.URL{Scheme: "http", Host: address}, Close: func() error {
		stop(nil)
		<-ended
		return nil
	}}
	return server.await(running)
}

// noCloud keeps every question on this machine.
const noCloud = "OLLAMA_NO_CLOUD=1"

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// await returns the server once it answers, and closes it if it never does.
func (s *Server) await(ctx context.Context) (*Server, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("nothing answered at %s within %s", s.URL, startTimeout))
	defer cancel()
	for client(s.URL).Heartbeat(ctx) != nil {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), s.Close())
		}
	}
	return s, nil
}
