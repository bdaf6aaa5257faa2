package sandbox

import (
	"io"
	"slices"
	"sync/atomic"

	"agy-auto/internal/agy"
	"agy-auto/sandbox/broker"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/proxy"
	"agy-auto/sandbox/repair"
)

// Host is what the process that supervises commands gives each of them.
type Host struct {
	Load     grant.Loader
	Watchdog *repair.Watchdog
	// Lasting is empty for a command that runs alone.
	Lasting     plan.Lasting
	Checkpoints checkpoint.Trackers
	// Monitor watches the guarded files.
	Monitor repair.Monitor

	tools  toolCache
	caches buildCaches
}

// Setting returns the policy and the back end under which a Grant's command runs.
func (h *Host) Setting(g Grant) (*grant.Policy, jail.Backend, error) {
	if assumed() != "" {
		return nil, "", jail.ErrAssumed
	}
	h.Monitor.Check() // What a running command has done to the policy must have no say.
	pol, err := h.Load(g.Where)
	if err != nil {
		return nil, "", err
	}
	backend, err := choose(pol, g.Where)
	return pol, backend, err
}

// Session is what serves one command from outside the jail, for as long as any of its processes runs.
type Session struct {
	host   *Host
	plan   *plan.Plan
	broker *broker.Broker
	// latest is the policy as it was last read, by which the broker judges.
	latest atomic.Pointer[grant.Policy]
	// basis is the policy that a later one must cover.
	basis *grant.Policy
	// unset names the secret variables that the command does not get.
	unset        []string
	tools        *toolSettings
	proxy        *proxy.Proxy
	repairs      *repair.Repair
	placeholders *plan.Placeholders
	// unused are the placeholders that Close removed.
	unused []string
	// process and command are set once the command itself has ended. told is what the agent has heard of since.
	process *jail.Process
	command string
	told    []Withheld
	// falseCopies are what SaveAfter found among the command's changes.
	falseCopies []Withheld
}

// Open plans a command's jail, and starts its proxy, its broker and the watch over guarded files.
// inherited is the user's environment.
func (h *Host) Open(pol *grant.Policy, g Grant, backend jail.Backend, inherited environ.List, stderr io.Writer) (*Session, error) {
	s, err := h.newSession(pol, g, backend, inherited)
	if err != nil {
		return nil, err
	}
	if err := s.plan.Exposure(); err != nil {
		return nil, err
	}
	s.plan.Base.Masks = s.plan.Masks(s.broker.CommittedText)
	if !g.Quiet {
		announceFallback(stderr, pol.Backend, backend)
	}
	if s.repairs, err = h.Monitor.Join(s.plan, s.broker.Indexed, h.Watchdog); err != nil {
		return nil, err
	}
	s.placeholders = s.plan.MakePlaceholders()
	if err := s.plan.OpenWorkspaces(); err != nil {
		s.Close()
		return nil, err
	}
	if err := s.serve(inherited); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (h *Host) newSession(pol *grant.Policy, g Grant, backend jail.Backend, inherited environ.List) (*Session, error) {
	s := &Session{host: h, basis: pol}
	s.latest.Store(pol)
	following := *pol
	following.Vet = func(g Grant, dir string, env, argv []string) grant.Verdict {
		return s.latest.Load().Vet(g, dir, env, argv)
	}
	p, err := h.Lasting.Plan(&following, g, backend)
	if err != nil {
		return nil, err
	}
	store, err := h.caches.of(g.Where, pol.Caches)
	if err != nil {
		return nil, err
	}
	p.OpenCaches(store)
	environ.LinkGoPrograms(p, inherited)
	p.OpenAlias(inherited.Get("PWD"))
	p.OpenHomeAlias(inherited.Get("HOME"))
	p.BlockServer(inherited.Get(agy.EnvServerAddress))
	if s.tools, err = h.tools.load(p, inherited); err != nil {
		return nil, err
	}
	env, unset := s.environment(p, inherited)
	s.plan, s.broker, s.unset = p, broker.New(p, inherited, env), unset
	return s, nil
}

// environment is that of jailed code, but for the proxy's and the broker's variables.
func (s *Session) environment(p *plan.Plan, inherited environ.List) (env environ.List, unset []string) {
	t := s.tools
	if t == nil {
		return environ.Scrub(p, inherited)
	}
	env, unset = environ.Scrub(p, environ.WithoutRegistryLogins(p, inherited, t.Settings))
	return env.With(environ.Tools(p, env, t.Settings, t.snapshot, p.ShowSettings(t.Files, t.snapshot))...), unset
}

func (s *Session) serve(inherited environ.List) error {
	if err := s.startProxy(inherited); err != nil {
		return err
	}
	return s.broker.Listen(s.repairs, s.placeholders.Directories)
}

// Spec is the command's jail.
func (s *Session) Spec() jail.Spec {
	spec := s.plan.Spec()
	for _, draft := range s.plan.Sharing.Drafts {
		spec.Overlays = append(slices.Clip(spec.Overlays), draft.Overlay)
	}
	spec.Overlays = slices.Concat(spec.Overlays, s.plan.HookInstallOverlays())
	return spec
}

// Env is the command's whole environment.
func (s *Session) Env() []string { return s.broker.Env() }

// Close follows the command's last process.
func (s *Session) Close() {
	defer s.repairs.Finish()
	s.broker.Close()
	if s.proxy != nil {
		s.proxy.Close()
	}
	s.plan.Sharing.Close()
	s.unused = s.placeholders.Unused()
	s.placeholders.RemoveUnused()
}
