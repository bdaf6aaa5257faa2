// Package registry knows the package registries that a jail may download from: the public ones, those that the user's
// tools name, and which of their URLs are packages. It makes no request; package proxy does.
package registry

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Kind is the protocol that a registry speaks.
type Kind string

// The kinds.
const (
	NPM  Kind = "npm"
	PyPI Kind = "pypi"
	// PythonFiles holds wheels and source archives, and FindLinks also a page that lists them.
	PythonFiles Kind = "python-files"
	FindLinks   Kind = "find-links"
	GoProxy     Kind = "go"
	GoSumDB     Kind = "go-sumdb"
	// CargoIndex is a sparse index, and Crates the place that its config.json names for downloads.
	CargoIndex Kind = "cargo-index"
	Crates     Kind = "crates"
	// Maven is also the layout of Gradle's plugins and distributions.
	Maven    Kind = "maven"
	RubyGems Kind = "rubygems"
	// Tarballs holds npm's archives, and no index.
	Tarballs Kind = "tarballs"
	// YarnReleases is where Corepack gets Yarn itself.
	YarnReleases Kind = "yarn-releases"
)

// Place is a URL's origin, and a path that starts and ends with a slash.
type Place struct{ Scheme, Host, Port, Path string }

// ParsePlace reads an HTTP URL, less its login and its query.
func ParsePlace(address string) (Place, bool) {
	u, err := url.Parse(address)
	if err != nil {
		return Place{}, false
	}
	p := Origin(u)
	p.Path = strings.TrimRight(u.Path, "/") + "/"
	port, err := strconv.ParseUint(p.Port, 10, 16)
	return p, (p.Scheme == "http" || p.Scheme == "https") && p.Host != "" && err == nil && port > 0
}

// Origin returns the Place of a URL's root.
func Origin(u *url.URL) Place {
	return Place{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort(u.Scheme)), "/"}
}

func defaultPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

// SameOrigin reports whether two places are on one server.
func (p Place) SameOrigin(q Place) bool {
	return p.Scheme == q.Scheme && p.Host == q.Host && p.Port == q.Port
}

// Holds reports whether q is p, or lies beneath it.
func (p Place) Holds(q Place) bool { return p.SameOrigin(q) && strings.HasPrefix(q.Path, p.Path) }

// Loopback reports whether the host's name says that it is this machine.
func (p Place) Loopback() bool {
	ip, err := netip.ParseAddr(p.Host)
	return p.Host == "localhost" || strings.HasSuffix(p.Host, ".localhost") || err == nil && ip.Unmap().IsLoopback()
}

// URL returns the address of a path beneath p.
func (p Place) URL(rest string) *url.URL {
	host := strings.TrimSuffix(net.JoinHostPort(p.Host, p.Port), ":"+defaultPort(p.Scheme))
	return &url.URL{Scheme: p.Scheme, Host: host, Path: p.Path + rest}
}

// Registry is a place that packages come from.
type Registry struct {
	Kind Kind
	Place
}

// Public are the registries that need no setting.
var Public = []Registry{
	{NPM, Place{"https", "registry.npmjs.org", "443", "/"}},
	{NPM, Place{"https", "registry.yarnpkg.com", "443", "/"}},
	{YarnReleases, Place{"https", "repo.yarnpkg.com", "443", "/"}},
	{PyPI, Place{"https", "pypi.org", "443", "/simple/"}},
	{PythonFiles, Place{"https", "files.pythonhosted.org", "443", "/packages/"}},
	{GoProxy, Place{"https", "proxy.golang.org", "443", "/"}},
	{GoSumDB, Place{"https", "sum.golang.org", "443", "/"}},
	{CargoIndex, Place{"https", "index.crates.io", "443", "/"}},
	{Crates, Place{"https", "static.crates.io", "443", "/crates/"}},
	{Maven, Place{"https", "repo.maven.apache.org", "443", "/maven2/"}},
	{Maven, Place{"https", "repo1.maven.org", "443", "/maven2/"}},
	{Maven, Place{"https", "plugins.gradle.org", "443", "/m2/"}},
	{Maven, Place{"https", "services.gradle.org", "443", "/distributions/"}},
	{Maven, Place{"https", "dl.google.com", "443", "/dl/android/maven2/"}},
	{Maven, Place{"https", "maven.google.com", "443", "/"}},
	{RubyGems, Place{"https", "rubygems.org", "443", "/"}},
	{RubyGems, Place{"https", "index.rubygems.org", "443", "/"}},
}
