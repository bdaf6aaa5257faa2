package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
)

// environment is a list of NAME=value.
type environment []string

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// filter returns the variables that keep accepts.
func (e environment) filter(keep func(name, value string) bool) environment {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !keep(name, value)
	})
}

// with returns e and the entries, of which os/exec takes the last for each name.
func (e environment) with(entries ...string) environment { return slices.Concat(e, entries) }

// agents lead to programs that act with the user's keys, or to places that the jail lacks.
var agents = []string{
	agy.EnvServerAddress, agy.EnvServerToken, "ANTIGRAVITY_AGENTAPI_EXE", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO",
	"DOCKER_HOST", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "TMPDIR", "TMP", "TEMP", envBroker, envTicket,
}

// scrub returns the environment for confined code, and the names of the secrets that it left out.
func (p *plan) scrub(inherited environment) (env environment, withheld []string) {
	pol := p.scope.Policy
	env = inherited.filter(func(name, value string) bool {
		listed := slices.ContainsFunc(pol.Confine.Env, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, name)
			return matched
		})
		switch {
		case slices.Contains(agents, name):
			return false
		case listed || p.base.Network && strings.HasSuffix(strings.ToLower(name), "_proxy"):
			return true
		case name == pol.Classifier.APIKeyEnv || redact.SecretVariable(name, value):
			withheld = append(withheld, name)
			return false
		}
		return true
	})
	if p.gitConfigWithheld {
		env = append(env, "GIT_CONFIG_GLOBAL=/dev/null")
	}
	return append(env, p.caches(inherited)...), withheld
}

// privateCaches are the variables that move a tool's cache, and its place in the projects' own.
var privateCaches = [...][2]string{
	{"XDG_CACHE_HOME", ""},
	{"XDG_STATE_HOME", "state"},
	{"GOCACHE", "go-build"},
	{"npm_config_cache", "npm"},
	{"pnpm_config_store_dir", "pnpm"},
	{"npm_package_config_node_gyp_devdir", "node-gyp"},
	{"YARN_CACHE_FOLDER", "yarn"},
	{"YARN_GLOBAL_FOLDER", "yarn-berry"},
	{"BUN_INSTALL_CACHE_DIR", "bun"},
	{"DENO_DIR", "deno"},
	{"PIP_CACHE_DIR", "pip"},
	{"UV_CACHE_DIR", "uv"},
	{"CCACHE_DIR", "ccache"},
	{"GRADLE_USER_HOME", "gradle"},
	{"DOTNET_CLI_HOME", "dotnet"},
	{"MPLCONFIGDIR", "matplotlib"},
}

// stores hold downloaded modules. Confined code reads the user's, until it can
// download: from then on the projects have their own.
var stores = [...]struct{ variable, private, users string }{
	{"GOMODCACHE", "go-mod", "go/pkg/mod"},
	{"CARGO_HOME", "cargo", ".cargo"},
	{"COREPACK_HOME", "corepack", ".cache/node/corepack"},
	{"PLAYWRIGHT_BROWSERS_PATH", "playwright", ".cache/ms-playwright"},
	{"PRE_COMMIT_HOME", "pre-commit", ""},
}

// caches points build tools away from the caches that the user's unconfined builds trust.
func (p *plan) caches(inherited environment) (env environment) {
	for _, cache := range privateCaches {
		env = append(env, cache[0]+"="+filepath.Join(p.cache, cache[1]))
	}
	// Go keeps what it knows of the checksum database in GOPATH, and cannot download without writing there.
	env = append(env, "GOPATH="+p.cache, "npm_config_update_notifier=false")
	if slices.ContainsFunc(p.Projects, func(project string) bool { return exists(project + "/pnpm-lock.yaml") }) {
		env = append(env, "npm_config_store_dir="+p.cache+"/pnpm") // Older pnpm reads this one, of which npm complains.
	}
	online := p.base.Network || p.proxied()
	for _, store := range stores {
		private, users := p.cache+"/"+store.private, p.usersStore(inherited, store.variable, store.users)
		if !online && store.users != "" && exists(users) && !filled(private) {
			env = append(env, store.variable+"="+users)
			continue
		}
		env = append(env, store.variable+"="+private)
		if store.variable == "GOMODCACHE" && exists(users) {
			// A module cache is also a proxy, so what the user has need not be downloaded.
			env = append(env, "GOPROXY=file://"+users+"/cache/download,"+p.goProxy(inherited))
		}
	}
	return env
}

// makeCache creates the projects' own cache. It serves as GOPATH, so its bin leads to the user's.
func (p *plan) makeCache(inherited environment) error {
	err := os.MkdirAll(p.cache, 0o700)
	_ = os.Symlink(p.usersGoPath(inherited)+"/bin", p.cache+"/bin") // It is usually there already.
	return err
}

func (p *plan) usersGoPath(inherited environment) string {
	first, _, _ := strings.Cut(inherited.get("GOPATH"), ":")
	return cmp.Or(first, p.Home.Join("go"))
}

func (p *plan) usersStore(inherited environment, variable, usual string) string {
	if variable == "GOMODCACHE" {
		return cmp.Or(inherited.get(variable), p.usersGoPath(inherited)+"/pkg/mod")
	}
	return cmp.Or(inherited.get(variable), p.Home.Join(usual))
}

func (p *plan) goProxy(inherited environment) string {
	settings, _ := readSettings(p.Home.Join(".config/go/env"))
	proxy := cmp.Or(inherited.get("GOPROXY"), environment(strings.Split(settings, "\n")).get("GOPROXY"))
	if proxy == "" || redact.Contains(proxy) {
		return "https://proxy.golang.org,direct"
	}
	return proxy
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// filled reports whether a store holds a download, rather than just a lock file.
func filled(store string) bool {
	entries, _ := os.ReadDir(store)
	return slices.ContainsFunc(entries, os.DirEntry.IsDir)
}

// registries are the hosts that [confine] network = "registries" opens.
var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io", "pypi.org", "files.pythonhosted.org",
	"proxy.golang.org", "sum.golang.org", "index.crates.io", "static.crates.io", "rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org",
	"api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev", "conda.anaconda.org",
}

// proxied reports whether the jail gets a proxy to some hosts.
func (p *plan) proxied() bool {
	pol := p.scope.Policy
	return !p.base.Network && (len(pol.FastAllow.AllowedDomains) > 0 || pol.Confine.Network == "registries")
}

func (p *plan) allowsHost(host, port string) bool {
	if number, ok := portOf(port); ok && slices.Contains(p.base.ShutPorts, number) {
		return false
	}
	pol := p.scope.Policy
	return pol.AllowsHost(host, port) || pol.Confine.Network == "registries" && slices.Contains(registries, host)
}

// portOf returns the number that an address ends in.
func portOf(address string) (int, bool) {
	port, err := strconv.Atoi(strings.TrimSuffix(address[strings.LastIndexByte(address, ':')+1:], "/"))
	return port, err == nil
}
