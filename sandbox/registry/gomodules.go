package registry

import (
	"path"
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// Go's proxy and its checksum database fetch a module from the host that its path starts with. A request for
// attacker.example/SECRET would so reach the attacker. These hosts show a path to nobody but their operators.
const forges = "github.com gitlab.com bitbucket.org codeberg.org git.sr.ht gitee.com gopkg.in golang.org go.dev " +
	"google.golang.org cloud.google.com firebase.google.com go.googlesource.com gvisor.dev cel.dev k8s.io sigs.k8s.io helm.sh " +
	"istio.io knative.dev oras.land go.uber.org go.opentelemetry.io go.opencensus.io go.etcd.io go.mongodb.org go.yaml.in " +
	"go.temporal.io go.starlark.net go4.org gocloud.dev gonum.org gorm.io gotest.tools entgo.io ariga.io connectrpc.com " +
	"buf.build modernc.org mvdan.cc honnef.co rsc.io filippo.io dario.cat nhooyr.io pgregory.net lukechampine.com kernel.org " +
	"cuelang.org fyne.io gioui.org charm.land tailscale.com golang.zx2c4.com gomodules.xyz sum.golang.org sum.golang.google.cn"

// OnKnownHost reports whether a module is on a well-known forge or vanity host.
func OnKnownHost(module string) bool {
	host, _, _ := strings.Cut(module, "/")
	return text.Among(forges, host)
}

// OwnModule reports whether the user's settings call a module private, or it is on the host of a mirror of theirs.
func (s *Settings) OwnModule(module string) bool {
	parts := strings.Split(module, "/")
	isItsHost := func(r Registry) bool { return (r.Kind == GoProxy || r.Kind == GoSumDB) && r.Host == parts[0] }
	return slices.ContainsFunc(s.Mirrors, isItsHost) ||
		slices.ContainsFunc(s.PrivateModules, func(pattern string) bool {
			depth := min(len(parts), strings.Count(pattern, "/")+1)
			matched, _ := path.Match(pattern, strings.Join(parts[:depth], "/"))       // A bad pattern names nothing.
			return matched && !strings.HasSuffix(strings.Split(pattern, "/")[0], "*") // A bare * is every host.
		})
}

// NamedModules lists the modules in the text of a go.mod or a go.sum: each word that a version follows.
func NamedModules(text string) (modules []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		words := strings.Fields(line)
		for i := 1; i < len(words); i++ {
			if v := words[i]; len(v) > 1 && v[0] == 'v' && '0' <= v[1] && v[1] <= '9' {
				modules = append(modules, strings.Trim(words[i-1], "\"`"))
			}
		}
	}
	return modules
}

// proxyModule reads MODULE/@v/FILE and MODULE/@latest.
func proxyModule(parts []string) (module string, ok bool) {
	switch n := len(parts); {
	case n > 1 && parts[n-1] == "@latest":
		return unescapeModule(strings.Join(parts[:n-1], "/"))
	case n < 3 || parts[n-2] != "@v":
	case parts[n-1] == "list" || endsIn(parts[n-1], ".info .mod .zip"):
		return unescapeModule(strings.Join(parts[:n-2], "/"))
	}
	return "", false
}

// sumDBModule reads the checksum database's paths, of which only lookup/MODULE@VERSION names a module.
func sumDBModule(parts []string) (module string, ok bool) {
	rest := strings.Join(parts[1:], "/")
	switch parts[0] {
	case "latest", "supported":
		return "", rest == ""
	case "tile":
		return "", rest != "" && strings.Trim(strings.Replace(rest, "/data/", "/", 1), "0123456789/x.p") == ""
	case "lookup":
		if module, version, _ := strings.Cut(rest, "@"); version != "" && !strings.ContainsAny(version, "/@") {
			return unescapeModule(module)
		}
	}
	return "", false
}

// unescapeModule turns each "!a" back into "A".
func unescapeModule(escaped string) (string, bool) {
	pieces := strings.Split(escaped, "!")
	for i, piece := range pieces[1:] {
		if piece == "" {
			return "", false
		}
		pieces[i+1] = strings.ToUpper(piece[:1]) + piece[1:]
	}
	return strings.Join(pieces, ""), escaped != "" && !strings.Contains(escaped, "@")
}

// The hosts of Go's public modules and of their checksums.
const (
	GoProxyHost = "proxy.golang.org"
	GoSumHost   = "sum.golang.org"
)
