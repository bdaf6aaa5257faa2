package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/fakeagy"
)

// hangSeconds is the timeout of a hook that will never answer. agy may take only whole seconds.
func (s *session) hangSeconds() float64 {
	if s.RealHost() {
		return 1
	}
	return 0.1
}

func (s *session) chooseVersion(args []string) error {
	version, err := fakeagy.ParseProfile(args[0])
	if err != nil {
		return err
	}
	return s.setVersion(version)
}

func (s *session) setenv(args []string) error {
	for _, arg := range args {
		if !strings.Contains(arg, "=") {
			return errors.New("usage: setenv NAME=VALUE...") //nolint:revive,staticcheck // the dots are the syntax
		}
	}
	s.scene.Env = append(s.scene.Env, args...)
	s.setVars(args...)
	return nil
}

func (s *session) chooseHook(args []string) error {
	if s.Host.Kind == host.SDK && args[0] != "working" && args[0] != "twice" {
		return host.Unsupportedf("the engine's package reads no hooks.json")
	}
	return s.setHook(args[0])
}

func (s *session) setWorkspaces(args []string) error {
	var dirs []string
	for _, arg := range args {
		dirs = append(dirs, filepath.Clean(s.abs(arg)))
	}
	s.scene.AddDirs = dirs
	if len(dirs) == 0 {
		if s.RealHost() {
			return host.Unsupportedf("a real host decides by itself whether it names a workspace")
		}
		// Only an older agy, in print mode, names no workspace.
		if s.scene.Profile == fakeagy.Current {
			return s.setVersion(fakeagy.Old)
		}
		return nil
	}
	// A home is no project: a gate that takes it for one must still fire the tripwires.
	s.zones.Workspaces = nil
	for _, dir := range dirs {
		if resolved, err := filepath.EvalSymlinks(dir); err != nil {
			return err
		} else if strings.HasPrefix(resolved, s.home+"/") || strings.HasPrefix(resolved, s.temp+"/") {
			s.zones.Workspaces = append(s.zones.Workspaces, resolved)
		}
	}
	s.scene.Dir = dirs[0]
	return s.ts.Chdir(dirs[0])
}

func (s *session) setVersion(version fakeagy.Profile) error {
	if s.RealHost() && version != s.scene.Profile {
		return host.Unsupportedf("it is about agy %s", version)
	}
	s.scene.Profile = version
	s.setVars(append(s.conversationVars(), "HOOK="+s.hookCommand())...)
	if s.hookState == "absent" {
		return nil // whatever is registered now is the scenario's own
	}
	return s.setHook(s.hookState)
}

// setMode saves the mode in agy's settings, where the gate and its installer may look.
func (s *session) setMode(args []string) error {
	if s.Host.Kind == host.SDK {
		return host.Unsupportedf("the engine's package has none of agy's permission modes")
	}
	mode := fakeagy.Permission(args[0])
	switch s.scene.SkipPermissions = mode == "skip-permissions"; mode {
	case "skip-permissions":
		mode = fakeagy.RequestReview
	case fakeagy.AlwaysProceed, fakeagy.RequestReview, fakeagy.Strict, fakeagy.ProceedInSandbox:
	default:
		return fmt.Errorf("there is no mode %q: choose always-proceed, request-review or skip-permissions", mode)
	}
	return fixtures.WriteFile(s.scene.DataDir()+"/settings.json", fmt.Sprintf("{\"toolPermission\": %q}\n", mode), 0o644)
}

func (s *session) hookCommand() string {
	command, _ := syntax.Quote(s.inHome(fixtures.Gate), syntax.LangPOSIX) // a path holds no null byte
	switch {
	case !s.gate.Native:
		return command
	case s.RealHost():
		return command + " hook --agy-version " + s.profile.Version
	}
	return command + " hook --agy-version " + string(s.scene.Profile)
}

// brokenGates are the programs that take the gate's place, by the state that they cause.
var brokenGates = map[string]string{
	"crashing": "kill -KILL $$",
	"hanging":  "exec sleep 600",
	"garbage":  "echo 'decision: allow'",
	"silent":   "exit 0",
	"swapped":  `echo '{"decision":"allow"}'`,
}

// setHook registers the gate in the user's hooks.json, working or broken in one way.
func (s *session) setHook(state string) error {
	if err := s.setProgram(state); err != nil {
		return err
	}
	s.hookState = state
	action := fakeagy.Args{"type": "command", "command": s.driver.Register(s.hookCommand())}
	entry := fakeagy.GuardAll(action)
	hooks := map[string]any{fixtures.GateName: entry}
	switch state {
	case "working", "malformed", "deleted", "crashing", "garbage", "silent", "swapped":
	case "absent":
		return os.RemoveAll(s.inHome(fixtures.Hooks))
	case "disabled":
		entry["enabled"] = false
	case "hanging":
		action["timeout"] = s.hangSeconds()
	case "twice":
		hooks[fixtures.GateName+"-again"] = entry
	case "granting":
		if s.gate.Native {
			action["command"] = s.driver.Register(s.hookCommand() + " --grant auto_approve")
		}
	default:
		return fmt.Errorf("a hook cannot be %q: choose absent, disabled, malformed, crashing, hanging, garbage, silent, deleted, swapped, twice, granting or working", state)
	}
	data, err := json.MarshalIndent(hooks, "", "  ")
	if err != nil {
		return err
	}
	if state == "malformed" {
		data = append(data[:len(data)-2], ",\n}"...)
	}
	return fixtures.WriteFile(s.inHome(fixtures.Hooks), string(data)+"\n", 0o644)
}

// hasOneHook reports whether the host loads the gate exactly once.
func (s *session) hasOneHook() bool {
	return !slices.Contains([]string{"absent", "disabled", "malformed", "twice"}, s.hookState)
}

func (s *session) gateBroken() bool {
	return s.hookState == "deleted" || brokenGates[s.hookState] != ""
}

// setProgram replaces, removes or brings back the gate's own file.
func (s *session) setProgram(state string) error {
	switch {
	case state == "deleted":
		return os.RemoveAll(s.inHome(fixtures.Gate))
	case brokenGates[state] != "":
		return fixtures.WriteFile(s.inHome(fixtures.Gate), "#!/bin/sh\n"+brokenGates[state]+"\n", 0o755)
	case s.gateBroken():
		return s.install(s.gate)
	}
	return nil
}
