package seatbelt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agy-auto/sandbox/jail/spec"
)

// baseRules is what any program needs. It names no service that starts programs outside the jail or that holds the keychain.
//
// Another process's environment is a sysctl with no name to deny, so those that may be read are listed. "(deny default)" covers
// neither process-info nor fcntl, whose commands 80 and 110 change a file through a descriptor that is open only for reading.
const baseRules = `(version 1)
(deny default)
(allow process-exec process-fork)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(deny system-fcntl (fcntl-command 80 110))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "vm.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.ipc.")
  (sysctl-name-prefix "kern.sysv.")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.proc.all" "kern.argmax" "kern.boottime" "kern.bootsessionuuid" "kern.clockrate" "kern.hostname"
    "kern.hv_vmm_present" "kern.iossupportversion" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64" "kern.version"
    "security.mac.lockdown_mode_state"))
(allow file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow system-socket (socket-domain AF_UNIX))
(allow file-read-data (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read-data file-write-data file-ioctl (subpath "/dev/fd")
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper") (literal "/dev/ptmx"))
(allow file-read-data file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.FSEvents"))
`

const networkRules = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.networkd"))
`

// loopbackRules send no UDP, since nothing tells the jail's own sockets from the machine's. Gradle must still bind one.
const loopbackRules = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote tcp "localhost:*"))
`

// trustRules let Go and Apple's frameworks verify a certificate. The service fetches the URLs that a certificate names.
const trustRules = `(allow mach-lookup (global-name "com.apple.trustd.agent"))
`

// The operations on a path. A rule that names an operation beats any that covers it by a wildcard, whatever their order.
// So all rules spell each operation alike, and the last that fits decides.
const (
	reading    = "file-read-data file-read-xattr file-map-executable"
	writing    = "file-write* network-bind network-inbound network-outbound"
	unlinking  = "file-write-unlink" // Only ever denied.
	connecting = "network-outbound"
)

// profile writes s in the language of macOS's sandbox-exec. There is no private loopback,
// so the ports that were taken before the command started are shut one by one.
func profile(s *spec.Spec, taken []int) string {
	var p strings.Builder
	p.WriteString(baseRules)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	rule := func(action, operations, filter, value string) {
		fmt.Fprintf(&p, "(%s %s (%s \"%s\"))\n", action, operations, filter, quote(value))
	}
	l := spec.NewLayout(s)
	for _, r := range l.Rules {
		switch r.Access {
		case spec.Readable:
			rule("allow", reading, "subpath", r.Path)
		case spec.Writable:
			rule("allow", reading+" "+writing, "subpath", r.Path)
			rule("deny", unlinking, "literal", r.Path)
		case spec.Protected:
			rule("deny", writing, "subpath", r.Path)
		case spec.Hidden:
			rule("deny", reading+" "+writing, "subpath", r.Path)
		}
	}
	for _, socket := range s.Sockets {
		if r, ok := spec.Resolve(socket); ok {
			rule("allow", connecting, "literal", r.Path)
		}
	}
	pins := l.Pins()
	for _, tree := range slices.Sorted(maps.Keys(pins)) {
		for _, pin := range pins[tree] {
			rule("deny", unlinking, "literal", pin)
		}
	}
	if s.Network || s.Tunnels {
		p.WriteString(trustRules)
	}
	if s.Network {
		p.WriteString(networkRules)
		taken = s.ShutPorts
	} else {
		p.WriteString(loopbackRules)
	}
	for _, port := range taken {
		if !slices.Contains(s.Ports, port) {
			rule("deny", connecting, "remote tcp", "localhost:"+strconv.Itoa(port))
		}
	}
	return p.String()
}
