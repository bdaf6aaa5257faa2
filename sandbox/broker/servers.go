package broker

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
)

// lsof and fuser find a port's process by looking into it, which no command can do to another.
// So their shims answer that one question from a list that is made outside the jail.

// envServers holds PORT:PID for each server that the jail had when the command started.
const envServers = "AGY_AUTO_SERVERS"

// listServers is for the holder, below which all of the jail's processes are.
func listServers() string {
	var pairs []string
	for _, s := range procfs.Servers(os.Getpid()) {
		pairs = append(pairs, fmt.Sprintf("%d:%d", s.Port, procfs.InnerPID(s.PID)))
	}
	return strings.Join(slices.Compact(pairs), " ")
}

// portQuery is a call that asks only for the processes on some TCP ports.
type portQuery struct {
	ports []string
	// signal is 0 unless they are to be signalled.
	signal syscall.Signal
}

// parseLsof understands the calls that print nothing but ids, such as `lsof -ti:3000` and `lsof -t -i tcp:3000 -sTCP:LISTEN`.
func parseLsof(args []string) (q portQuery, ok bool) {
	terse := false
	for _, arg := range args {
		if option, isOption := strings.CutPrefix(arg, "-"); isOption {
			arg = strings.TrimLeft(option, "tnPw")
			terse = terse || strings.Contains(option[:len(option)-len(arg)], "t")
			if !strings.HasPrefix(arg, "i") && !strings.HasPrefix(arg, "s") && arg != "" {
				return q, false
			}
			arg = arg[min(1, len(arg)):]
		}
		switch protocol, ports, _ := strings.Cut(strings.ToLower(arg), ":"); {
		case arg == "" || protocol == "tcp" && ports == "listen":
		case ports != "" && (protocol == "" || protocol == "tcp") && strings.Trim(ports, "0123456789,") == "":
			q.ports = append(q.ports, strings.Split(ports, ",")...)
		default:
			return q, false
		}
	}
	return q, terse
}

// parseFuser understands `fuser [-k] [-SIGNAL] 3000/tcp` and `fuser -n tcp 3000`.
func parseFuser(args []string) (q portQuery, ok bool) {
	kills, signal, tcp := false, syscall.SIGKILL, false
	for _, arg := range args {
		number, _ := strconv.Atoi(arg) // Anything else is 0.
		port, isPort := strings.CutSuffix(arg, "/tcp")
		switch named := unix.SignalNum("SIG" + strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "SIG")); {
		case arg == "-k" || arg == "--kill" || arg == "-kn":
			kills = true
		case arg == "-n":
		case arg == "tcp":
			tcp = true
		case isPort || tcp && number > 0:
			q.ports = append(q.ports, port)
		case number < 0:
			signal = syscall.Signal(-number)
		case named != 0 && arg[0] == '-':
			signal = named
		default:
			return q, false
		}
	}
	if kills {
		q.signal = signal
	}
	return q, true
}

// answerPortQuery reports whether it has done the call's work. If not, the real program is to run.
func answerPortQuery(argv []string, servers string) (answered bool) {
	parse, format := parseLsof, "%d\n"
	if argv[0] == "fuser" {
		parse, format = parseFuser, " %d"
	}
	q, ok := parse(argv[1:])
	if !ok {
		return false
	}
	var found []int
	for pair := range strings.FieldsSeq(servers) {
		port, id, _ := strings.Cut(pair, ":")
		pid, _ := strconv.Atoi(id) // Anything else is 0.
		// The signal 0 tells whether the server has ended since the list was made.
		if pid > 0 && slices.Contains(q.ports, port) && !slices.Contains(found, pid) && syscall.Kill(pid, q.signal) == nil {
			found = append(found, pid)
			fmt.Printf(format, pid)
		}
	}
	return len(found) > 0
}
