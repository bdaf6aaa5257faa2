package environ

import (
	"cmp"
	"os"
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
	if users := p.Caches.GoModules.Fallback; users != "" {
		// A module cache is also a proxy, so what the user has need not be downloaded.
		env = append(env, "GOPROXY=file://"+users+"/cache/download,"+goProxy(p, inherited))
	}
	return env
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

func goProxy(p *plan.Plan, inherited List) string {
	settings, _ := plan.ReadSettings(p.Grant.Where.Home.Join(".config/go/env"))
	proxy := cmp.Or(inherited.Get("GOPROXY"), List(strings.Split(settings, "\n")).Get("GOPROXY"))
	proxy = registry.WithoutLogin(proxy)
	if proxy == "" || redact.Contains(proxy) {
		return "https://proxy.golang.org,direct"
	}
	return proxy
}
