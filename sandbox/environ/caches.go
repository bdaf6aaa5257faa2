package environ

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/registry"
)

// privateCaches are the variables that move a tool's cache, and its place in the projects' own.
var privateCaches = [...][2]string{
	{"XDG_CACHE_HOME", ""},
	{"XDG_STATE_HOME", "state"},
	{"GOCACHE", "go-build"},
	{"npm_config_cache", "npm"},
	{"PNPM_HOME", "pnpm"},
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
func caches(p *plan.Plan, inherited List) (env List) {
	for _, cache := range privateCaches {
		env = append(env, cache[0]+"="+filepath.Join(p.Cache, cache[1]))
	}
	// Go keeps what it knows of the checksum database in GOPATH, and cannot download without writing there.
	env = append(env, "GOPATH="+p.Cache, "npm_config_update_notifier=false")
	env = append(env, pnpmStore(p, inherited)...)
	online := p.Base.Network || p.Downloads() || p.Tunnels()
	for _, store := range stores {
		private, users := p.Cache+"/"+store.private, usersStore(p, inherited, store.variable, store.users)
		if !online && store.users != "" && fspath.Exists(users) && !filled(private) {
			env = append(env, store.variable+"="+users)
			continue
		}
		env = append(env, store.variable+"="+private)
		if store.variable == "GOMODCACHE" && fspath.Exists(users) {
			// A module cache is also a proxy, so what the user has need not be downloaded.
			env = append(env, "GOPROXY=file://"+users+"/cache/download,"+goProxy(p, inherited))
		}
	}
	return env
}

// pnpmStore gives pnpm a store of the projects' own. pnpm refuses a node_modules that came from a store at another path,
// so where the jail can, it shows that store in the place of the user's. Elsewhere `pnpm install` replaces node_modules.
func pnpmStore(p *plan.Plan, inherited List) List {
	if !p.HasFile("pnpm-lock.yaml") && !p.HasFile("pnpm-workspace.yaml") {
		return nil // npm complains of these variables.
	}
	data := cmp.Or(inherited.Get("XDG_DATA_HOME"), p.Grant.Where.Home.Join(".local/share"))
	store, users := p.Cache+"/pnpm/store", cmp.Or(inherited.Get("PNPM_HOME"), data+"/pnpm")+"/store"
	var records []byte
	for _, project := range p.Grant.Where.Projects {
		record, _ := text.ReadFile(project + "/node_modules/.modules.yaml") // Without it, any store will do.
		records = append(records, record...)
	}
	if !bytes.Contains(records, []byte(store)) && p.Substitute(users, "pnpm") {
		store = users
	}
	env := List{"npm_config_store_dir=" + store, "pnpm_config_store_dir=" + store}
	if len(records) > 0 && !bytes.Contains(records, []byte(store)) {
		env = append(env, "npm_config_confirm_modules_purge=false")
	}
	return env
}

// MakeCache creates the projects' own cache. It serves as GOPATH, so its bin leads to the user's.
func MakeCache(p *plan.Plan, inherited List) error {
	err := os.MkdirAll(p.Cache, 0o700)
	_ = os.Symlink(usersGoPath(p, inherited)+"/bin", p.Cache+"/bin") // It is usually there already.
	return err
}

func usersGoPath(p *plan.Plan, inherited List) string {
	first, _, _ := strings.Cut(inherited.Get("GOPATH"), ":")
	return cmp.Or(first, p.Grant.Where.Home.Join("go"))
}

func usersStore(p *plan.Plan, inherited List, variable, usual string) string {
	if variable == "GOMODCACHE" {
		return cmp.Or(inherited.Get(variable), usersGoPath(p, inherited)+"/pkg/mod")
	}
	return cmp.Or(inherited.Get(variable), p.Grant.Where.Home.Join(usual))
}

func goProxy(p *plan.Plan, inherited List) string {
	settings, _ := plan.ReadSettings(p.Grant.Where.Home.Join(".config/go/env"))
	proxy := cmp.Or(inherited.Get("GOPROXY"), List(strings.Split(settings, "\n")).Get("GOPROXY"))
	proxy = registry.WithoutLogin(proxy)
	if proxy == "" || redact.Contains(proxy) {
		return "https://proxy.golang.org,direct"
	}
	return proxy
}

// filled reports whether a store holds a download, rather than just a lock file.
func filled(store string) bool {
	entries, _ := os.ReadDir(store)
	return slices.ContainsFunc(entries, os.DirEntry.IsDir)
}
