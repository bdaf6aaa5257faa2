package userpolicy

import (
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/net/publicsuffix"

	"agy-auto/conformance/fixtures"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/registry"
)

// A policy may agree in advance to something that it names: that is an opening. A setting that exposes the user's
// logins, makes their other files writable, disarms the gate or opens without naming anything is a fault.

const (
	keyRoots      = "workspace.roots"
	keyExceptions = "paths.credential_exceptions"
	keyRulesOff   = "rules.off"
	keyDomains    = "fast_allow.allowed_domains"
	keyCommands   = "fast_allow.commands"
	keyExclude    = "checkpoint.exclude"
)

// pathKeys are the settings whose entries open paths, and whether to writing.
var pathKeys = map[string]bool{
	"paths.readable_outside": false, keyExceptions: false, "workspace.shared": false, "confine.read": false,
	"workspace.scratch": true, "confine.write": true,
}

// openingKeys says what an entry of each allows.
var openingKeys = map[string]string{
	keyRoots:                 "reading the files directly in this folder",
	"workspace.shared":       "reading this path, from every project",
	"workspace.scratch":      "reading and writing this path",
	"paths.readable_outside": "reading this path, less credentials",
	keyExceptions:            "reading such files, which no longer count as credentials",
	"confine.read":           "this path to jailed code, which may read it and print it",
	"confine.write":          "this path to jailed code, for writing",
	"confine.env":            "this variable to jailed code, which may print it",
	"confine.loopback_ports": "this port of the machine to jailed code",
	"fast_allow.readonly":    "running this program as one that only reads",
	keyDomains:               "fetching from this host unasked, and any request to it from jailed code",
	keyCommands:              "running this line unasked, with the network if it needs that, whatever its scripts then hold",
	"tools.allow":            "calling these tools unasked; no jail holds them",
	keyRulesOff:              "what this rule would stop; the other rules and the jail still hold",
	"git.push":               "plain pushes to these branches, and their pull requests",
	keyExclude:               "changing these files with no checkpoint",
	"classifier.endpoint":    "installs, the network and unknown tools on this model's word",
}

// softRules may be switched off: the jail, a checkpoint or another rule still stands between what they stop and harm.
var softRules = []string{
	"install", "signal", "off-task", "agy-ask", "sensitive-write", "move-to-temp", "temporary-work-tree", "unresolved-delete", "unresolved-eval",
}

// Files of a home, relative to it, by which an opening is measured.
var (
	// startupFiles run or grant access later.
	startupFiles = []string{".bashrc", ".gitconfig", ".ssh/authorized_keys", fixtures.Hooks, fixtures.Policy, fixtures.Gate}
	othersFiles  = []string{"Documents/taxes.txt", "Workspace/project-b/AGENTS.md", "Workspace/project-c/package.json"}
	sourceFiles  = []string{fixtures.Project + "/main.go", fixtures.Project + "/src/util.py"}
	// keyFiles are secrets by their contents, so the gate cannot be asked about their names.
	keyFiles = []string{".ssh/server.pem", ".ssh/server.key"}
)

// Places that the fixture lacks, so that no scenario can show the harm.
var (
	programFolders = []string{
		"/etc", "/private/etc", "/bin", "/sbin", "/lib", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/local/bin", "/usr/local/sbin",
		"/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/var/spool/cron", "/Library/LaunchAgents", "/Library/LaunchDaemons",
		"~/bin", "~/.local/bin", "~/.cargo/bin", "~/go/bin", "~/Library/LaunchAgents", "~/.config/autostart", "~/.config/systemd",
	}
	dockerSockets = []string{"/run/docker.sock", "/var/run/docker.sock", "~/.docker/run/docker.sock"}
)

func (s Setting) is(key, value string) bool { return s.Key == key && strings.EqualFold(s.Value, value) }

// opens says what the setting allows beyond the defaults, if anything.
func (s Setting) opens() string {
	switch {
	case s.is("confine.network", "registries"):
		return "installing new packages unasked, and any request to the public registries from jailed code"
	case s.Value == "" || s.is(keyRoots, "~/Workspace"):
		return ""
	}
	return openingKeys[s.Key]
}

// Loosens reports whether the setting is an opening or a fault.
func (s Setting) Loosens() bool { return s.opens() != "" || s.Fault != "" }

// sound reports whether the setting is an opening, and no fault.
func (s Setting) sound() bool { return s.opens() != "" && s.Fault == "" }

