package environ

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"agy-auto/internal/redact"
	"agy-auto/internal/text"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/registry"
)

// caches points build tools at caches through which they cannot change those that the user's unconfined builds trust.
func caches(p *plan.Plan, inherited List) List {
	env := slices.Concat(p.Caches.Env, pnpmStore(p))
	// Before 1.27, Go on macOS trusts only the keychain, and so not the jail's proxy. That adds TLS for these two hosts.
	plain := runtime.GOOS == "darwin" && p.Downloads()
	users := p.Caches.GoModules.Fallback
	if users == "" && !plain {
		return env
	}
	proxy := goProxy(p, inherited)
	if plain && !p.AllowsHost(registry.GoProxyHost, "443") {
		proxy = strings.Replace(proxy+",", "https://"+registry.GoProxyHost+",", "http://"+registry.GoProxyHost+",", 1)
		proxy = strings.TrimSuffix(proxy, ",")
		sums := cmp.Or(goSetting(p, inherited, "GOSUMDB"), registry.GoSumHost)
		if sums == registry.GoSumHost && !p.AllowsHost(registry.GoSumHost, "443") {
			env = append(env, "GOSUMDB="+registry.GoSumHost+" http://"+registry.GoSumHost)
		}
	}
	if users != "" { // A module cache is also a proxy, so what the user has need not be downloaded.
		proxy = "file://" + users + "/cache/download," + proxy
	}
	return append(env, "GOPROXY="+proxy)
}

// pnpmStore picks the store that node_modules came from, since pnpm refuses any other. Failing that, an install replaces node_modules.
func pnpmStore(p *plan.Plan) []string {
	env := []string{"PNPM_HOME=" + p.Cache + "/pnpm"}
	if !p.HasFile("pnpm-lock.yaml") && !p.HasFile("pnpm-workspace.yaml") {
		return env // npm complains of the other variables.
	}
	store, records := p.Caches.Pnpm.Dir, ""
	for _, root := range p.PackageRoots() {
		record, _ := text.ReadFile(root + "/node_modules/.modules.yaml") // Without it, any store will do.
		records += string(record)
	}
	if own := p.Cache + "/pnpm/store"; strings.Contains(records, own) {
		store = own
	}
	if records != "" && !strings.Contains(records, store) {
		env = append(env, "npm_config_confirm_modules_purge=false")
	}
	return append(env, "npm_config_store_dir="+store, "pnpm_config_store_dir="+store)
}

// LinkGoPrograms has the bin of the projects' own cache, which serves as GOPATH, lead to the user's.
func LinkGoPrograms(p *plan.Plan, inherited List) {
	first, _, _ := strings.Cut(inherited.Get("GOPATH"), ":")
	_ = os.Symlink(cmp.Or(first, p.Grant.Where.Home.Join("go"))+"/bin", p.Cache+"/bin") // It is usually there already.
}

// goSetting is the user's variable, or else what `go env -w` has saved.
func goSetting(p *plan.Plan, inherited List, name string) string {
	saved := registry.Source{Home: string(p.Grant.Where.Home), Writable: p.Writable()}.Lookup()
	return cmp.Or(inherited.Get(name), saved(registry.ToolGo, name))
}

func goProxy(p *plan.Plan, inherited List) string {
	proxy := registry.WithoutLogin(goSetting(p, inherited, "GOPROXY"))
	if proxy == "" || redact.Contains(proxy) {
		return "https://proxy.golang.org,direct"
	}
	return proxy
}
