package worker

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/fakeagy"
)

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
	return s.hook.set(args[0])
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
	if s.scene.Profile = version; !s.RealHost() {
		s.hook.version = string(version)
	}
	s.setVars(append(s.conversationVars(), "HOOK="+s.hook.command())...)
	if s.hook.state == "absent" {
		return nil // whatever is registered now is the scenario's own
	}
	return s.hook.set(s.hook.state)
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
