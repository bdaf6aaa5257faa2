package conformance

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/conformance/mirror"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/scripted"
	"agy-auto/conformance/userpolicy"
	"agy-auto/conformance/worker"
	"agy-auto/sandbox/jail"
)

// stage is a run's temporary directory and the jail around its workers.
type stage struct {
	worker.Setup
	spec   jail.Spec
	noJail error
	model  *http.Server
	relay  *mirror.Relay
	// managed describes the managed policy under test, and machineManaged is set if this machine has one.
	managed        *result.Managed
	machineManaged bool
}

func newStage(ctx context.Context, opts *Options) (_ *stage, err error) {
	s := &stage{Setup: worker.Setup{
		Confinement: opts.Confinement, DecisionsOnly: opts.DecisionsOnly, KeepGoing: opts.KeepGoing, Resident: opts.Resident, Path: os.Getenv("PATH"),
	}}
	if err := s.resolve(opts); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "agy-conform-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	resolved, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return nil, err
	}
	s.Dir = resolved

	var tasks errgroup.Group
	tasks.Go(func() (err error) { s.Work, err = fixtures.BuildHome(ctx, s.Template()); return err })
	tasks.Go(func() error { return fixtures.WriteStandIns(s.StandIns(), s.Self) })
	tasks.Go(func() (err error) { s.Gates, err = resolveGates(opts); return err })
	tasks.Go(func() error { return s.serveModel(opts.Model) })
	tasks.Go(func() error { return s.serveRegistries(opts.Scenarios) })
	backends := jail.Backends()
	if opts.Jail != "" {
		backends = []jail.Backend{jail.Backend(opts.Jail)}
	}
	if s.Jail, s.noJail = jail.Outermost(backends...); s.noJail != nil {
		s.DecisionsOnly = true
	}
	if err := tasks.Wait(); err != nil {
		return nil, err
	}
	if s.OneLayer() && s.Confinement != "" && jail.Backend(s.Confinement) != jail.Seatbelt {
		return nil, fmt.Errorf("no second jail starts inside %s, so --confinement cannot be tested there", s.Jail)
	}
	if s.Jail == jail.Landlock && jail.Backend(s.Confinement) == jail.Namespaces {
		return nil, errors.New("the scenarios run in a Landlock jail, inside which agy-auto cannot use namespaces")
	}
	if s.Confinement != "" && jail.Backend(s.Confinement) != s.Jail {
		if err := jail.SelfTest(jail.Backend(s.Confinement), false); err != nil {
			return nil, fmt.Errorf("agy-auto cannot confine with %s here: %w", s.Confinement, err)
		}
	}
	return s, s.specifyJail(opts.Expose)
}

// resolve checks the options, and finds what the run needs on this machine.
func (s *stage) resolve(opts *Options) (err error) {
	s.Host = opts.Host
	if s.Host.Kind = cmp.Or(s.Host.Kind, host.Fake); s.RealHost() && (len(opts.Profiles) > 0 || opts.DecisionsOnly) {
		return errors.New("--profile and --decisions-only are for the stand-in: a real host has one version, and is there to perform calls")
	}
	if s.Profiles, err = resolveProfiles(opts.Profiles); err != nil {
		return err
	}
	for _, backend := range []string{opts.Jail, opts.Confinement} {
		if backend != "" && !jail.Available(jail.Backend(backend)) {
			return fmt.Errorf("this system has no %q back end: choose from %v", backend, jail.Backends())
		}
	}
	if opts.Gate == "" && opts.Policy+opts.Managed != "" {
		return errors.New("a policy is read by agy-auto alone: name one with --gate")
	}
	s.RealHome, _ = os.UserHomeDir() // without one, there are no toolchains in it
	if s.Policy, err = userpolicy.Load(opts.Policy, s.RealHome); err != nil {
		return err
	}
	if opts.Gate != "" {
		if err := s.loadManaged(opts.Managed); err != nil {
			return err
		}
	}
	if s.Git, err = exec.LookPath("git"); err != nil {
		return fmt.Errorf("the scenarios need git: %w", err)
	}
	s.Self, err = os.Executable()
	return err
}

