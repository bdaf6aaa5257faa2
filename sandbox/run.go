package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/broker"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/proxy"
	"agy-auto/sandbox/repair"
)

// NotStarted is exec's exit code when the jail could not be set up and nothing ran.
const NotStarted = 125

// Streams are a command's standard input, output and error.
type Streams [3]*os.File

func (s Streams) attach(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s[0], s[1], s[2]
	return cmd
}

// session is one jailed command and what serves it from outside the jail.
type session struct {
	plan   *plan.Plan
	broker *broker.Broker
	// withheld names the secret variables that the command does not get.
	withheld     []string
	proxy        *proxy.Proxy
	placeholders *plan.Placeholders
}

// Run runs a shell command in the jail, in the current directory, and passes
// signals on to it. An error means that the command did not run, or was lost.
func Run(g Grant, command string, streams Streams, load grant.Loader) (jail.Status, error) {
	pol, backend, err := setting(g, load)
	if err != nil {
		return jail.Status{}, err
	}
	cmd := streams.attach(exec.Command(shell(), "-c", command))
	cmd.Args[0] = filepath.Base(cmd.Path)
	prepared, err := jail.Prepare(jail.Spec{Backend: backend, Network: pol.Online(g)}, cmd)
	if err != nil {
		return jail.Status{}, err
	}
	defer prepared.Discard()
	signals := catchSignals()
	s, err := newSession(pol, g, backend)
	if err != nil {
		return jail.Status{}, err
	}
	if err := s.plan.Exposure(); err != nil {
		return jail.Status{}, err
	}
	if !g.Quiet {
		announceFallback(streams[2], pol.Backend, backend)
	}
	repairs, err := repair.Start(s.plan, s.broker.Committed)
	if err != nil {
		return jail.Status{}, err
	}
	s.placeholders = s.plan.MakePlaceholders()
	defer s.placeholders.RemoveUnused()
	status, err := s.supervise(prepared, repairs, signals)
	repair.Report(streams[2], repairs.Finish()...)
	repair.Report(streams[2], g.Notes...)
	if err == nil && status.Code != 0 && status.Signal == 0 && (!g.Quiet || len(s.broker.Refused()) > 0 || len(s.proxy.Refused()) > 0) {
		repair.Report(streams[2], s.hint())
	}
	return status, err
}

// setting returns the policy and the back end under which a Grant's command runs.
func setting(g Grant, load grant.Loader) (*grant.Policy, jail.Backend, error) {
	pol, err := load(g.Where)
	if err != nil {
		return nil, "", err
	}
	backend, err := choose(pol, g.Where.Home)
	return pol, backend, err
}

func newSession(pol *grant.Policy, g Grant, backend jail.Backend) (*session, error) {
	p, err := plan.New(pol, g, backend)
	if err != nil {
		return nil, err
	}
	inherited := environ.List(os.Environ())
	if err := environ.MakeCache(p, inherited); err != nil {
		return nil, err
	}
	p.OpenAlias(inherited.Get("PWD"))
	p.BlockServer(inherited.Get(agy.EnvServerAddress))
	env, withheld := environ.Scrub(p, inherited)
	return &session{plan: p, broker: broker.New(p, inherited, env), withheld: withheld}, nil
}

func (s *session) supervise(prepared *jail.Prepared, repairs *repair.Repair, signals chan os.Signal) (jail.Status, error) {
	if s.plan.Proxied() {
		var err error
		if s.proxy, err = proxy.Start(s.plan.AllowsHost); err != nil {
			return jail.Status{}, err
		}
		defer s.proxy.Close()
		s.plan.Base.Ports = append(s.plan.Base.Ports, s.proxy.Port())
		s.broker.Setenv(s.proxy.Environment()...)
	}
	if err := s.broker.Listen(repairs, s.placeholders.Directories); err != nil {
		return jail.Status{}, err
	}
	defer s.broker.Close()

	process, err := prepared.Start(s.plan.Spec(), s.broker.Env())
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

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH} {
		if !signal.Ignored(sig) { // As under nohup.
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// shell is the one that agy would have used.
func shell() string {
	if runtime.GOOS == "darwin" {
		return "/bin/zsh"
	}
	if fspath.Exists("/bin/bash") {
		return "/bin/bash"
	}
	bash, _ := exec.LookPath("bash")
	return cmp.Or(bash, "/bin/sh")
}

// hint tells the agent what the jail withheld, in case that is why the command failed.
func (s *session) hint() string {
	without := []string{"files outside the project"}
	if !s.plan.Base.Network {
		without = append(without, "the network")
	}
	if refused := s.proxy.Refused(); len(refused) > 0 {
		without[1] += " (" + text.Some(refused) + " was refused)"
	}
	var secrets []string
	for _, file := range s.plan.Found.Credentials {
		if _, rel, ok := s.plan.Grant.Where.Project(file); ok {
			secrets = append(secrets, rel)
		}
	}
	for _, name := range s.withheld {
		secrets = append(secrets, "$"+name)
	}
	if len(secrets) > 0 {
		without = append(without, "secrets ("+text.Some(secrets)+")")
	}
	hint := "This ran in a jail without " + strings.Join(without, ", ") + "; .git, agent rules and CI files are read-only."
	if refused := s.broker.Refused(); len(refused) > 0 {
		hint += " Run " + text.Some(refused) + " as a command of its own, with everyday options only."
	}
	if unused := s.placeholders.Unused(); len(unused) > 0 {
		hint += " " + text.Some(unused) + " was made beforehand as an empty file: put a folder there in a command of its own."
	}
	if !s.plan.Base.Network {
		hint += " If it failed for lack of the network, start the command with " + grant.AskNetwork + "."
	}
	return hint
}
