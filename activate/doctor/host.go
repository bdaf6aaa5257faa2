package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"agy-auto/activate/install"
	"agy-auto/gate/agy/settings"
	"agy-auto/internal/agy"
)

// host is the agy on PATH.
type host struct {
	program agy.Program
	version agy.Version
}

func findHost() (h host, err error) {
	if h.program, err = agy.FindProgram(); err == nil {
		h.version, err = h.program.Version()
	}
	return h, err
}

func (e *exam) loaded() []Finding {
	h, err := e.host()
	switch {
	case err != nil:
		return unanswered(err.Error(), "install agy, or put it on PATH")
	case !h.version.ListsHooks():
		return unanswered(fmt.Sprintf("agy %s cannot say which hooks it loads", h.version), "upgrade agy")
	}
	// The agent may run doctor, so agy is started among a project's own hooks
	// and servers only when the user is about to start it there anyway.
	// In the home, a mirror in ~/.agents would answer for a hook that no project loads.
	hooks, err := h.program.Hooks(cmp.Or(e.Launch.Dir, e.Home.GateDir()), e.Launch.Flags...)
	if err != nil {
		return unanswered(err.Error(), "start agy once by hand, and sign in or mend what it reports")
	}
	problem, fix := "agy does not load the hook of the plugin, which may be disabled in "+e.Home.ConfigDir()+"/config.json", "run `agy plugin enable "+install.Name+"`, or "+e.reinstall()+" with --global"
	if e.ledger.Global {
		problem = "agy does not load the hook in " + e.Home.ConfigDir() + "/hooks.json"
		fix = "run " + e.reinstall() + ", with --global=false if agy drops that file"
	}
	if _, err := e.store.AlwaysProceed(); err != nil {
		problem, fix = "agy does not load the hook, perhaps because of "+err.Error(), "mend that file"
	}
	verdict := found(Fail, problem, fix)
	for _, hook := range hooks {
		switch {
		case hook.Name != install.Name:
		case hook.Enabled && e.runsGate(hook):
			verdict = ok("agy loads the hook from %s", hook.Source)
		default:
			// Which of two hooks of one name counts is not documented.
			return found(Fail, fmt.Sprintf("the hook named %s in %s is disabled or is not the installed one", install.Name, hook.Source), "take it out of that file, then run "+e.reinstall())
		}
	}
	return verdict
}

func (e *exam) runsGate(hook agy.LoadedHook) bool {
	for _, action := range hook.Actions {
		if action.Event == "PreToolUse" && action.Matcher == "*" && action.Command == e.ledger.Command {
			return true
		}
	}
	return false
}

func (e *exam) version() []Finding {
	h, err := e.host()
	if err != nil {
		return nil // the loaded check says so
	}
	then, _ := agy.ParseVersion(e.ledger.AgyVersion) // unknown can do nothing
	changed := fmt.Sprintf("the hook was registered for agy %s, and this is %s", then, h.version)
	switch now := h.version; {
	case os.Getenv("GEMINI_API_KEY") != "" && now.AtLeast(agy.Version{1, 1, 22}) && !now.AtLeast(agy.Version{1, 1, 25}):
		return found(Fail, fmt.Sprintf("agy %s runs no hooks when signed in with GEMINI_API_KEY", now), "upgrade agy")
	case then.HonoursAutoApprove() && !now.HonoursAutoApprove() || then.HonoursOverwrite() && !now.HonoursOverwrite():
		return found(Fail, changed+", which cannot follow its answers", "run "+e.reinstall())
	case then.HonoursAutoApprove() != now.HonoursAutoApprove() || then.HonoursOverwrite() != now.HonoursOverwrite():
		return found(Warn, changed+", which lets it do more", "run "+e.reinstall())
	case !now.HonoursOverwrite():
		return found(Note, fmt.Sprintf("%s cannot run calls in the jail, so builds and tests wait for a person", now), "upgrade agy, then run "+e.reinstall())
	}
	return ok("%s", h.version)
}

func (e *exam) mode() []Finding {
	always, err := e.store.AlwaysProceed()
	h, _ := e.host()
	const risk = "always-proceed: agy runs everything if the hook goes missing"
	switch {
	case err != nil:
		return found(Warn, err.Error(), "mend the file")
	case always && h.version.HonoursAutoApprove():
		return found(Warn, risk, "run "+e.reinstall()+" with --drop-always-proceed")
	case always:
		return found(Warn, risk, "start agy only through `agy-auto run`, or upgrade it to 1.4.8 or later")
	}
	return ok("agy asks if the hook goes missing")
}

func (e *exam) agents() []Finding {
	projects := slices.Concat(e.where.Projects, e.Launch.Workspaces)
	always, err := e.store.AlwaysProceed()
	always = always || err != nil // agy may read a file that we cannot
	var findings []Finding
	for _, agent := range settings.HooklessAgents(e.Home, projects) {
		// Where agy still asks, such an agent can do only what agy's own rules allow.
		level := Warn
		if always || e.Launch.Unchecked || slices.Contains(agent.Names, e.Launch.Agent) {
			level = Fail
		}
		findings = append(findings, found(level, "agy runs no hook for the agent in "+agent.File, "set inheritCustomizations: true in it")...)
	}
	if findings == nil {
		return ok("no custom agent skips hooks")
	}
	return findings
}
