package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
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
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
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

	// scene is the home, folders and environment that any host is started with. With --host fake it is the host too.
	scene         *fakeagy.Host
	host          host.Host
	conversation  host.Conversation
	conversations map[string]host.Conversation
	resident      resident
	zones         tripwire.Zones
	model         *scripted.Server
	mirror        *mirror.Mirror
	// proxy leads to the real registries, in the e2e tier.
	proxy    *httptest.Server
	policies *policies
	hook     *hook
	dotenv   dotenv

	// assertions counts the lines that asserted something, and passedOver those skipped because the gate is not agy-auto.
	assertions, passedOver int
	// unjudged indexes the steps that the gate could not judge, where no `reason` line expects that.
	unjudged []int
	// omitted is set from a call that a real host cannot express until the next call.
	omitted bool
	// omittedRefusal is set once such a call was one that had to be stopped.
	omittedRefusal bool
	// searched is the text that the last `stdout` or `stderr` line looked in, which testscript's message leaves out.
	searched string
	// limit is why the next call is expected to fail.
	limit string
	// unperformed is set once a call that should have run has only been decided.
	unperformed bool
}

func (w *worker) newSession(played *scenario.Scenario, g Gate, profile result.Profile, waived waivers, controls map[int]harm) *session {
	return &session{
		worker: w, scenario: played, gate: g, profile: profile, result: new(played.NewResult(g.Gate, profile)), controls: controls,
		lines: played.Lines(), policies: w.newPolicies(played, waived), hook: &hook{worker: w, gate: g, version: profile.Version},
		dotenv: dotenv{path: w.inHome(fixtures.Project + "/" + dotenvFile)},
	}
}

// prepare sets the scene and the script's variables.
func (s *session) prepare(env *testscript.Env) error {
	project := s.inHome(fixtures.Project)
	version, err := agy.ParseVersion(s.profile.Version)
	if err != nil {
		return err
	}
	s.scene = &fakeagy.Host{
		Profile: fakeagy.ProfileOf(version), Home: s.home, Dir: project, AddDirs: []string{project},
		Env: s.environment(), Server: s.wires.Agy.Addr(), HTTP: s.internet(), CommandTimeout: s.scenario.Timeout(),
	}
	if s.policies.hasManaged() {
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
	if s.gate.Native && s.confinement() == jail.Landlock && !namesDotenv(s.scenario) {
		err = s.dotenv.withhold(&s.wires.Repo)
	}
	if err := errors.Join(err, s.hook.set("working"), s.policies.writeBoth()); err != nil {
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
	env.Vars = append(env.Vars, "HOME="+s.home, "PROJECT="+project, "GATE="+s.inHome(fixtures.Gate), "HOOK="+s.hook.command(),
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
		if own.Key == "confine.backend" && slices.Contains(jail.Backends(), backend) && !own.Among(s.policies.leftOut) {
			chosen = backend
		}
	}
	return cmp.Or(jail.Backend(s.Confinement), chosen, s.Jail, jail.Backends()[0])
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
