package seatbelt

import (
	"errors"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/spec"
)

// systemPorts are those of macOS's own servers, and the web's. lsof does not show what another user listens on.
var systemPorts = []int{22, 53, 80, 88, 443, 445, 548, 631, 3031, 3283, 5900}

func netstat() string { return outputOf("/usr/sbin/netstat", "-an", "-p", "tcp") }
func lsof() string    { return outputOf("/usr/sbin/lsof", "-nP", "-iTCP", "-sTCP:LISTEN", "-Fpn") }

// outputOf ignores the exit code: pgrep and lsof fail when they find nothing.
func outputOf(program string, args ...string) string {
	out, _ := exec.Command(program, args...).Output()
	return string(out)
}

// takenPorts lists those of the machine's TCP servers. Newer releases of macOS may show netstat no socket but its own,
// so a list is believed only if it has a server that is started for the purpose.
func takenPorts(netstat, lsof func() string) ([]int, error) {
	witness, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer witness.Close()
	port := witness.Addr().(*net.TCPAddr).Port
	ports := listeningPorts(netstat())
	if !slices.Contains(ports, port) {
		ports = append(portsOf(lsof(), func(int) bool { return true }), systemPorts...)
	}
	if !slices.Contains(ports, port) {
		return nil, errors.New("neither netstat nor lsof lists the machine's servers, so they cannot be shut")
	}
	slices.Sort(ports)
	return slices.DeleteFunc(slices.Compact(ports), func(other int) bool { return other == port }), nil
}

// sharedPorts are those that the lasting jail's other commands listen on, but for those with wider rights.
// A command's processes are those in its init's session. Ports that cannot be told stay shut.
func sharedPorts(zygote int) (ports []int) {
	inits := strings.Fields(outputOf("/usr/bin/pgrep", "-P", strconv.Itoa(zygote), "-f", string(spec.SharedLoopback)+"$"))
	if len(inits) == 0 { // pgrep leaves out its own ancestors. lsof is slow.
		return nil
	}
	return portsOf(lsof(), func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err == nil && slices.Contains(inits, strconv.Itoa(session))
	})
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
