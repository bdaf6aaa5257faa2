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
	// agy starts the servers of the directory that it is asked in, and the agent may be the one who runs doctor. So that is
	// a project only if the user is about to start agy there anyway. Nor is it the home, whose ~/.agents no project need load.
	hooks, err := h.program.Hooks(cmp.Or(e.Launch.Dir, e.Home.GateDir()), e.Launch.Flags...)
	if err != nil {
		return unanswered(err.Error(), "start agy once by hand, and sign in or mend what it reports")
	}
	verdict := e.notLoaded()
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

// notLoaded gives the likeliest reason why agy does not list the hook.
func (e *exam) notLoaded() []Finding {
	if _, err := e.store.AlwaysProceed(); err != nil {
		return found(Fail, "agy does not load the hook, perhaps because of "+err.Error(), "mend that file")
	}
	if e.ledger.Global {
		return found(Fail, "agy does not load the hook in "+e.Home.ConfigDir()+"/hooks.json",
			"run "+e.reinstall()+", with --global=false if agy drops that file")
	}
	return found(Fail, "agy does not load the hook of the plugin, which may be disabled in "+e.Home.ConfigDir()+"/config.json",
		"run `agy plugin enable "+install.Name+"`, or "+e.reinstall()+" with --global")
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
	then, _ := agy.ParseVersion(e.ledger.AgyVersion) // An unknown release honours nothing.
	now := h.version
	changed := fmt.Sprintf("the hook was registered for agy %s, and this is %s", then, now)
	skipsHooks := now.AtLeast(agy.Version{1, 1, 22}) && !now.AtLeast(agy.Version{1, 1, 25})
	switch {
	case skipsHooks && os.Getenv("GEMINI_API_KEY") != "":
		return found(Fail, fmt.Sprintf("agy %s runs no hooks when signed in with GEMINI_API_KEY", now), "upgrade agy")
	case !now.HonoursAllOf(then):
		return found(Fail, changed+", which cannot follow its answers", "run "+e.reinstall())
	case !then.HonoursAllOf(now):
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
