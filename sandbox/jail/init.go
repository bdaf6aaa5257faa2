package jail

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/spec"
)

// backend is one back end's part of the init's work.
type backend interface {
	// Setup confines whatever the calling thread starts next. It may change
	// the request, and returns the listeners that stand for its Ports.
	Setup(req *spec.Request) (listeners []int, err error)
	// Cleanup ends all that is left of the command, whose process group is given.
	Cleanup(group int)
}

// runInit is the init's main function.
func runInit(controlFD string) int {
	runtime.LockOSThread() // So that launch gets another.
	fd, err := strconv.Atoi(controlFD)
	if err != nil {
		return 1
	}
	control := adopt(fd)
	req, err := spec.ReadRequest(control)
	if err != nil {
		return 1
	}
	b := backendOf(req.Backend)
	var pid int
	var status syscall.WaitStatus
	var launching sync.WaitGroup
	launching.Go(func() {
		// The command inherits its limits from this thread, which ends with the goroutine.
		runtime.LockOSThread()
		if pid, err = launch(b, req, control); err != nil {
			return
		}
		go relaySignals(control, pid)
		if req.Trace != nil {
			status = req.Trace(pid)
		}
	})
	if launching.Wait(); err != nil {
		b.Cleanup(pid)
		fmt.Fprintf(control, "%c%v", failed, err)
		return 0
	}
	if req.Trace == nil {
		status = procfs.Reap(pid, nil)
	}
	b.Cleanup(pid)
	if _, err := control.Write(binary.BigEndian.AppendUint32(nil, uint32(status))); err != nil {
		return 1
	}
	return 0
}

func launch(b backend, req *spec.Request, control *os.File) (pid int, err error) {
	files := make([]uintptr, control.Fd())
	for i := range files {
		files[i] = uintptr(i)
	}
	if err := sealDescriptors(len(files)); err != nil {
		return 0, err
	}
	listeners, err := b.Setup(req)
	if err != nil {
		return 0, err
	}
	if err := os.Chdir(req.Dir); err != nil {
		return 0, fmt.Errorf("the working directory is not in the jail: %w", err)
	}
	attr := &syscall.ProcAttr{Env: req.Env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: true, Ptrace: req.Trace != nil}}
	if pid, err = syscall.ForkExec(req.Path, req.Args, attr); err != nil {
		return 0, fmt.Errorf("start %s: %w", req.Path, err)
	}
	// Readers and writers of the command's streams must see it close them.
	for _, fd := range files {
		syscall.Close(int(fd))
	}
	return pid, SendFiles(control, started, listeners...)
}

func relaySignals(control *os.File, pid int) {
	sig := make([]byte, 1)
	for {
		if _, err := control.Read(sig); err != nil || syscall.Signal(sig[0]) == syscall.SIGKILL {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may be gone already.
			return
		}
		_ = syscall.Kill(-pid, syscall.Signal(sig[0]))
	}
}
