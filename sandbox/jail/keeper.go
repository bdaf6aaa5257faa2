package jail

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// walls is one back end's part of the keeper's work.
type walls interface {
	// raise confines whatever the calling thread starts next. It may change
	// the request, and returns the listeners that stand for its Ports.
	raise(req *request) (listeners []int, err error)
	// clear ends all that is left of the command, whose process group is given.
	clear(group int)
}

// keep is the keeper's main function.
func keep(controlFD string) int {
	runtime.LockOSThread() // So that launch gets another.
	fd, err := strconv.Atoi(controlFD)
	if err != nil {
		return 1
	}
	control := adopt(fd)
	req, err := readRequest(control)
	if err != nil {
		return 1
	}
	w := wallsOf(req.Backend)
	var pid int
	var status syscall.WaitStatus
	var launching sync.WaitGroup
	launching.Go(func() {
		// The command inherits its limits from this thread, which ends with the goroutine.
		runtime.LockOSThread()
		if pid, err = launch(w, req, control); err != nil {
			return
		}
		go relaySignals(control, pid)
		if req.trace != nil {
			status = req.trace(pid)
		}
	})
	if launching.Wait(); err != nil {
		w.clear(pid)
		fmt.Fprintf(control, "%c%v", failed, err)
		return 0
	}
	if req.trace == nil {
		status = reap(pid, nil)
	}
	w.clear(pid)
	if _, err := control.Write(binary.BigEndian.AppendUint32(nil, uint32(status))); err != nil {
		return 1
	}
	return 0
}

func launch(w walls, req *request, control *os.File) (pid int, err error) {
	files := make([]uintptr, control.Fd())
	for i := range files {
		files[i] = uintptr(i)
	}
	if err := sealDescriptors(len(files)); err != nil {
		return 0, err
	}
	listeners, err := w.raise(req)
	if err != nil {
		return 0, err
	}
	if err := os.Chdir(req.dir); err != nil {
		return 0, fmt.Errorf("the working directory is not in the jail: %w", err)
	}
	attr := &syscall.ProcAttr{Env: req.env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: true, Ptrace: req.trace != nil}}
	if pid, err = syscall.ForkExec(req.path, req.args, attr); err != nil {
		return 0, fmt.Errorf("start %s: %w", req.path, err)
	}
	// Readers and writers of the command's streams must see it close them.
	for _, fd := range files {
		syscall.Close(int(fd))
	}
	return pid, SendFiles(control, started, listeners...)
}

// setTemp points TMPDIR at dir, unless the command has its own.
func (r *request) setTemp(dir string) {
	if !slices.ContainsFunc(r.env, func(v string) bool { return strings.HasPrefix(v, "TMPDIR=") }) {
		r.env = append(r.env, "TMPDIR="+dir)
	}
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

// reap collects orphans until the command itself ends. Only a traced thread is ever reported as stopped.
func reap(pid int, stopped func(thread int, status syscall.WaitStatus)) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return syscall.WaitStatus(syscall.SIGKILL)
		case status.Stopped():
			stopped(got, status)
		case got == pid:
			return status
		}
	}
}
