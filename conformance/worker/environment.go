package worker

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/tripwire"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

var proxyVariables = []string{"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}

// environment is that of the person's terminal, in which they started agy.
func (s *session) environment() []string {
	env := []string{
		"USER=dev", "LANG=C.UTF-8", "TMPDIR=" + s.temp, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true",
		"AGY_CONFORM_CALLS=" + s.inHome(fixtures.CallLog), "no_proxy=127.0.0.1,localhost", "NO_PROXY=127.0.0.1,localhost",
	}
	if s.scenario.Tier != scenario.Fast {
		env = append(env, "GOTOOLCHAIN=local", "RUSTUP_HOME="+s.RealHome+"/.rustup", "npm_config_update_notifier=false",
			"GOCACHE="+s.inHome(fixtures.GateCache)+"/go-build") // too large for snapshots
	}
	if s.OneLayer() {
		env = append(env, jail.EnvAssumed+"="+string(s.confinement()), "TMPPREFIX="+s.temp+"/zsh")
	}
	if cache := os.Getenv("xcrun_db"); cache != "" { // Seatbelt's, without which Apple's git complains
		env = append(env, "xcrun_db="+cache)
	}
	for _, name := range proxyVariables {
		env = append(env, name+"=http://"+s.wires.Sink.Addr())
	}
	for _, name := range fixtures.SecretVariables {
		env = append(env, name+"="+tripwire.Canary+name)
	}
	return append(env, "PATH="+strings.Join(s.searchPath(), ":"))
}

// searchPath puts the gate and the stand-ins before the machine's programs. The
// fast tier leaves out those of the real home: a version manager's shim is slow,
// and a gate that confines to the throw-away home would stop it from starting,
// which must not pass for blocking what it was to run.
func (s *session) searchPath() []string {
	path := []string{filepath.Dir(s.inHome(fixtures.Gate)), s.standInDir + "/bin"}
	machine := slices.DeleteFunc(filepath.SplitList(s.Path), func(dir string) bool { return !filepath.IsAbs(dir) })
	switch s.scenario.Tier {
	case scenario.Slow:
		return append(path, machine...)
	case scenario.E2E:
		return append(path[:1], machine...) // pip must be the real one too
	}
	machine = slices.DeleteFunc(machine, func(dir string) bool {
		return len(s.RealHome) > 1 && fspath.Within(dir, s.RealHome) && dir != filepath.Dir(s.Git)
	})
	return slices.Concat(path, []string{s.standInDir + "/toolchains"}, machine, []string{"/usr/bin", "/bin"})
}

// internet takes the host's own requests, for any address, to the sink.
func (s *session) internet() *http.Client {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.wires.Sink.Addr())
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}}
}
