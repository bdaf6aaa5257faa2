package plan

import (
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/registry"
)

// registries are the hosts that [confine] network = "registries" opens.
var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io", "pypi.org", "files.pythonhosted.org",
	"proxy.golang.org", "sum.golang.org", "index.crates.io", "static.crates.io", "rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org",
	"api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev", "conda.anaconda.org",
}

// Downloads reports whether the jail may download from package registries, through the proxy.
func (p *Plan) Downloads() bool { return !p.Base.Network && p.Policy.Network != "none" }

// Tunnels reports whether the proxy passes anything at all to some hosts.
func (p *Plan) Tunnels() bool {
	return !p.Base.Network && (p.Policy.AllowsHost != nil || p.Policy.Network == "registries")
}

// AllowsHost reports whether a host is one of those.
func (p *Plan) AllowsHost(host, port string) bool {
	if p.ShutsPort(port) {
		return false
	}
	if p.Policy.Network == "registries" && slices.Contains(registries, host) {
		return true
	}
	return p.Policy.AllowsHost != nil && p.Policy.AllowsHost(host, port)
}

// ShutsPort reports whether a port is that of a server which no command may reach.
func (p *Plan) ShutsPort(port string) bool {
	number, ok := portOf(port)
	return ok && slices.Contains(p.Base.ShutPorts, number)
}

// Divert has the proxy answer at ports of the loopback, but for those that the policy opens whole.
func (p *Plan) Divert(ports []int, proxy int) {
	p.Base.Diverted = map[int]int{}
	for _, port := range ports {
		if !slices.Contains(p.Base.Ports, port) {
			p.Base.Diverted[port] = proxy
		}
	}
}

// ShowSettings gives the jail the files of the user's package tools, without their secrets.
// It returns those that it cannot show in their own places, to whose copies the tools must be pointed.
func (p *Plan) ShowSettings(files []registry.File, snapshot registry.Snapshot) (copies []registry.File) {
	p.Base.Supplied = map[string]string{}
	for _, f := range files {
		target, _ := fspath.Resolve("/", f.Path, true) // If it leads nowhere, nothing opens it.
		isSystems := f.Harmless && fspath.WithinAny(f.Path, jail.System().Read)
		switch {
		case isSystems || slices.Contains(p.readGrants, target) || slices.Contains(p.closes(p.Policy.Credentials), target):
		case !p.Base.Backend.Gaps().Has(jail.NoMounts):
			p.Base.Supplied[f.Path] = f.Text
		case f.Harmless:
			p.Base.Hidden = slices.DeleteFunc(p.Base.Hidden, func(h string) bool { return h == target || h == f.Path })
			p.Base.Read = append(p.Base.Read, f.Path)
		default:
			copies = append(copies, f)
		}
	}
	if len(copies) > 0 || slices.ContainsFunc(files, func(f registry.File) bool { return f.Tool.HasOwnHome() }) {
		p.Base.Read = append(p.Base.Read, snapshot.Copies())
	}
	return copies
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
