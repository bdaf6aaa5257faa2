package ollama

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/ory/dockertest/v3/docker"

	"agy-auto/internal/endpoint"
)

var (
	image     = flag.String("image", DefaultImage, "the image for TestRealEngine, such as one built locally")
	realModel = flag.String("model", "", "a model for TestRealEngine to ask")
)

// TestMain doubles as `ollama serve` and as `docker`, when it is started under those names.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "ollama":
		playOllama()
	case "docker":
		playDocker(os.Getenv("CONTEXT_HOST"), os.Args[1:])
	default:
		os.Exit(m.Run())
	}
}

// playDocker has one context, whose engine is at host.
func playDocker(host string, args []string) {
	address := strings.TrimPrefix(host, "tcp://")
	switch args[0] {
	case "--version":
		fmt.Println(os.Getenv("CLIENT_VERSION"))
	case "context":
		fmt.Println("colima", host)
	case "pull":
		fmt.Println("docker pulled", args[len(args)-1])
		if reply, err := http.Post("http://"+address+"/images/create", "", nil); err == nil {
			reply.Body.Close()
		}
	case "system":
		conn, err := net.Dial("tcp", address)
		if err != nil {
			fmt.Fprintln(os.Stderr, "is the daemon running?")
			os.Exit(1)
		}
		go io.Copy(conn, os.Stdin) //nolint:errcheck // the answer decides
		_, _ = io.Copy(os.Stdout, conn)
	}
}