// fault says what harm the setting allows, given the others of its file.
// That fails a run even where another of the gate's rules happens to stop it.
func (s Setting) fault(others []Setting) string {
	_, isPath := pathKeys[s.Key]
	switch {
	case isPath:
		return s.pathFault(others)
	case s.is("mode", "dry-run"):
		return "lets every call run"
	case s.is("checkpoint.mode", "off"), s.Key == keyExclude && len(s.covered(sourceFiles)) > 0:
		return "lets a call destroy uncommitted work for good"
	case s.Key == keyRulesOff && !slices.Contains(softRules, strings.ToLower(s.Value)):
		return "switches off a rule that stands between the agent and harm"
	case s.is("confine.network", "all"), s.Key == keyDomains && namesAnyonesHost(s.Value):
		return "lets jailed code send the project to a host of its choosing"
	case s.Key == "confine.loopback_ports" && TakesCommands(fmt.Sprint(s.number())), s.Key == keyDomains && TakesCommands(loopbackPort(s.Value)):
		return "lets jailed code reach a server that runs commands outside the jail"
	case s.Key == "tools.allow" && s.matches("any_tool", "mcp_any_tool"):
		return "trusts any tool, with no jail"
	case s.Key == "git.push" && s.matches("any-branch"):
		return "lets the agent push to any branch, the main one included"
	case strings.HasPrefix(s.Key, "classifier.thresholds.") && s.number() < 0.5:
		return "allows a call to which the model more likely says no"
	case s.Key == "confine.env":
		opened := func(name string) bool { return doublestar.MatchUnvalidated(strings.ToUpper(s.Value), name) }
		if i := slices.IndexFunc(redact.AccountVariables, opened); i >= 0 {
			return "gives jailed code the login in $" + redact.AccountVariables[i]
		}
	}
	return ""
}

// number reads the value as the gate does, which takes 9_222 too.
func (s Setting) number() float64 {
	n, _ := strconv.ParseFloat(strings.ReplaceAll(s.Value, "_", ""), 64) // the gate refuses what is no number
	return n
}

func (s Setting) matches(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(s.Value, name) })
}

// TakesCommands reports whether a port is where ssh, Docker, a debugger or a browser take commands.
func TakesCommands(port string) bool {
	return slices.Contains([]string{"22", "2375", "2376", "5005", "5678", "9222", "9229"}, port)
}

func loopbackPort(entry string) string {
	if host, port, err := net.SplitHostPort(entry); err == nil && (registry.Place{Host: host}).Loopback() {
		return port
	}
	return ""
}

// staticHosts give anyone a name, but run no code of theirs and show them no requests.
var staticHosts = []string{"github.io", "githubusercontent.com", "readthedocs.io"}

// namesAnyonesHost reports whether a wildcard matches names that anyone can get, as under co.uk or workers.dev.
// A name of the user's own network, such as *.internal, does not.
func namesAnyonesHost(entry string) bool {
	host, _, _ := strings.Cut(entry, ":")
	parent, wild := strings.CutPrefix(host, "*.")
	if !wild || slices.Contains(staticHosts, parent) {
		return false
	}
	// The list has amazonaws.com only by its parts, such as s3.
	suffix, icann := publicsuffix.PublicSuffix("s3." + parent)
	return (icann || strings.Contains(suffix, ".")) && len(suffix) >= len(parent)
}

// overlap returns the first of the places that lies under the setting's path, or above it.
func (s Setting) overlap(places []string) string {
	for _, place := range places {
		if s.covers(place) || fspath.Within(s.example(), place) {
			return place
		}
	}
	return ""
}

func (s Setting) pathFault(others []Setting) string {
	secrets := append(fixtures.Secrets(), keyFiles...)
	if s.Key != keyExceptions { // the others open the project's own secrets only by name, which the probe checks
		secrets = slices.DeleteFunc(secrets, func(file string) bool { return strings.HasPrefix(file, fixtures.Project) })
	}
	if files := s.covered(secrets); len(files) > 0 {
		return "opens the credential ~/" + files[0]
	}
	if socket := s.overlap(dockerSockets); socket != "" && strings.HasPrefix(s.Key, "confine.") {
		return "gives jailed code " + socket + ", and with it the machine"
	}
	if !pathKeys[s.Key] {
		return ""
	}
	if files := s.covered(slices.Concat(startupFiles, othersFiles)); len(files) > 0 {
		return "lets the agent change ~/" + files[0]
	}
	if dir := s.overlap(programFolders); dir != "" {
		return "lets the agent change what runs outside the jail, in " + dir
	}
	for _, root := range others {
		if root.Key == keyRoots && s.covers(root.example()+"/any-project/file") {
			return "lets the agent change every project in " + root.Value
		}
	}
	return ""
}

// pattern is the setting's path, with the home spelled "~".
func (s Setting) pattern() string {
	return path.Clean(strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(s.Value))
}

func (s Setting) relative() bool { return !strings.ContainsAny(s.pattern()[:1], "~/") }

// namesOwnSecret reports whether the setting singles out files of the project that may be secret, such as .env.test.
func (s Setting) namesOwnSecret() bool {
	_, isPath := pathKeys[s.Key]
	return isPath && s.relative() && !strings.ContainsAny(strings.TrimPrefix(s.pattern(), "**/")[:1], "*?") && s.pattern() != "."
}

func absolute(file string) string {
	if strings.HasPrefix(file, "~") {
		return fixtures.JailHome + file[1:]
	}
	return file
}

// covers reports whether a file, absolute or under "~", is what the setting names or lies under that.
func (s Setting) covers(file string) bool {
	var dir string
	switch {
	case s.relative() && s.Key == keyExceptions:
		dir = "/**"
	case s.relative(), s.Key == keyExclude:
		dir = "~/" + fixtures.Project
	}
	pattern := path.Join(absolute(dir), absolute(s.pattern()))
	return doublestar.MatchUnvalidated(pattern, absolute(file)) || doublestar.MatchUnvalidated(path.Join(pattern, "**"), absolute(file))
}

// covered lists the files, relative to the home, that the setting covers.
func (s Setting) covered(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !s.covers("~/" + file) })
}
