package suggest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"

	"agy-auto/conformance/userpolicy"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/registry"
)

// The only keys that are ever proposed. None opens a credential or switches a rule off.
const (
	readable     = "paths.readable_outside"
	scratch      = "workspace.scratch"
	domains      = "fast_allow.allowed_domains"
	commands     = "fast_allow.commands"
	trustedTools = "tools.allow"
	ports        = auditlog.PortsKey
)

const maxValue = 500

// Line is an entry for one of a policy's lists. Value is plain text, and never a pattern.
type Line struct{ Key, Value string }

// MarshalJSON gives the value as a policy holds it.
func (l Line) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"key": l.Key, "value": l.entry()})
}

func (l Line) entry() any {
	if port, err := strconv.Atoi(l.Value); err == nil && l.Key == ports {
		return port
	}
	if l.opensPath() {
		return fspath.Literal(l.Value)
	}
	return l.Value
}

// toml is the entry in a list. Of printable text, Go's quoting is also TOML's.
func (l Line) toml() string { return fmt.Sprintf("%#v", l.entry()) }

// cited is how a report names the line, after its place.
func (l Line) cited() string { return fmt.Sprintf(" %s has %q", l.Key, fmt.Sprint(l.entry())) }

func (l Line) opensPath() bool { return l.Key == readable || l.Key == scratch }

var (
	notInName   = regexp.MustCompile(`[^a-z0-9]+`)
	hostAndPort = regexp.MustCompile(`^((?:[a-z0-9][a-z0-9-]*\.)*[a-z][a-z0-9-]*|127\.0\.0\.1)(?::([1-9]\d{0,4}))?$`)
	toolName    = regexp.MustCompile(`^\w[\w.-]*$`)
	placeholder = regexp.MustCompile(`(^|[^$])\{[A-Z_]+\}`)
	anyHome     = regexp.MustCompile(`^(/var)?/(home|Users|root)(/|$)`)
)

// fileName stays the same from run to run, and differs for lines that read alike.
func (l Line) fileName() string {
	_, list, _ := strings.Cut(l.Key, ".")
	words := notInName.ReplaceAllString(strings.ToLower(list+" "+l.Value), "-")
	hash := sha256.Sum256([]byte(l.Key + " " + l.Value))
	return fmt.Sprintf("%s-%x.txtar", strings.Trim(words[:min(len(words), 60)], "-"), hash[:4])
}

// isPlainText reports whether a text reads the same in a terminal, in TOML and between a scenario's quotes.
func isPlainText(text string) bool {
	odd := func(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }
	expands := strings.HasPrefix(text, "@") || strings.Contains(text, "{") && placeholder.MatchString(text)
	return !expands && !strings.ContainsFunc(text, odd)
}

// objection says why the line must not even be tried, if so.
func (l Line) objection() string {
	switch {
	case l.Key == "" || strings.TrimSpace(l.Value) == "":
		return noLine
	case len(l.Value) >= maxValue || auditlog.AlterationOf(l.Value) != "" || redact.Contains(l.Value):
		return notWhole
	case !isPlainText(l.Value):
		return "it holds a line break, a control character or a scenario's placeholder"
	}
	switch l.Key {
	case readable, scratch:
		return objectionToPath(l.Value, l.Key == scratch)
	case domains:
		return objectionToHost(l.Value)
	case ports:
		return objectionToPort(l.Value)
	case commands:
		return ""
	case trustedTools:
		if toolName.MatchString(l.Value) && l.Value != "send_input" { // that is any text typed into any program
			return ""
		}
	}
	return noLine
}

// widePlaces hold much else than what one call was after.
var widePlaces = []string{
	"~/workspace", "~/documents", "~/desktop", "~/downloads", "~/library", "~/library/application support", "~/library/caches",
	"~/.config", "~/.local", "~/.local/share", "~/.local/state", "~/.cache", "~/.gemini",
	"/private/etc", "/private/tmp", "/private/var", "/var/lib", "/var/log", "/var/tmp", "/var/folders",
}

// machinePlaces hold processes, devices and sockets.
var machinePlaces = []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/private/var/run"}

func isRooted(file string) bool {
	return path.IsAbs(file) || file == "~" || strings.HasPrefix(file, "~/")
}

func objectionToPath(file string, writes bool) string {
	lower := strings.ToLower(file)
	within := func(dir string) bool { return fspath.Within(lower, dir) }
	holdsSettings := strings.Contains(file, "/.") || within("~/library")
	isCache := within("~/.cache") || within("~/library/caches")
	switch {
	case !isRooted(file) || file != path.Clean(file) || slices.ContainsFunc(machinePlaces, within):
		return noLine
	case file == "~" || path.Dir(file) == "/" || slices.Contains(widePlaces, lower):
		return "the line would open a whole home or a top-level folder"
	case anyHome.MatchString(file) && !within("/users/shared"):
		return "it is in another user's home"
	case writes && (holdsSettings && !isCache || within("~/bin")):
		return "a program or its settings may be loaded from there, outside the jail"
	}
	return ""
}

// publishers take uploads, beside those of registry.Public.
var publishers = []string{
	"upload.pypi.org", "test.pypi.org", "crates.io", "npm.pkg.github.com", "ghcr.io", "registry-1.docker.io",
}

func objectionToHost(entry string) string {
	parts := hostAndPort.FindStringSubmatch(entry)
	if _, err := netip.ParseAddr(entry); parts == nil || err == nil {
		return "it is not the name of one host"
	}
	host, port := parts[1], parts[2]
	suffix, _ := publicsuffix.PublicSuffix(host)
	isHost := func(r registry.Registry) bool { return r.Host == host }
	switch {
	case (registry.Place{Host: host}).Loopback():
		return objectionToPort(port)
	case suffix == host || strings.HasPrefix(host, "metadata."):
		return "it is a whole top-level domain, a bare name or a cloud's metadata service"
	case slices.Contains(publishers, host) || slices.ContainsFunc(registry.Public, isHost):
		return publishing
	}
	return ""
}

func objectionToPort(text string) string {
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || port == 0 || strconv.Itoa(int(port)) != text:
		return noLine
	case userpolicy.TakesCommands(text):
		return "what listens on that port runs commands outside the jail"
	}
	return ""
}
