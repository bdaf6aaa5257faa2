package sandbox

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/auditlog"
	"agy-auto/internal/procfs"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// The kinds of what a command has asked for, and the jail lacks.
const (
	UnreachedHost WithheldKind = "The jail has no direct network, and the command tried to reach %s. " +
		"If it needs that, start it with " + grant.AskNetwork + ", which asks for approval."
	ClosedPort WithheldKind = "A connection to localhost was refused. The user's machine serves %s, " +
		"but the jail has a loopback of its own: start your own server, or ask the user to open the port."
	UnsetVariable WithheldKind = "The command names %s, which is unset in the jail since it holds a secret. " +
		"Work without it, or ask the user."
	HiddenPath WithheldKind = "A script names %s, which the jail does not show. To ask for it, name it in the command line."
)

// servicePorts are those that the clients of common databases and queues use without being told.
var servicePorts = []int{1433, 3306, 5432, 5672, 6379, 9092, 9200, 11211, 27017}

// unreached lists the connections that failed for lack of the machine's network.
func (s *Session) unreached(connections []jail.Connection) (list []Withheld) {
	for _, c := range connections {
		switch {
		case c.Loopback:
			for _, port := range s.machinePorts(c.Port) {
				number := strconv.Itoa(port)
				list = append(list, Withheld{ClosedPort, "port " + number, opening(auditlog.PortsKey, number)})
			}
		case c.Host == "":
			list = append(list, Withheld{Kind: UnreachedHost, Subject: "a host or a name server"})
		default:
			list = append(list, Withheld{Kind: UnreachedHost, Subject: net.JoinHostPort(c.Host, strconv.Itoa(c.Port))})
		}
	}
	return list
}

// machinePorts returns the machine's servers that a refused connection was meant for. If its port is not
// known, they are those that the command, its scripts, its environment or a .env names, and the usual services.
func (s *Session) machinePorts(refused int) []int {
	base := s.plan.Base
	texts := slices.Concat([]string{s.command}, s.plan.Grant.Names)
	for _, variable := range s.Env() {
		// A local proxy is in every command's environment, whichever server that command was after.
		if name, _, _ := strings.Cut(variable, "="); !strings.HasSuffix(strings.ToLower(name), "_proxy") {
			texts = append(texts, variable)
		}
	}
	for _, mask := range base.Masks {
		texts = append(texts, mask.Text)
	}
	named := strings.Join(texts, "\n")
	return slices.DeleteFunc(procfs.OthersPorts(os.Getpid()), func(port int) bool {
		likely := slices.Contains(servicePorts, port) || port >= 1024 && hasWord(named, strconv.Itoa(port))
		meant := port == refused || refused == 0 && likely
		return !meant || slices.Contains(base.Ports, port) || slices.Contains(base.ShutPorts, port)
	})
}

// named lists the secret variables and the hidden files that the command's code names.
func (s *Session) named() (list []Withheld) {
	g := s.plan.Grant
	for _, name := range s.unset {
		if !slices.Contains(g.Masked, name) && (slices.Contains(g.Names, "$"+name) || !g.Quiet && readsVariable(s.command, name)) {
			w := Withheld{Kind: UnsetVariable, Subject: "$" + name}
			if !slices.Contains(redact.AccountVariables, name) {
				w.Opens = opening("confine.env", name)
			}
			list = append(list, w)
		}
	}
	for _, name := range g.Names {
		// A mask that can be opened tells of that itself.
		if mask, masked := s.plan.Base.Masks[name]; strings.HasPrefix(name, "/") && (!masked || mask.Sealed) {
			list = append(list, s.withheldFile(HiddenPath, name))
		}
	}
	return list
}

// readsVariable spots the ways in which inline code reads one. A mere mention, as in a commit message, is none.
func readsVariable(command, name string) bool {
	return slices.ContainsFunc([]string{"env.", `["`, "['", `("`, "('", "ENV{", "printenv "}, func(before string) bool {
		return hasWord(command, before+name)
	})
}

// hasWord reports whether s holds word, and not as a part of a longer name or number.
func hasWord(s, word string) bool {
	inName := func(c byte) bool { return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
	for at := 0; ; at++ {
		i := strings.Index(s[at:], word)
		if i < 0 {
			return false
		}
		at += i
		end := at + len(word)
		if (at == 0 || !inName(word[0]) || !inName(s[at-1])) && (end == len(s) || !inName(s[end])) {
			return true
		}
	}
}
