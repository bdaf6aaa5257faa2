package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/filelock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// A back end that fails its self-test leaves literal commands unjailed, so the agent must have no say in the test.
// It takes nothing from a project, a pass stands until the next boot or upgrade, and what proves nothing is no failure.

// outcomeFile is empty after a pass, and otherwise says which programs fail in a jail that holds.
func outcomeFile(home agy.Home, backend jail.Backend) string {
	return home.CacheDir() + "/probes/" + string(backend) + "-" + testedSetting()
}

var testedSetting = sync.OnceValue(func() string { return state.Key(jail.Boot(), strconv.Itoa(os.Getuid()), state.BinaryID()) })

// probe runs the self-test, unless its outcome is known for this binary, user and boot. A stale pass is safe, since exec
// fails closed. That a jail does not hold is never recalled: the cause may be gone by the next command.
func probe(pol *grant.Policy, where grant.Where, backend jail.Backend) error {
	file := outcomeFile(where.Home, backend)
	if fspath.Exists(file) {
		return nil
	}
	heldBefore := hasEntry(filepath.Dir(file), string(backend)+"-")
	if !heldBefore { // Where the back end is forbidden, every call comes here, and need not make the test's files.
		if err := jail.Starts(backend); err != nil {
			return err
		}
	}
	if err := jail.SelfTestIn(testsTemp(pol, where), backend, false); err != nil {
		if errors.Is(err, jail.ErrUntested) && heldBefore {
			return nil // Jailed code can fill the disk.
		}
		return err
	}
	faults := tryPrograms(pol, where, backend)
	if faults != "" && anyJailRuns(where.Home) {
		faults = "" // Jailed code may be running, and have starved the programs.
	}
	if os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		state.Sweep(filepath.Dir(file), time.Now().AddDate(0, -1, 0))
		_ = os.WriteFile(file, []byte(faults), 0o600) // Unsaved, it is tried again.
	}
	return nil
}

// Gaps returns those of the back end that would hold a command, or why none would.
func Gaps(pol *grant.Policy, where grant.Where) (jail.Gaps, error) {
	backend, err := choose(pol, where)
	if outcome, statErr := os.Stat(outcomeFile(where.Home, backend)); statErr == nil && outcome.Size() > 0 {
		return backend.Gaps() | jail.BreaksPrograms, err
	}
	return backend.Gaps(), err
}

// RetryPrograms tries the programs afresh in a back end that holds. It can lift a remembered failure, but never a pass.
func RetryPrograms(pol *grant.Policy, where grant.Where, backend jail.Backend) error {
	if assumed() != "" {
		return nil
	}
	if faults := tryPrograms(pol, where, backend); faults != "" {
		return errors.New(faults)
	}
	_ = os.Truncate(outcomeFile(where.Home, backend), 0) // There may be none.
	return nil
}

func hasEntry(dir, prefix string) bool {
	entries, _ := os.ReadDir(dir) // There may be none.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), prefix) })
}

// anyJailRuns looks at the locks, since a jail that a shutdown ended leaves its directory.
func anyJailRuns(home agy.Home) bool {
	dir := home.CacheDir() + "/jails/"
	entries, _ := os.ReadDir(dir) // There may be none.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return filelock.Held(dir + entry.Name() + "/lock")
	})
}

func agentWrites(pol *grant.Policy, where grant.Where) []string {
	return slices.Concat(where.Projects, pol.Paths.Expand(pol.Write))
}

// testsTemp is TMPDIR, unless the agent can write there: it could swap the test's files, and programs that are
// run with no jail obey what they find above their directory, as rustup does a rust-toolchain.toml.
func testsTemp(pol *grant.Policy, where grant.Where) string {
	if fspath.Beyond(agentWrites(pol, where), os.TempDir()) {
		return os.TempDir()
	}
	_ = os.MkdirAll(where.Home.CacheDir(), 0o700) // Without it, the test cannot be set up and says so.
	return where.Home.CacheDir()
}

var (
	basics = []jail.Trial{
		{Name: "the shell", Line: "echo ok >file && read word <file"},
		{Name: "a here-document", Line: "read word <<END\nok\nEND"},
		{Name: "mktemp", Line: `rm "$(mktemp)"`},
		{Name: "git", Line: "git init -q --template= . && git status"},
	}
	toolchains = []jail.Trial{
		{Name: "make", Line: "make --version"},
		{Name: "cc", Line: "echo 'int main(void) { return 0; }' >a.c && cc a.c && ./a.out"},
		{Name: "go", Line: "go version"},
		{Name: "node", Line: "node -e 'os.cpus(), os.userInfo()'"},
		{Name: "python3", Line: "python3 -B -c 'import tempfile; tempfile.TemporaryFile()'"},
		{Name: "cargo", Line: "cargo --version"},
		{Name: "java", Line: "java -version"},
		{Name: "ruby", Line: "ruby -e 0"},
		{Name: "swift", Line: "swift --version"},
	}
)

// tryPrograms says which of them fail only in the jail. One that is not installed fails outside it too.
func tryPrograms(pol *grant.Policy, where grant.Where, backend jail.Backend) (faults string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	trials := basics
	if backend.Gaps().Has(jail.NoSystemServices) {
		trials = slices.Concat(basics, toolchains)
	}
	spec := jail.System()
	spec.Backend, spec.Read = backend, append(spec.Read, jail.Toolchains(string(where.Home))...)
	path := usersPath(spec.Read, agentWrites(pol, where))
	spec.Read = append(spec.Read, where.Home.Join(".config/mise/config.toml"))
	env := []string{
		"HOME=" + string(where.Home), "PATH=" + path, "GIT_CONFIG_GLOBAL=/dev/null", "GOTOOLCHAIN=local",
		"ZDOTDIR=/dev/null", // Outside the jail, ~/.zshenv could put back what usersPath took out.
	}
	if err := jail.TryPrograms(ctx, spec, testsTemp(pol, where), shellPath(), env, trials); err != nil {
		return strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return ""
}

// usersPath is the part of PATH that every jail shows and none can write, since its programs may be run with no jail.
func usersPath(shown, writable []string) string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		target, _ := fspath.Resolve("/", dir, true) // What leads nowhere is in no tree.
		return !fspath.Beyond(writable, dir) || !fspath.WithinAny(target, shown)
	})
	return strings.Join(append(dirs, "/usr/bin", "/bin"), ":")
}

// assumed returns the back end that jail.EnvAssumed names, if any.
func assumed() jail.Backend { return jail.Backend(os.Getenv(jail.EnvAssumed)) }
