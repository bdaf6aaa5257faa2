package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/text"
	"agy-auto/sandbox"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/remedy"
	"agy-auto/sandbox/plan"
)

const (
	programsFix = "update that program or take it off PATH, and run `agy-auto doctor` again, which puts the jail back in use"
	seatbeltLog = "`log show --last 5m --predicate 'sender == \"Sandbox\"'` names what macOS refused;\n"
	seatbeltFix = seatbeltLog + "start agy from a plain terminal, since Seatbelt cannot start inside another sandbox"
)

func (e *exam) jail() []Finding {
	findings := examineJail(e.Home, e.policy.Confine, func(backend jail.Backend) error {
		scope := e.policy.Scope(e.where)
		err := sandbox.RetryPrograms(scope.Sandbox(), scope.Where, backend)
		if err == nil && e.Project != "" && backend.Gaps().Has(jail.NoExceptions) {
			_, err = sandbox.Usable(scope.Sandbox(), sandbox.Grant{Where: scope.Where, Tools: plan.Tools(scope.Sandbox(), scope.Where, os.Getenv)})
		}
		return err
	})
	return append(findings, holders(e.Home)...)
}

// holders names the lasting jails that are running.
func holders(home agy.Home) (findings []Finding) {
	running := holder.Running(home)
	for _, place := range slices.Sorted(maps.Keys(running)) {
		info := running[place]
		what := fmt.Sprintf("process %d holds a jail for %s; commands with a process left: %d",
			info.PID, strings.Join(info.Projects, ", "), info.Commands)
		if len(info.Ports) > 0 {
			what += fmt.Sprint("; ports forwarded to localhost: ", info.Ports)
		}
		findings = append(findings, ok("%s. `agy-auto stop` ends it", what)...)
	}
	return findings
}

// sandbox says how agy's own sandbox and the jail share the work, if agy's saved settings switch it on.
func (e *exam) sandbox() []Finding {
	var saved struct {
		EnableTerminalSandbox bool
		AgentMode             string
	}
	data, _ := text.ReadFile(e.Home.SettingsFile()) // The mode check reports a file that cannot be read.
	_ = json.Unmarshal(data, &saved)
	if !saved.EnableTerminalSandbox && saved.AgentMode != "auto" {
		return nil
	}
	return found(Note, "agy's own sandbox is on (enableTerminalSandbox or Auto mode), and the jail cannot start inside it: "+
		"confined commands leave it for the jail, which agy may ask you about; the rest stay in it", "")
}

// JailFor checks the jail that a build would have, before it is installed. Without a policy's text it keeps the user's.
func JailFor(home agy.Home, policyText []byte) Finding {
	if policyText == nil {
		policyText, _ = text.ReadFile(home.PolicyFile())
	}
	parsed, err := policy.LoadManaged(policy.Locate(home, os.Getenv))
	if err != nil || parsed.Lay("", policy.UserLayer, policyText) != nil {
		parsed = policy.Default() // Installing refuses a policy that cannot be read.
	}
	finding := examineJail(home, parsed.Confine, func(jail.Backend) error { return nil })[0]
	finding.Check = "jail"
	return finding
}

// examineJail finds the back end that holds, and asks suits whether it will do for the project.
func examineJail(home agy.Home, settings policy.Confine, suits func(jail.Backend) error) []Finding {
	const unchoose = "take [confine] backend out of the policy"
	if settings.Backend == "none" {
		return found(Note, "switched off, so builds and tests wait for a person", unchoose)
	}
	backend, err := sandbox.Diagnose(settings.Backend)
	if err == nil {
		err = suits(backend)
	}
	switch best := jail.Backends()[0]; {
	case err == nil && os.Getenv(jail.EnvAssumed) != "":
		return found(Note, fmt.Sprintf("%s was not tried: %v", backend, jail.ErrAssumed), "unset it, or no command can run")
	case backend == best:
		return bestJail(backend, err)
	case settings.Backend != policy.Default().Confine.Backend && settings.Backend != string(best):
		return lesserJail(backend, err, unchoose)
	case runtime.GOOS == "darwin":
		return lesserJail(backend, err, seatbeltFix)
	}
	remedies := remedy.Find(home)
	if len(remedies) == 1 && remedies[0].Applied {
		return found(Note, "this copy cannot try it, since "+remedies[0].Cause, "run the installed `agy-auto doctor`")
	}
	fix := remedy.Text(remedies)
	if fix == "" && backend != "" {
		fix = fmt.Sprint("no known cause fits; the self-test says: ", jail.SelfTest(jail.Backends()[0], false))
	}
	return lesserJail(backend, err, fix)
}

// bestJail reports on this system's strongest back end, which starts. programsErr says that ordinary programs fail in it.
func bestJail(backend jail.Backend, programsErr error) []Finding {
	if programsErr != nil {
		fix := programsFix
		if runtime.GOOS == "darwin" {
			fix = seatbeltLog + fix
		}
		return found(Warn, "ordinary programs fail in it, so literal commands run with no jail, and a build may fail: "+programsErr.Error(), fix)
	}
	if backend.Gaps().Has(jail.NoInboundFilter) {
		return ok("%s holds, with limits: %s", backend, strings.Join(backend.Limits(), " "))
	}
	if err := jail.SelfTestNetwork(backend); err != nil {
		return found(Note, fmt.Sprintf("%s holds, but not for a command with the whole network: %v", backend, err), "")
	}
	return ok("%s holds", backend)
}

// lesserJail reports that only a weaker back end holds or, given an error, none.
func lesserJail(backend jail.Backend, err error, fix string) []Finding {
	if err != nil {
		return found(Warn, "builds and tests wait for a person: "+err.Error(), fix)
	}
	return append(found(Note, fmt.Sprintf("only %s holds, which stops less than %s", backend, jail.Backends()[0]), fix),
		found(Note, fmt.Sprintf("the limits of %s: %s", backend, strings.Join(backend.Limits(), " ")), "")...)
}