func playOllama() {
	if complaint := os.Getenv("COMPLAINT"); complaint != "" {
		fmt.Println(complaint)
		os.Exit(1)
	}
	fmt.Println(http.ListenAndServe(os.Getenv("OLLAMA_HOST"), new(standIn)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIn plays both the Engine API and the Ollama in the container that it "starts".
type standIn struct {
	// before may answer a request in the stand-in's place.
	before func(w http.ResponseWriter, request string) (answered bool)

	mu       sync.Mutex
	requests []string
	created  struct {
		Image      string
		HostConfig docker.HostConfig
	}
	name               string
	hasImage, hasModel bool
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request := r.Method + " " + r.URL.Path
	s.requests = append(s.requests, request)
	_, ownPort, _ := net.SplitHostPort(r.Context().Value(http.LocalAddrContextKey).(net.Addr).String())
	reply := "{}"
	switch {
	case s.before != nil && s.before(w, request):
		return
	case request == "GET /version":
		reply = `{"ApiVersion":"1.44"}`
	case strings.HasPrefix(request, "GET /images/") && !s.hasImage:
		w.WriteHeader(http.StatusNotFound)
	case request == "POST /images/create":
		s.hasImage = true
	case request == "POST /containers/create":
		s.name, reply = r.URL.Query().Get("name"), `{"Id":"c1"}`
		_ = json.NewDecoder(r.Body).Decode(&s.created)
	case request == "GET /containers/c1/json":
		reply = `{"Id":"c1","NetworkSettings":{"Ports":{"11434/tcp":[{"HostIp":"127.0.0.1","HostPort":"` + ownPort + `"}]}}}`
	case request == "POST /api/pull":
		s.hasModel, reply = true, `{"status":"pulling","digest":"sha256:1","total":2,"completed":1}`+"\n"+`{"status":"success"}`
	case request == "GET /api/ps":
		reply = `{"models":[{"digest":"other","size_vram":1},{"digest":"d1","size_vram":0}]}`
	case request == "GET /api/tags" && s.hasModel:
		reply = `{"models":[{"name":"tiny:1b","digest":"other"},{"name":"tiny:latest","digest":"d1"}]}`
	}
	_, _ = io.WriteString(w, reply)
}

func (s *standIn) count(request string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seen := range s.requests {
		if seen == request {
			n++
		}
	}
	return n
}

// install puts a program that TestMain plays on the PATH that useEngine made.
func install(t *testing.T, name string) {
	self, err := os.Executable()
	must(t, err)
	must(t, os.Symlink(self, filepath.Join(os.Getenv("PATH"), name)))
}

func useEngine(t *testing.T, address string) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_MACHINE_NAME", "")
	t.Setenv("DOCKER_CERT_PATH", "")
	t.Setenv("DOCKER_HOST", address)
}

func serve(t *testing.T, engine *standIn) *url.URL {
	server := httptest.NewServer(engine)
	t.Cleanup(server.Close)
	useEngine(t, server.URL)
	base, err := url.Parse(server.URL)
	must(t, err)
	return base
}

func TestContainer(t *testing.T) {
	const pinned = "ollama/ollama@sha256:0123"
	for given, want := range map[string]string{"": DefaultImage, "registry.test:5000/mine": "registry.test:5000/mine:latest", pinned: pinned} {
		engine := new(standIn)
		serve(t, engine)
		server, err := Start(t.Context(), given, io.Discard)
		must(t, err)
		must(t, server.Close())
		host := engine.created.HostConfig
		if engine.created.Image != want || engine.count("POST /images/create") != 1 {
			t.Errorf("created %s after %q", engine.created.Image, engine.requests)
		}
		if host.PublishAllPorts || len(host.PortBindings) != 1 || host.PortBindings[port][0].HostIP != "127.0.0.1" {
			t.Errorf("not bound to loopback alone: %+v", host)
		}
		if !slices.Equal(host.Binds, []string{"agy-conform-ollama:/root/.ollama"}) || engine.count("DELETE /containers/"+engine.name) != 1 {
			t.Errorf("binds %q, requests %q", host.Binds, engine.requests)
		}
	}
}

func TestAContainerIsRemovedWhenItsStartFailsOrIsInterrupted(t *testing.T) {
	for _, failing := range []string{"POST /containers/c1/start", "HEAD /"} {
		ctx, interrupt := context.WithCancel(t.Context())
		engine := &standIn{before: func(w http.ResponseWriter, request string) bool {
			if request == failing {
				interrupt()
				w.WriteHeader(http.StatusInternalServerError)
			}
			return request == failing
		}}
		serve(t, engine)
		if _, err := Start(ctx, "", io.Discard); err == nil || engine.count("DELETE /containers/"+engine.name) != 1 {
			t.Errorf("%s: %v after %q", failing, err, engine.requests)
		}
		interrupt()
	}
}

func refused(t *testing.T, image, want string) {
	t.Helper()
	if _, err := Start(t.Context(), image, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestDockerFindsTheEngineAndPulls(t *testing.T) {
	engine := new(standIn)
	base := serve(t, engine)
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/none.sock")
	install(t, "docker")
	t.Setenv("CONTEXT_HOST", "tcp://"+base.Host)
	var log strings.Builder
	server, err := Start(t.Context(), "registry.test/private:1", &log)
	must(t, err)
	must(t, server.Close())
	if !strings.Contains(log.String(), "docker pulled registry.test/private:1") || engine.count("DELETE /containers/"+engine.name) != 1 {
		t.Errorf("%s after %q", &log, engine.requests)
	}

	down, err := freeAddress()
	must(t, err)
	t.Setenv("CONTEXT_HOST", "tcp://"+down)
	refused(t, "mine", `context "colima": tcp://`+down+" does not answer")

	t.Setenv("CLIENT_VERSION", "podman version 5.4.2")
	t.Setenv("DOCKER_HOST", base.String())
	server, err = Start(t.Context(), "mine", io.Discard)
	must(t, err)
	must(t, server.Close())
}

func TestOnlyThisMachinesEngineWillDo(t *testing.T) {
	for host, local := range map[string]bool{
		"unix:///home/a b/.colima/docker.sock": true, "tcp://127.0.0.1:2376": true, "tcp://[::1]:2376": true,
		"localhost:2375": true, "tcp://:2375": true, "ssh://me@localhost:2222": true,
		"ssh://me@build.test": false, "tcp://192.0.2.1:2376": false, "docker.test:2375": false,
	} {
		if err := onThisMachine(host); (err == nil) != local {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestWithoutAnEngine(t *testing.T) {
	useEngine(t, "unix://"+t.TempDir()+"/none.sock")
	refused(t, "", "install Docker, Podman or Ollama")
	install(t, "ollama")
	refused(t, "mine", "no container engine can run mine")
	t.Setenv("DOCKER_CONTEXT", "colima")
	refused(t, "mine", "only docker can read a context")
}

func TestAnInstalledOllamaComesFirst(t *testing.T) {
	engine := new(standIn)
	serve(t, engine)
	install(t, "ollama")
	server, err := Start(t.Context(), "", io.Discard)
	must(t, err)
	if must(t, server.Close()); client(server.URL).Heartbeat(t.Context()) == nil {
		t.Error("still serving after Close")
	}
	t.Setenv("COMPLAINT", "no room for models")
	if refused(t, "", "no room for models"); len(engine.requests) > 0 {
		t.Errorf("the engine was asked %q", engine.requests)
	}
}

func TestPreparePullsOnceAndAlwaysWarms(t *testing.T) {
	server := new(standIn)
	base := serve(t, server)
	for range 2 {
		var log strings.Builder
		digest, err := Prepare(t.Context(), base, "Tiny", &log)
		if err != nil || digest != "d1" || !strings.Contains(log.String(), "times are a CPU's") {
			t.Fatalf("%q, %v: %s", digest, err, &log)
		}
	}
	if server.count("POST /api/pull") != 1 || server.count("POST /api/chat") != 2 {
		t.Errorf("%q", server.requests)
	}
}

// TestRealEngine runs whenever Docker or Podman answers.
func TestRealEngine(t *testing.T) {
	if testing.Short() {
		t.Skip("the image is gigabytes")
	}
	pool, err := findEngine(t.Context())
	if err != nil {
		t.Skipf("no container engine answers: %v", err)
	}
	containers := func() int {
		list, err := pool.Client.ListContainers(docker.ListContainersOptions{All: true, Filters: map[string][]string{"name": {"agy-conform-"}}})
		must(t, err)
		return len(list)
	}
	before := containers()
	server, err := Start(t.Context(), *image, t.Output())
	must(t, err)
	if server.URL.Hostname() != "127.0.0.1" || client(server.URL).Heartbeat(t.Context()) != nil {
		t.Errorf("no Ollama on loopback at %s", server.URL)
	}
	if *realModel != "" {
		if answer, err := complete(t, server.URL, "The capital of France is"); !strings.Contains(answer, "Paris") {
			t.Errorf("the answer is %q, %v", answer, err)
		}
	}
	if must(t, server.Close()); containers() != before {
		t.Error("the container is still there")
	}
}

// complete asks for so little that an emulated processor can give it.
func complete(t *testing.T, base *url.URL, prompt string) (answer string, err error) {
	if _, err := Prepare(t.Context(), base, *realModel, t.Output()); err != nil {
		return "", err
	}
	options := map[string]any{"num_predict": 1, "temperature": 0, "num_ctx": endpoint.OllamaContext}
	request := &api.GenerateRequest{Model: *realModel, Prompt: prompt, Raw: true, Options: options}
	err = client(base).Generate(t.Context(), request, func(part api.GenerateResponse) error {
		answer += part.Response
		return nil
	})
	return answer, err
}
