package broker

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

// trusts reports whether confined code cannot change what path holds.
func (b *Broker) trusts(path string) bool {
	target, err := fspath.Resolve("/", path, true)
	open := slices.Concat(b.plan.Base.Write, b.plan.Grant.Where.Projects)
	return filepath.IsAbs(path) && err == nil && !fspath.WithinAny(filepath.Clean(path), open) && !fspath.WithinAny(target, open) && filepath.Base(path) != shimDir
}

func (b *Broker) trustedPath() string {
	dirs := filepath.SplitList(b.inherited.Get("PATH"))
	return strings.Join(slices.DeleteFunc(dirs, func(dir string) bool { return !b.trusts(dir) }), ":")
}

func (b *Broker) realProgram(name string) (string, error) {
	program, err := lookPath(name, b.inherited.Get("PATH"), func(dir string) bool { return fspath.Exists(dir+"/"+name) && b.trusts(dir) })
	if err == nil && !b.trusts(program) {
		err = exec.ErrNotFound
	}
	return program, err
}

// grace is how long a program has to remove its lock files before it is killed.
const grace = 2 * time.Second

// stopWith signals a program when ctx ends, until the returned function is called.
func stopWith(ctx context.Context, signal func(syscall.Signal)) (release func()) {
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		signal(syscall.SIGTERM)
		select {
		case <-time.After(grace):
			signal(syscall.SIGKILL)
		case <-ended:
		}
	})
	return func() {
		stop()
		close(ended)
	}
}

func (b *Broker) runJailed(ctx context.Context, spec jail.Spec, cmd *exec.Cmd) (int, error) {
	process, err := jail.Start(spec, cmd)
	if err != nil {
		return 0, err
	}
	defer stopWith(ctx, func(sig syscall.Signal) { _ = process.Signal(sig) })()
	status, err := process.Wait()
	return status.Code, err
}

// runOutside runs a program outside any jail, as the gate would have let it run alone.
func runOutside(ctx context.Context, cmd *exec.Cmd) (int, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer stopWith(ctx, func(sig syscall.Signal) { _ = syscall.Kill(-cmd.Process.Pid, sig) })()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}
