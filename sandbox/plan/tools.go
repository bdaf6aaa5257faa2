package plan

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// toolVariables name toolchains and certificates that builds need.
var toolVariables = []string{
	"PATH", "GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME",
	"ANDROID_HOME", "DOTNET_ROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
}

// Tools returns a Grant's Tools. getenv reads the hook's environment, which is the user's and out of the agent's reach.
func Tools(pol *grant.Policy, where grant.Where, getenv func(string) string) (tools []string) {
	var named []string
	for _, name := range toolVariables {
		named = append(named, filepath.SplitList(getenv(name))...)
	}
	usual := slices.Concat(jail.System().Read, where.Projects)
	roots := sync.OnceValue(func() []string { return pol.Paths.Expand(pol.Roots) })
	for _, dir := range named {
		dir = filepath.Clean(dir)
		inHome, _ := strings.CutPrefix(dir, string(where.Home))
		shown := fspath.WithinAny(dir, usual) || fspath.WithinAny(dir, tools) ||
			inHome != dir && fspath.WithinAny("~"+inHome, jail.HomeToolchains)
		if filepath.IsAbs(dir) && !shown && isToolDir(pol, where, roots(), dir) {
			tools = append(tools, dir)
		}
	}
	return tools
}

// isToolDir refuses a place that would open the home or other projects, or that
// the agent can turn into a link.
func isToolDir(pol *grant.Policy, where grant.Where, roots []string, dir string) bool {
	target, err := fspath.Resolve("/", dir, true)
	if err != nil || !fspath.Exists(target) || target == "/tmp" || pol.Paths.SealsRead(target) {
		return false
	}
	scratch, inRoot := pol.Paths.Scratch(dir), fspath.WithinAny(target, roots)
	holds := func(p string) bool { return fspath.Within(p, target) }
	return !scratch && !inRoot && !holds(string(where.Home)) && !slices.ContainsFunc(where.Projects, holds)
}

// ToolParts are what the programs in a directory of PATH need from beside it,
// where a toolchain was unpacked in an unusual place.
func ToolParts(tools []string, where grant.Where) (parts []string) {
	for _, dir := range tools {
		prefix := path.Dir(dir)
		if name := path.Base(dir); name != "bin" && name != "shims" || prefix == string(where.Home) {
			continue
		}
		names := []string{
			"lib", "lib64", "libexec", "include", "conf", "pyvenv.cfg", "versions", "version", "installs", "plugins", "pyenv.d",
		}
		// Under ~/.local or a prefix that is not conda's, share may hold the user's own data. ssl may hold private keys.
		if prefix != where.Home.Join(".local") && fspath.Exists(prefix+"/conda-meta") {
			names = append(names, "share", "opt", "ssl/cacert.pem", "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf")
		}
		if fspath.Exists(prefix + "/pkg/tool") {
			names = []string{"."} // Go needs all of it.
		}
		for _, name := range names {
			parts = append(parts, path.Join(prefix, name))
		}
	}
	return parts
}
