package ollama

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/docker/cli/cli/connhelper/commandconn"
	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

const (
	// engineTimeout leaves time for an engine that its first caller wakes, as Docker Desktop's.
	engineTimeout  = 30 * time.Second
	defaultContext = "default"
)

// engine is a Docker or Podman that answers.
type engine struct {
	*dockertest.Pool
	// client is the docker program through which it is reached, if any.
	client string
}

// findEngine returns the engine that `docker` would use: that program knows the contexts, their certificates and the
// user's logins. Without it, or if the user has chosen no engine and Docker's is down, Podman's sockets are tried too.
func findEngine(ctx context.Context) (*engine, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	client := findDocker(ctx)
	if client == "" {
		if name := os.Getenv("DOCKER_CONTEXT"); name != "" && name != defaultContext {
			return nil, fmt.Errorf("DOCKER_CONTEXT is %q, but only docker can read a context, and it is not on PATH", name)
		}
		return bySocket(ctx)
	}
	name, host, err := currentContext(ctx, client)
	if err != nil {
		return nil, err
	}
	e, err := byClient(ctx, client, host)
	if err == nil {
		return e, nil
	}
	if name == defaultContext && os.Getenv("DOCKER_HOST") == "" {
		if e, err := bySocket(ctx); err == nil {
			return e, nil
		}
	}
	return nil, fmt.Errorf("docker context %q: %w", name, err)
}

// findDocker passes over the docker of the podman-docker package, which has no such contexts.
func findDocker(ctx context.Context) string {
	cmd := exec.CommandContext(ctx, "docker", "--version")
	if version, err := cmd.Output(); err != nil || bytes.HasPrefix(version, []byte("podman")) {
		return ""
	}
	return cmd.Path
}

func currentContext(ctx context.Context, client string) (name, host string, err error) {
	out, err := exec.CommandContext(ctx, client, "context", "inspect", "--format", "{{.Name}} {{.Endpoints.docker.Host}}").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	if err != nil {
		return "", "", fmt.Errorf("docker context inspect: %w", err)
	}
	name, host, _ = strings.Cut(strings.TrimSpace(string(out)), " ")
	return name, host, nil
}

func byClient(ctx context.Context, client, host string) (*engine, error) {
	if err := onThisMachine(host); err != nil {
		return nil, err
	}
	api, err := docker.NewClient("http://docker.invalid")
	if err != nil {
		return nil, err
	}
	api.HTTPClient = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, // Each connection is a process.
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return commandconn.New(ctx, client, "system", "dial-stdio")
		},
	}}
	if err := api.PingWithContext(ctx); err != nil {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // Its address is made up.
		}
		return nil, fmt.Errorf("%s does not answer: %w", host, err)
	}
	return &engine{&dockertest.Pool{Client: api}, client}, nil
}

// bySocket honours DOCKER_HOST, then looks for Docker's socket and Podman's.
func bySocket(ctx context.Context) (*engine, error) {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		if err := onThisMachine(host); err != nil {
			return nil, err
		}
	}
	pool, err := dockertest.NewPool("")
	if err != nil {
		return nil, err
	}
	return &engine{Pool: pool}, pool.Client.PingWithContext(ctx)
}

// onThisMachine refuses another machine's engine. Ollama has no login, so its port is published on loopback alone.
func onThisMachine(host string) error {
	if strings.HasPrefix(host, "unix://") {
		return nil
	}
	if !strings.Contains(host, "://") {
		host = "tcp://" + host
	}
	u, err := url.Parse(host)
	if err != nil {
		return err
	}
	if address, _ := netip.ParseAddr(u.Hostname()); address.IsLoopback() || address.IsUnspecified() ||
		u.Hostname() == "" || strings.EqualFold(u.Hostname(), "localhost") {
		return nil
	}
	return fmt.Errorf("%s is another machine, whose loopback cannot be reached from here: "+
		"choose a local engine, or run Ollama there and give --classifier its URL", u.Redacted())
}

// pull gets an image that the engine lacks. dockertest would too, but in silence, deaf to Ctrl-C and without most logins.
func (e *engine) pull(ctx context.Context, image string, log io.Writer) error {
	if _, err := e.Client.InspectImage(image); err == nil {
		return nil
	}
	if e.client == "" {
		return e.Client.PullImage(docker.PullImageOptions{Context: ctx, Repository: image, OutputStream: log}, docker.AuthConfiguration{})
	}
	cmd := exec.CommandContext(ctx, e.client, "pull", "--", image)
	cmd.Stdout, cmd.Stderr = log, log
	return cmd.Run()
}
