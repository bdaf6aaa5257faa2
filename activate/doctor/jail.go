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
	data, err := text.ReadFile(e.Home.SettingsFile())
	if err != nil || json.Unmarshal(data, &saved) != nil || !saved.EnableTerminalSandbox && saved.AgentMode != "auto" {
		return nil // the mode check reports a file that cannot be read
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
	best, fix := jail.Backends()[0], unchoose
	switch {
	case err == nil && os.Getenv(jail.EnvAssumed) != "":
		return found(Note, fmt.Sprintf("%s was not tried: %v", backend, jail.ErrAssumed), "unset it, or no command can run")
	case err == nil && backend == best && backend.Gaps().Has(jail.NoInboundFilter):
		return ok("%s holds, with limits: %s", backend, strings.Join(backend.Limits(), " "))
	case err == nil && backend == best:
		if err := jail.SelfTestNetwork(backend); err != nil {
			return found(Note, fmt.Sprintf("%s holds, but not for a command with the whole network: %v", backend, err), "")
		}
		return ok("%s holds", backend)
	case backend == best:
		fix = programsFix
		if runtime.GOOS == "darwin" {
			fix = seatbeltLog + fix
		}
		return found(Warn, "ordinary programs fail in it, so literal commands run with no jail, and a build may fail: "+err.Error(), fix)
	case runtime.GOOS == "darwin" && (settings.Backend == policy.Default().Confine.Backend || settings.Backend == string(best)):
		return found(Warn, "builds and tests wait for a person: "+err.Error(), seatbeltFix)
	}
	if settings.Backend == policy.Default().Confine.Backend || settings.Backend == string(best) {
		remedies := remedy.Find(home)
		if len(remedies) == 1 && remedies[0].Applied {
			return found(Note, "this copy cannot try it, since "+remedies[0].Cause, "run the installed `agy-auto doctor`")
		}
		if fix = remedy.Text(remedies); fix == "" && backend != "" {
			fix = fmt.Sprint("no known cause fits; the self-test says: ", jail.SelfTest(best, false))
		}
	}
	if err != nil {
		return found(Warn, "builds and tests wait for a person: "+err.Error(), fix)
	}
	return append(found(Note, fmt.Sprintf("only %s holds, which stops less than %s", backend, best), fix),
		found(Note, fmt.Sprintf("the limits of %s: %s", backend, strings.Join(backend.Limits(), " ")), "")...)
}
