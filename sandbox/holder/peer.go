package holder

import (
	"errors"
	"os"
	"slices"

	"agy-auto/sandbox/jail/ipc"
)

// goBetweens start a command on another program's behalf, and end with it.
var goBetweens = [...]string{"sh", "bash", "dash", "zsh", "fish", "ksh", "env", "timeout", "time", "nice", "nohup", "setsid", "script"}

// agentOf returns the program that the process at the other end works for: its nearest ancestor that is
// no go-between. That is agy, whatever its file is called.
//
// It refuses another user, and whatever was started from the holder. No jail shows the socket, so that is a second lock.
func (h *holder) agentOf(conn *ipc.Conn) (agent int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var pid, uid int
	if closed := raw.Control(func(fd uintptr) { pid, uid, err = peerOf(int(fd)) }); closed != nil || err != nil {
		return 0, errors.Join(closed, err)
	}
	if uid != os.Geteuid() {
		return 0, errors.New("the caller is another user")
	}
	for _, pid = describeProcess(pid); pid > 0; {
		if pid == os.Getpid() {
			return 0, errors.New("the caller is in the jail")
		}
		name, parent := describeProcess(pid)
		if agent == 0 && (parent == 0 || !slices.Contains(goBetweens[:], name)) {
			if agent = pid; h.knows(agent) {
				break // Its ancestors have been looked at.
			}
		}
		pid = parent
	}
	return agent, nil
}