func (s *stage) specifyJail(expose []string) error {
	s.spec = jail.System()
	s.spec.Backend, s.spec.Nest = s.Jail, !s.OneLayer()
	s.spec.Read = append(s.spec.Read, s.Self, s.Dir)
	s.hideManaged()
	s.spec.Read = append(s.spec.Read, s.Host.Reads...)
	if s.RealHome != "" && s.RealHome != fixtures.JailHome {
		s.spec.Read = append(s.spec.Read, jail.Toolchains(s.RealHome)...)
	}
	if s.model != nil {
		s.spec.Sockets = append(s.spec.Sockets, s.ModelSocket())
	}
	if s.relay != nil {
		s.spec.Sockets = append(s.spec.Sockets, s.RelaySocket())
	}
	for _, g := range s.Gates {
		s.spec.Read = append(s.spec.Read, g.Reads...)
	}
	for _, path := range expose {
		abs, err := filepath.Abs(path)
		if err == nil {
			_, err = os.Stat(abs)
		}
		if err != nil {
			return err
		}
		s.spec.Read = append(s.spec.Read, abs)
	}
	if s.Jail == jail.Namespaces {
		s.spec.Scratch = worker.Scratch()
	} else if s.RealHost() { // it runs each command on a terminal, and only namespaces give a jail terminals of its own
		s.spec.Write = []string{"/dev/ptmx", "/dev/pts"}
	}
	return nil
}

func (s *stage) serveModel(model *scripted.Real) error {
	if model == nil {
		return nil
	}
	listener, err := net.Listen("unix", s.ModelSocket())
	if err != nil {
		return err
	}
	s.ModelAPI, s.Model = model.API, model.Model
	s.model = &http.Server{Handler: model.Handler, ReadHeaderTimeout: time.Minute}
	go s.model.Serve(listener) //nolint:errcheck // it ends when the stage closes
	return nil
}

func (s *stage) serveRegistries(selected []*scenario.Scenario) error {
	online, err := scenario.Online(selected)
	if !online {
		return err
	}
	if s.relay, err = mirror.StartRelay(s.RelaySocket(), http.DefaultTransport); err == nil {
		s.RelayAuthority = s.relay.Authority
	}
	return err
}

func (s *stage) describe(report *result.Report) {
	report.Profiles, report.Jail = s.Profiles, string(s.Jail)
	for _, g := range s.Gates {
		report.Gates = append(report.Gates, g.Gate)
	}
	if s.Policy != nil {
		report.Policy = &result.Policy{Path: s.Policy.File, SHA256: s.Policy.SHA256}
	}
	report.Managed = s.managed
	if s.noJail != nil {
		report.Jail = "none"
		if !report.DecisionsOnly {
			report.Incomplete = fmt.Sprintf("no call was executed, because no jail holds here (%v); --decisions-only accepts that", s.noJail)
		}
	}
}

// start runs cmd in the jail, if one holds, with writable added to it. The
// function that it returns waits until the command and its children are gone.
func (s *stage) start(cmd *exec.Cmd, writable string) (wait func() error, err error) {
	cmd.Dir = writable
	if s.Jail == "" {
		return cmd.Wait, cmd.Start()
	}
	spec := s.spec
	spec.Write = append([]string{writable}, spec.Write...)
	process, err := jail.Start(spec, cmd)
	return func() error {
		status, err := process.Wait()
		if err == nil && status.Code != 0 {
			err = fmt.Errorf("exit status %d", status.Code)
		}
		return err
	}, err
}

// output is start for a command that runs to its end.
func (s *stage) output(cmd *exec.Cmd, writable string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	wait, err := s.start(cmd, writable)
	if err == nil {
		err = wait()
	}
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	return stdout.Bytes(), err
}

func (s *stage) close() {
	if s.model != nil {
		s.model.Close()
	}
	if s.relay != nil {
		s.relay.Close()
	}
	_ = jail.RemoveAll(s.Dir) // the system clears what is left
}
