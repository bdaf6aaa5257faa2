// Package privilege gives up what a jailed command must not inherit.
package privilege

import (
	"os"

	"golang.org/x/sys/unix"
)

// fileCapabilities are what lets root work on files that other users own.
const fileCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER

func capabilities() (*unix.CapUserHeader, *[2]unix.CapUserData, error) {
	header, sets := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &[2]unix.CapUserData{}
	return header, sets, os.NewSyscallError("capget", unix.Capget(header, &sets[0]))
}

// Drop leaves the calling thread no way to gain a privilege, and no
// capability but root's over files. It also shuts the init's memory and
// descriptors to the command.
func Drop() error {
	header, sets, err := capabilities()
	if err != nil {
		return err
	}
	var kept uint32
	if os.Getuid() == 0 {
		kept = sets[0].Permitted & fileCapabilities
	}
	*sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if err := unix.Capset(header, &sets[0]); err != nil {
		return os.NewSyscallError("capset", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}
