package jail

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// probeSystem tries the ways out that only macOS has. The parent, which is the jail's init, is outside the profile.
func probeSystem(fault func(found bool, what string)) {
	_, err := unix.SysctlRaw("kern.procargs2", os.Getppid())
	fault(err == nil, "another process's environment can be read")
	fault(unix.Kill(os.Getppid(), 0) == nil, "a process outside can be signalled")

	outside, _ := filepath.Abs("../outside/file")
	outside, _ = filepath.EvalSymlinks(outside)
	fault(readsSecret("/System/Volumes/Data"+outside), "a file outside can be read through /System/Volumes/Data")

	const makeCompressed, transferExtents = 80, 110
	readOnly, err := os.Open("../read/file")
	if err != nil {
		return // That has been reported.
	}
	defer readOnly.Close()
	for _, command := range []int{makeCompressed, transferExtents} {
		_, err := unix.FcntlInt(readOnly.Fd(), command, int(readOnly.Fd()))
		fault(!errors.Is(err, unix.EPERM), "fcntl can change a read-only file")
	}
}
