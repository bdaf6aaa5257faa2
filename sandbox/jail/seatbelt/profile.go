package seatbelt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agy-auto/sandbox/jail/spec"
)

// baseRules is what any program needs. It names no service that starts
// programs outside the jail or that holds the keychain.
const baseRules = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow file-read* (literal "/") (subpath "/dev/fd") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (subpath "/dev/fd") (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper") (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership") (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center") (global-name "com.apple.FSEvents"))
`

const networkRules = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.networkd"))
`

const loopbackRules = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

// profile writes s in the language of macOS's sandbox-exec, where the
// last rule that fits decides. There is no private loopback, so the ports that
// were taken before the command started are shut one by one.
func profile(s *spec.Spec, taken []int) string {
	var p strings.Builder
	p.WriteString(baseRules)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	line := func(format, path string) { fmt.Fprintf(&p, format+"\n", `"`+quote(path)+`"`) }
	l := spec.NewLayout(s)
	for _, r := range l.Rules {
		switch r.Access {
		case spec.Readable:
			line("(allow file-read* file-map-executable (subpath %s))", r.Path)
		case spec.Writable:
			line("(allow file-read* file-write* file-map-executable network-bind network-inbound network-outbound (subpath %s))", r.Path)
			line("(deny file-write-unlink (literal %s))", r.Path)
		case spec.Protected:
			line("(deny file-write* network-outbound (subpath %s))", r.Path)
		case spec.Hidden:
			line("(deny file-read-data file-read-xattr file-write* network-outbound (subpath %s))", r.Path)
		}
	}
	for _, socket := range s.Sockets {
		if r, ok := spec.Resolve(socket); ok {
			line("(allow network-outbound (literal %s))", r.Path)
		}
	}
	pins := l.Pins()
	for _, tree := range slices.Sorted(maps.Keys(pins)) {
		for _, pin := range pins[tree] {
			line("(deny file-write-unlink (literal %s))", pin)
		}
	}
	if s.Network {
		p.WriteString(networkRules)
		taken = s.ShutPorts
	} else {
		p.WriteString(loopbackRules)
	}
	for _, port := range taken {
		if !slices.Contains(s.Ports, port) {
			line("(deny network-outbound (remote ip %s))", "localhost:"+strconv.Itoa(port))
		}
	}
	return p.String()
}

// listeningPorts reads the output of BSD's `netstat -an -p tcp`, whose fourth
// column ends in a dot and the local port.
func listeningPorts(netstat string) (ports []int) {
	for line := range strings.Lines(netstat) {
		if f := strings.Fields(line); len(f) >= 6 && f[5] == "LISTEN" {
			if port, err := strconv.Atoi(f[3][strings.LastIndexByte(f[3], '.')+1:]); err == nil {
				ports = append(ports, port)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// portsOf reads the output of `lsof -Fpn`, where a process's line comes before the addresses of its sockets.
func portsOf(lsof string, wanted func(pid int) bool) (ports []int) {
	keep := false
	for field := range strings.FieldsSeq(lsof) {
		if pid, err := strconv.Atoi(field[1:]); field[0] == 'p' {
			keep = err == nil && wanted(pid)
		} else if port, err := strconv.Atoi(field[strings.LastIndexByte(field, ':')+1:]); keep && field[0] == 'n' && err == nil {
			ports = append(ports, port)
		}
	}
	return ports
}
