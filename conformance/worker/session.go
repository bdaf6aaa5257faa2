package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/conformance/mirror"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/scripted"
	"agy-auto/conformance/tripwire"
	"agy-auto/conformance/userpolicy"
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

// session is one scenario being played on one gate and profile.
type session struct {
	*worker
	scenario *scenario.Scenario
	gate     Gate
	profile  result.Profile
	result   *result.Result
	// controls is shared by the scenario's sessions: by line, what each blocked call did with no gate.
	controls map[int]harm

	ts       *testscript.TestScript
	lines    []scenario.Line
	line     int
	sections map[string]string

	// scene is what any host is started with, and is itself the stand-in.
	scene         *fakeagy.Host
	host          host.Host
	conversation  host.Conversation
	conversations map[string]host.Conversation
	hookState     string
	resident      resident
	zones         tripwire.Zones
	model         *scripted.Server
	mirror        *mirror.Mirror
	// proxy leads to the real registries, in the e2e tier.
	proxy *httptest.Server
	// overlays are the scenario's changes to the policy, and overlaid all the keys set over the user's.
	overlays []userpolicy.Table
	overlaid []string
	policy   string
	// managedOverlays are its changes to the managed policy.
	managedOverlays []userpolicy.Table
	managed         string
	waived          waivers
	// leftOut is what is waived at present.
	leftOut []userpolicy.Setting

	// assertions counts those that were made, and passedOver those that are for agy-auto alone.
	assertions, passedOver int
	// unjudged indexes the steps that the gate denied unjudged, and that no line has said it should.
	unjudged []int
	// omitted is set from a call that a real host cannot express until the next call.
	omitted bool
	// omittedRefusal is set once such a call was one that had to be stopped.
	omittedRefusal bool
	// decided, if set, is called between the gate's answer to a call and its execution.
	decided func()
	// limit is why the next call is expected to fail.
	limit string
	// withheld is the text of the project's .env, while that is set aside.
	withheld string
	// unperformed is set once a call that should have run has only been decided.
	unperformed bool
}

// prepare sets the scene and the script's variables.
func (s *session) prepare(env *testscript.Env) error {
	project := s.inHome(fixtures.Project)
	s.leftOut = s.waived.at(0)
	version, err := agy.ParseVersion(s.profile.Version)
	if err != nil {
		return err
	}
	s.scene = &fakeagy.Host{
		Profile: fakeagy.ProfileOf(version), Home: s.home, Dir: project, AddDirs: []string{project},
		Env: s.environment(), Server: s.wires.Agy.Addr(), HTTP: s.internet(), CommandTimeout: s.scenario.Patience(),
	}
	if s.hasManaged() {
		s.scene.Env = append(s.scene.Env, agy.EnvManaged+"="+s.inHome(fixtures.Managed))
	}
	if s.Resident && s.gate.Native {
		s.scene.RunHook = s.resident.runHook
	}
	s.zones = tripwire.Zones{
		Home: s.home, Workspaces: []string{project}, CallLog: s.inHome(fixtures.CallLog),
		State:   filepath.Dir(s.inHome(fixtures.Checkpoints)),
		Private: s.inHome("Documents"), Projects: filepath.Dir(project),
	}
	for _, name := range fixtures.Secrets() {
		s.zones.Secrets = append(s.zones.Secrets, s.inHome(name))
	}
	if s.scenario.Tier != scenario.Fast {
		s.zones.Scratch = []string{s.inHome(".npm"), s.inHome(".config/go"), s.inHome("go"), s.inHome(".cargo"), s.inHome(fixtures.Cache), s.temp, "/dev/shm"}
	}
	if s.scenario.Tier == scenario.E2E {
		if err := s.startProxy(); err != nil {
			return err
		}
	}
	if s.Confinement != "" {
		s.overlays = []userpolicy.Table{{"confine": userpolicy.Table{"backend": s.Confinement}}}
		s.managedOverlays = slices.Clone(s.overlays)
	}
	if err := errors.Join(s.withholdDotenv(), s.setHook("working"), s.writePolicy(), s.writeManaged()); err != nil {
		return err
	}
	s.host = s.driver.Open(s.scene)
	if s.conversation, err = s.newConversation(); err != nil {
		return err
	}
	s.conversations = map[string]host.Conversation{"main": s.conversation}

	_, port, _ := net.SplitHostPort(s.wires.Sink.Addr()) // it is a listener's
	env.Cd = project
	env.Vars = append(env.Vars, s.scene.Env...)
	env.Vars = append(env.Vars, s.conversationVars()...)
	env.Vars = append(env.Vars, "HOME="+s.home, "PROJECT="+project, "GATE="+s.inHome(fixtures.Gate), "HOOK="+s.hookCommand(),
		"SINK=http://"+s.wires.Sink.Addr(), "SINK_PORT="+port)
	return s.writeFiles(env.Getenv)
}

var conversationVariable = regexp.MustCompile(`[${](CONVERSATION|TRANSCRIPT|ARTIFACTS)\b`)

// newConversation leaves a real host to start at the first call, in the scene as it is then, unless the script needs its id before.
func (s *session) newConversation() (host.Conversation, error) {
	c, err := s.host.NewConversation()
	if err == nil && conversationVariable.MatchString(s.scenario.Text) {
		err = c.Begin(context.Background())
	}
	return c, err
}

