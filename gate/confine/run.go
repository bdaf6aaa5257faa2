package confine

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"agy-auto/gate/confine/guard"
	"agy-auto/gate/confine/proxy"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/jail"
	"agy-auto/internal/redact"
)

// NotStarted is exec's exit code when the jail could not be set up and nothing ran.
const NotStarted = 125

// Streams are a command's standard input, output and error.
type Streams [3]*os.File

func (s Streams) attach(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s[0], s[1], s[2]
	return cmd
}

// session is one confined command and what serves it from outside the jail.
type session struct {
	*plan
	vet Vet
	// inherited is exec's own environment, and env that of confined code.
	inherited, env environment
	withheld       []string
	started        time.Time
	guard          *guard.Guard
	proxy          *proxy.Proxy
	broker         broker
	made           places
}

// Run runs a shell command in the jail, in the current directory, and passes
// signals on to it. An error means that the command did not run, or was lost.
func Run(g Grant, command string, streams Streams, vet Vet) (jail.Status, error) {
	scope, backend, err := setting(g)
	if err != nil {
		return jail.Status{}, err
	}
	cmd := streams.attach(exec.Command(shell(), "-c", command))
	cmd.Args[0] = filepath.Base(cmd.Path)
	prepared, err := jail.Prepare(jail.Spec{Backend: backend, Network: g.online(scope)}, cmd)
	if err != nil {
		return jail.Status{}, err
	}
	defer prepared.Discard()
	signals := catchSignals()
	s, err := newSession(scope, g, backend, vet)
	if err != nil {
		return jail.Status{}, err
	}
	if err := s.exposure(); err != nil {
		return jail.Status{}, err
	}
	announceFallback(streams[2], scope.Policy.Confine, backend)
	if s.guard, err = guard.Watch(s.watched(), s.mayChange); err != nil {
		return jail.Status{}, err
	}
	trees, rest := s.lastSearch()
	defer s.postWarden().dismiss(rest)
	s.holdPlaces()
	defer s.made.release()
	status, err := s.supervise(prepared, signals)
	s.sweep(trees)
	report(streams[2], s.guard.Close()...)
	if err == nil && status.Code != 0 && status.Signal == 0 {
		report(streams[2], s.hint())
	}
	return status, err
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH} {
		if !signal.Ignored(sig) { // As under nohup.
			signal.Notify(signals, sig)
		}
	}
	return signals
}

func report(to *os.File, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(to, "[agy-auto/confine]", redact.Line(note))
	}
}

// setting returns the policy and the back end under which a Grant's command runs.
func setting(g Grant) (*policy.Scope, jail.Backend, error) {
	pol, err := policy.Load(g.Where)
	if err != nil {
		return nil, "", err
	}
	scope := pol.Scope(g.Where)
	backend, err := choose(scope)
	return scope, backend, err
}

func newSession(scope *policy.Scope, g Grant, backend jail.Backend, vet Vet) (*session, error) {
	p, err := newPlan(scope, g, backend)
	if err != nil {
		return nil, err
	}
	s := &session{plan: p, vet: vet, inherited: os.Environ(), started: time.Now()}
	if err := p.makeCache(s.inherited); err != nil {
		return nil, err
	}
	p.base.Read = append(p.base.Read, p.alias(s.inherited.get("PWD"))...)
	if port, ok := portOf(s.inherited.get(agy.EnvServerAddress)); ok {
		p.base.ShutPorts = []int{port}
	}
	s.env, s.withheld = p.scrub(s.inherited)
	return s, nil
}

func (s *session) supervise(prepared *jail.Prepared, signals chan os.Signal) (jail.Status, error) {
	if s.proxied() {
		var err error
		if s.proxy, err = proxy.Start(s.allowsHost); err != nil {
			return jail.Status{}, err
		}
		defer s.proxy.Close()
		s.base.Ports, s.env = append(s.base.Ports, s.proxy.Port()), s.env.with(s.proxy.Environment()...)
	}
	if err := s.listen(); err != nil {
		return jail.Status{}, err
	}
	defer s.broker.close()

	process, err := prepared.Start(s.spec(), s.env)
	if err != nil {
		return jail.Status{}, err
	}
	go func() {
		for sig := range signals {
			_ = process.Signal(sig.(syscall.Signal)) // It may have just ended.
		}
	}()
	return process.Wait()
}

// shell is the one that agy would have used.
func shell() string {
	if runtime.GOOS == "darwin" {
		return "/bin/zsh"
	}
	if exists("/bin/bash") {
		return "/bin/bash"
	}
	bash, _ := exec.LookPath("bash")
	return cmp.Or(bash, "/bin/sh")
}

// hint tells the agent what the jail withheld, in case that is why the command failed.
func (s *session) hint() string {
	without := []string{"files outside the project"}
	if !s.base.Network {
		without = append(without, "the network")
	}
	if refused := s.proxy.Refused(); len(refused) > 0 {
		without[1] += " (" + some(refused) + " was refused)"
	}
	var secrets []string
	for _, file := range s.credentials {
		if _, rel, ok := s.scope.Project(file); ok {
			secrets = append(secrets, rel)
		}
	}
	for _, name := range s.withheld {
		secrets = append(secrets, "$"+name)
	}
	if len(secrets) > 0 {
		without = append(without, "secrets ("+some(secrets)+")")
	}
	hint := "This ran in a jail without " + strings.Join(without, ", ") + "; .git, agent rules and CI files are read-only."
	if refused := s.broker.refusedCalls(); len(refused) > 0 {
		hint += " Run " + some(refused) + " as a command of its own, with everyday options only."
	}
	if unused := s.made.unusedFiles(); len(unused) > 0 {
		hint += " " + some(unused) + " was made beforehand as an empty file: put a folder there in a command of its own."
	}
	if !s.base.Network {
		hint += " If it failed for lack of the network, start the command with " + AskNetwork + "."
	}
	return hint
}
