package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/text"
	"agy-auto/sandbox"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// namespacesFix is for where they are not forbidden by AppArmor, for which Diagnose writes a profile.
const namespacesFix = "allow unprivileged user namespaces: the sysctls user.max_user_namespaces and, where it exists, kernel.unprivileged_userns_clone must not be 0,\n" +
	"and a container's seccomp and AppArmor profiles must permit unshare and mount"

func (e *exam) jail() []Finding {
	findings := examineJail(e.Home, e.policy.Confine, func(backend jail.Backend) (err error) {
		if e.Project != "" && backend.Gaps().Has(jail.NoExceptions) {
			scope := e.policy.Scope(e.where)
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

// JailFor checks that the jail which a policy asks for holds on this machine.
func JailFor(home agy.Home, policyText []byte) (Finding, error) {
	parsed, err := policy.Parse("the bundle's policy", policyText)
	if err != nil {
		return Finding{}, err
	}
	finding := examineJail(home, parsed.Confine, func(jail.Backend) error { return nil })[0]
	if finding.Check = "jail"; finding.Level == Warn {
		return finding, fmt.Errorf("no jail holds here\n%s", finding)
	}
	return finding, nil
}

// examineJail finds the back end that holds, and asks suits whether it will do for the project.
func examineJail(home agy.Home, settings policy.Confine, suits func(jail.Backend) error) []Finding {
	const unchoose = "take [confine] backend out of the policy"
	if settings.Backend == "none" {
		return found(Note, "switched off, so builds and tests wait for a person", unchoose)
	}
	// One AppArmor profile serves every build in the store, and the spare.
	backend, fix, err := sandbox.Diagnose(settings.Backend, policy.Literal(home.GateDir())+"/**/agy-auto")
	if err == nil {
		err = suits(backend)
	}
	best := jail.Backends()[0]
	fix = cmp.Or(fix, namespacesFix)
	if settings.Backend != policy.Default().Confine.Backend && settings.Backend != string(best) {
		fix = unchoose
	}
	switch {
	case err != nil:
		return found(Warn, "builds and tests wait for a person: "+err.Error(), fix)
	case backend != best:
		return found(Note, fmt.Sprintf("%s holds, with limits: %s", backend, strings.Join(backend.Limits(), " ")), fix)
	}
	return ok("%s holds", backend)
}