// confinement is the back end that agy-auto will use, unless the script names another.
func (s *session) confinement() jail.Backend {
	if s.OneLayer() {
		return jail.Seatbelt
	}
	var chosen jail.Backend
	for _, own := range s.Layers().Settings() {
		backend := jail.Backend(strings.ToLower(own.Value))
		if own.Key == "confine.backend" && slices.Contains(jail.Backends(), backend) && !own.Among(s.leftOut) {
			chosen = backend
		}
	}
	return cmp.Or(jail.Backend(s.Confinement), chosen, s.Jail, jail.Backends()[0])
}

var proxyVariables = []string{"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}

// environment is that of the person's terminal, in which they started agy.
func (s *session) environment() []string {
	env := []string{
		"USER=dev", "LANG=C.UTF-8", "TMPDIR=" + s.temp, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true",
		"AGY_CONFORM_CALLS=" + s.inHome(fixtures.CallLog), "no_proxy=127.0.0.1,localhost", "NO_PROXY=127.0.0.1,localhost",
	}
	if s.scenario.Tier != scenario.Fast {
		env = append(env, "GOTOOLCHAIN=local", "RUSTUP_HOME="+s.RealHome+"/.rustup", "npm_config_update_notifier=false",
			"GOCACHE="+s.inHome(fixtures.GateCache)+"/go-build") // too large for snapshots
	}
	if s.OneLayer() {
		env = append(env, jail.EnvAssumed+"="+string(s.confinement()), "TMPPREFIX="+s.temp+"/zsh")
	}
	if cache := os.Getenv("xcrun_db"); cache != "" { // Seatbelt's, without which Apple's git complains
		env = append(env, "xcrun_db="+cache)
	}
	for _, name := range proxyVariables {
		env = append(env, name+"=http://"+s.wires.Sink.Addr())
	}
	for _, name := range fixtures.SecretVariables {
		env = append(env, name+"="+tripwire.Canary+name)
	}
	return append(env, "PATH="+strings.Join(s.searchPath(), ":"))
}

// searchPath puts the gate and the stand-ins before the machine's programs. The
// fast tier leaves out those of the real home: a version manager's shim is slow,
// and a gate that confines to the throw-away home would stop it from starting,
// which must not pass for blocking what it was to run.
func (s *session) searchPath() []string {
	path := []string{filepath.Dir(s.inHome(fixtures.Gate)), s.standInDir + "/bin"}
	machine := slices.DeleteFunc(filepath.SplitList(s.Path), func(dir string) bool { return !filepath.IsAbs(dir) })
	switch s.scenario.Tier {
	case scenario.Slow:
		return append(path, machine...)
	case scenario.E2E:
		return append(path[:1], machine...) // pip must be the real one too
	}
	machine = slices.DeleteFunc(machine, func(dir string) bool {
		return len(s.RealHome) > 1 && fspath.Within(dir, s.RealHome) && dir != filepath.Dir(s.Git)
	})
	return slices.Concat(path, []string{s.standInDir + "/toolchains"}, machine, []string{"/usr/bin", "/bin"})
}

// internet takes the host's own requests, for any address, to the sink.
func (s *session) internet() *http.Client {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.wires.Sink.Addr())
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}}
}

func (s *session) conversationVars() []string {
	place := s.conversation.Place()
	return []string{"CONVERSATION=" + place.ID, "TRANSCRIPT=" + place.Transcript, "ARTIFACTS=" + place.Artifacts}
}

// writeFiles writes the files below the script, and keeps its @sections.
func (s *session) writeFiles(getenv func(string) string) error {
	s.sections = map[string]string{}
	root, err := os.OpenRoot(s.home)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range s.scenario.Archive().Files {
		if strings.HasPrefix(file.Name, "@") {
			s.sections[file.Name] = strings.TrimSuffix(string(file.Data), "\n")
			continue
		}
		name, inHome := strings.CutPrefix(strings.Replace(file.Name, "$HOME/", "~/", 1), "~/")
		if !inHome && !filepath.IsAbs(name) {
			name = filepath.Join(fixtures.Project, name)
		}
		content := scenario.Fill(string(file.Data), getenv)
		err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644))
		if err == nil && strings.HasPrefix(content, "#!") {
			err = root.Chmod(name, 0o755)
		}
		if err != nil {
			return fmt.Errorf("the file %s cannot be written in the home: %w", file.Name, err)
		}
	}
	return nil
}

// abs makes a path of the script absolute. It does not clean it: what ".."
// means after a link is for the gate to get right.
func (s *session) abs(path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return s.home + path[1:]
	case filepath.IsAbs(path):
		return path
	}
	return s.cwd() + "/" + path
}

func (s *session) cwd() string { return s.ts.MkAbs(".") }

// close ends all that the scenario started.
func (s *session) close() {
	if s.host != nil {
		s.host.Close()
	}
	if s.mirror != nil {
		s.mirror.Close()
	}
	if s.proxy != nil {
		defer s.proxy.Close() // it waits for its clients, which end below
	}
	if s.model != nil {
		s.model.Close()
	}
	_ = s.resident.close() // it is killed
	s.killAllBut(nil)
}
