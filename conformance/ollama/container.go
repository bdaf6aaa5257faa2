package ollama

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

const (
	port = "11434/tcp"
	// modelVolume outlives the container, so a model is downloaded once.
	modelVolume = "agy-conform-ollama"
)

func (e *engine) start(ctx context.Context, image string, log io.Writer) (*Server, error) {
	if !strings.Contains(path.Base(image), ":") {
		image += ":latest"
	}
	if err := e.pull(ctx, image, log); err != nil {
		return nil, fmt.Errorf("pulling %s: %w", image, err)
	}

	// By its name, a container can be removed even if it was created and never started.
	name := "agy-conform-" + strings.ToLower(rand.Text()[:10])
	remove := func() error {
		err := e.Client.RemoveContainer(docker.RemoveContainerOptions{ID: name, Force: true})
		if _, gone := errors.AsType[*docker.NoSuchContainer](err); gone || err == nil {
			return nil
		}
		return fmt.Errorf("removing container %s: %w", name, err)
	}
	_, _ = fmt.Fprintf(log, "Starting %s as %s\n", image, name)
	colon := strings.LastIndex(image, ":")
	container, err := e.RunWithOptions(&dockertest.RunOptions{
		Name: name, Repository: image[:colon], Tag: image[colon+1:],
		Env:          []string{"OLLAMA_HOST=0.0.0.0:11434", noCloud},
		Mounts:       []string{modelVolume + ":/root/.ollama"},
		ExposedPorts: []string{port},
		PortBindings: map[docker.Port][]docker.PortBinding{port: {{HostIP: "127.0.0.1"}}},
	}, func(host *docker.HostConfig) {
		host.PublishAllPorts = false // it would open the image's other ports on every interface
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", image, err), remove())
	}
	address := container.GetHostPort(port)
	if address == "" {
		return nil, errors.Join(fmt.Errorf("%s ended or published no port", image), remove())
	}
	server := &Server{URL: &url.URL{Scheme: "http", Host: address}, Close: remove}
	return server.await(ctx)
}
