package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

// CacheDir holds what confinement keeps between commands. The agent must not write it.
func CacheDir(home agy.Home) string { return home.Join(".cache/agy-auto") }

// ExposedError says that the only back end here cannot keep these files from confined code.
type ExposedError struct{ Paths []string }

func (e *ExposedError) Error() string {
	return fmt.Sprintf("only Landlock works here, and it cannot hide %s from confined code. "+
		"To mend that once, load the AppArmor profile that `agy-auto doctor` prints, or list the file under [confine] read in the policy",
		some(e.Paths))
}

// some names the first few of a list.
func some(list []string) string {
	const most = 3
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
	}
	return strings.Join(list, ", ")
}

// Usable returns the back end that would hold a command with this Grant, or why
// none would. Putting an ExposedError's paths in Grant.Read lifts it.
func Usable(scope *policy.Scope, g Grant) (jail.Backend, error) {
	backend, err := choose(scope)
	if err != nil || backend != jail.Landlock {
		return backend, err
	}
	p, err := newPlan(scope, g, backend)
	if err != nil {
		return backend, err
	}
	return backend, p.exposure()
}

func choose(scope *policy.Scope) (jail.Backend, error) {
	return firstHolding(scope.Policy.Confine, func(backend jail.Backend) error { return probe(scope.Home, backend) })
}

func firstHolding(settings policy.Confine, try func(jail.Backend) error) (jail.Backend, error) {
	candidates := jail.Backends()
	switch settings.Backend {
	case "none":
		return "", errors.New(`the policy says [confine] backend = "none"`)
	case "auto":
	default:
		candidates = []jail.Backend{jail.Backend(settings.Backend)}
	}
	return jail.First(candidates, try)
}

// Diagnose tries the back ends afresh and returns the one that holds, or why
// none does. fix, if not empty, says how to get a stronger one for the gate's
// binaries, which the glob names.
func Diagnose(settings policy.Confine, glob string) (backend jail.Backend, fix string, err error) {
	backend, err = firstHolding(settings, func(backend jail.Backend) error { return jail.SelfTest(backend, false) })
	restricted, _ := text.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	if backend != jail.Namespaces && strings.TrimSpace(string(restricted)) == "1" {
		fix = "Save this as /etc/apparmor.d/agy-auto and run `sudo apparmor_parser -r /etc/apparmor.d/agy-auto`:\n\n" + appArmorProfile(glob)
	}
	return backend, fix, err
}

// probe runs the jail's self-test, unless it has passed for this binary, user and boot. A stale pass
// is safe, since exec fails closed. A failure is never recalled: its cause may be gone by the next command.
func probe(home agy.Home, backend jail.Backend) error {
	dir := CacheDir(home) + "/probes"
	passed := dir + "/" + state.Key(string(backend), circumstances())
	if exists(passed) {
		return nil
	}
	if err := jail.SelfTest(backend, false); err != nil {
		return err
	}
	if os.MkdirAll(dir, 0o700) == nil {
		state.Sweep(dir, time.Now().AddDate(0, -1, 0))
		_ = os.WriteFile(passed, nil, 0o600) // Unsaved, it is tried again.
	}
	return nil
}

// announceFallback says that the back end is weaker than this system's best, unless the policy chose it.
func announceFallback(to io.Writer, settings policy.Confine, backend jail.Backend) {
	if best := jail.Backends()[0]; backend != best && settings.Backend != string(backend) {
		fmt.Fprintf(to, "[agy-auto/jail] This runs in the weaker %s jail, since %s did not hold; see `agy-auto doctor`.\n", backend, best)
	}
}

// circumstances holds what can change a probe's outcome. What a system lacks is left empty.
func circumstances() string {
	boot, _ := text.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/user")
	return string(boot) + namespace + strconv.Itoa(os.Getuid()) + binaryID()
}

// binaryID changes when the gate is replaced.
func binaryID() string {
	var binary unix.Stat_t
	self, _ := os.Executable()
	_ = unix.Stat(self, &binary)
	return self + "\x00" + strconv.FormatInt(binary.Ctim.Nano(), 10)
}

// appArmorProfile returns the text of /etc/apparmor.d/agy-auto, which lets the
// binaries that match glob use namespaces where Ubuntu forbids them to other programs.
func appArmorProfile(glob string) string {
	path := strings.ReplaceAll(glob, `"`, `\"`)
	return "abi <abi/4.0>,\ninclude <tunables/global>\n\nprofile agy-auto \"" + path + "\" flags=(unconfined) {\n  userns,\n}\n"
}
