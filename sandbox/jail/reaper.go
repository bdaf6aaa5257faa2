package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/ipc"
)

// ReaperName is the argv[0] under which the gate's binary runs RunReaper.
const ReaperName = "agy-jail-reaper"

// Grace is how long a program has to remove its lock files before it is killed.
const Grace = 2 * time.Second

// reaperControl is the reaper's descriptor for its control socket. The next is for the tether.
const reaperControl = 3

// Keeping says how long a program that runs outside any jail may last.
type Keeping struct {
	// Detached, if not nil, is how long the processes may last that the program leaves behind. Otherwise they are the user's.
	Detached context.Context
	// Spared are the names of programs that are the user's in any case.
	Spared []string
	// Tether, if not nil, is held open until all that must end has ended.
	Tether *os.File
}

type reaperRequest struct {
	Path, Dir         string
	Args, Env, Spared []string
	KeepsDetached     bool
}

// RunKept runs a program with no jail, in a session of its own, under a parent
// that ends it when ctx ends or when the calling process does, even by SIGKILL.
func RunKept(ctx context.Context, cmd *exec.Cmd, k Keeping) (Status, error) {
	control, theirs, err := ipc.Pair()
	if err != nil {
		return Status{}, err
	}
	reaper := &exec.Cmd{
		Args: []string{ReaperName}, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, ExtraFiles: []*os.File{theirs, k.Tether},
	}
	if err = asHelper(reaper); err == nil {
		err = reaper.Start()
	}
	if theirs.Close(); err != nil {
		return Status{}, errors.Join(err, control.Close())
	}
	end := func() { _ = control.CloseWrite() } // The reaper may be gone.
	reap := func() {
		_ = reaper.Wait() // It has reported by now, or never will.
		control.Close()
	}
	err = control.Send(msgRun, reaperRequest{cmd.Path, cmd.Dir, cmd.Args, cmd.Environ(), k.Spared, k.Detached != nil})
	defer context.AfterFunc(ctx, end)()
	var result exit
	if err == nil {
		result, err = reaperReport(control)
	}
	if !result.Lingers {
		end()
		reap()
		return statusOf(result.Status), err
	}
	go func() {
		defer context.AfterFunc(k.Detached, end)()
		reap()
	}()
	return statusOf(result.Status), nil
}

func reaperReport(control *ipc.Conn) (result exit, err error) {
	m, err := control.Receive()
	switch {
	case err != nil:
		return result, fmt.Errorf("its reaper did not answer: %w", err)
	case m.Kind != msgExited:
		return result, m.Err()
	}
	return result, m.Decode(&result)
}

// RunReaper is the main function of that parent.
func RunReaper() int {
	if SealDescriptors(reaperControl) != nil || adoptOrphans() != nil {
		return 1
	}
	control, err := ipc.Adopt(os.NewFile(reaperControl, "control"))
	if err != nil {
		return 1
	}
	var req reaperRequest
	if m, err := control.Receive(); err != nil || m.Decode(&req) != nil {
		return 1
	}
	ctx, end := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer end()
	go func() {
		_, _ = control.Receive() // Only the end of the stream comes.
		end()
	}()
	pid, err := syscall.ForkExec(req.Path, req.Args, &syscall.ProcAttr{
		Dir: req.Dir, Env: req.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		_ = control.Send(msgFailed, fmt.Sprintf("start %s: %v", req.Path, err)) // The caller may be gone.
		return 1
	}
	for fd := range reaperControl { // Readers and writers of the program's streams must see it close them.
		syscall.Close(fd)
	}
	status := awaitKept(ctx, pid)
	lingers := req.KeepsDetached && anyLeft(pid)
	_ = control.Send(msgExited, exit{status, lingers}) // The caller may be gone.
	if lingers {
		go func() {
			awaitAll(pid)
			end()
		}()
		<-ctx.Done()
		killAllBut(pid, req.Spared)
	}
	return 0
}

// awaitKept waits for a program, and ends its process group if ctx ends first.
func awaitKept(ctx context.Context, pid int) syscall.WaitStatus {
	exited := make(chan syscall.WaitStatus, 1)
	go func() { exited <- procfs.Reap(pid, 0, nil) }()
	select {
	case status := <-exited:
		return status
	case <-ctx.Done():
	}
	kill := func() { _ = syscall.Kill(-pid, syscall.SIGKILL) } // The group may be empty by now.
	_ = syscall.Kill(-pid, syscall.SIGTERM)
	defer time.AfterFunc(Grace, kill).Stop()
	defer kill()
	return <-exited
}
