package namespaces

import (
	"os"
	"slices"
	"strings"

	"agy-auto/sandbox/jail/spec"
)

// counters are those of the jail's network that tell of failed connections. Unlike a supervisor, they cost a connection nothing.
type counters struct{ noRoute, noUDPPort, noTCPPort string }

func readCounters() counters {
	table, _ := os.ReadFile("/proc/thread-self/net/snmp") // Then they never change.
	return parseCounters(string(table))
}

// parseCounters reads pairs of lines: one of names, and one of values.
func parseCounters(table string) counters {
	lines := strings.Split(table, "\n")
	value := func(protocol, name string) string {
		row := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, protocol) })
		if row < 0 || row+1 == len(lines) {
			return ""
		}
		values := strings.Fields(lines[row+1])
		if column := slices.Index(strings.Fields(lines[row]), name); column >= 0 && column < len(values) {
			return values[column]
		}
		return ""
	}
	return counters{value("Ip:", "OutNoRoutes"), value("Udp:", "NoPorts"), value("Tcp:", "AttemptFails")}
}

// watchCounters returns a function that reports what has failed since.
func watchCounters(report func(spec.Connection)) (flush func()) {
	before := readCounters()
	return func() {
		now := readCounters()
		if now.noRoute != before.noRoute || now.noUDPPort != before.noUDPPort && resolvesOnLoopback() {
			report(spec.Connection{})
		}
		if now.noTCPPort != before.noTCPPort {
			report(spec.Connection{Loopback: true})
		}
		before = now
	}
}

// resolvesOnLoopback reports whether names are looked up at a port of localhost, as with systemd-resolved or with no setting.
func resolvesOnLoopback() bool {
	settings, _ := os.ReadFile("/etc/resolv.conf")
	words := strings.Fields(string(settings))
	i := slices.Index(words, "nameserver")
	return i < 0 || i+1 < len(words) && strings.HasPrefix(words[i+1], "127.")
}
