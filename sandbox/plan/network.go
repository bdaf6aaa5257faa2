package plan

import (
	"slices"
	"strconv"
	"strings"
)

// registries are the hosts that [confine] network = "registries" opens.
var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io", "pypi.org", "files.pythonhosted.org",
	"proxy.golang.org", "sum.golang.org", "index.crates.io", "static.crates.io", "rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org",
	"api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev", "conda.anaconda.org",
}

// Proxied reports whether the jail gets a proxy to some hosts.
func (p *Plan) Proxied() bool {
	return !p.Base.Network && (p.Policy.AllowsHost != nil || p.Policy.Network == "registries")
}

// AllowsHost reports whether that proxy passes a request on.
func (p *Plan) AllowsHost(host, port string) bool {
	if number, ok := portOf(port); ok && slices.Contains(p.Base.ShutPorts, number) {
		return false
	}
	if p.Policy.Network == "registries" && slices.Contains(registries, host) {
		return true
	}
	return p.Policy.AllowsHost != nil && p.Policy.AllowsHost(host, port)
}

// BlockServer keeps the server at an address out of reach, even with the network.
func (p *Plan) BlockServer(address string) {
	if port, ok := portOf(address); ok {
		p.Base.ShutPorts = []int{port}
	}
}

// portOf returns the number that an address ends in.
func portOf(address string) (int, bool) {
	port, err := strconv.Atoi(strings.TrimSuffix(address[strings.LastIndexByte(address, ':')+1:], "/"))
	return port, err == nil
}
