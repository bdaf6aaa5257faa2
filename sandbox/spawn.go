package sandbox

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
func (s *session) trusts(path string) bool {
	target, err := fspath.Resolve("/", path, true)
	open := slices.Concat(s.base.Write, s.Projects)
	return filepath.IsAbs(path) && err == nil && !within(filepath.Clean(path), open) && !within(target, open) && filepath.Base(path) != shimDir
}

func (s *session) trustedPath() string {
	dirs := filepath.SplitList(s.inherited.get("PATH"))
	return strings.Join(slices.DeleteFunc(dirs, func(dir string) bool { return !s.trusts(dir) }), ":")
}

func (s *session) realProgram(name string) (string, error) {
	program, err := lookPath(name, s.inherited.get("PATH"), func(dir string) bool { return exists(dir+"/"+name) && s.trusts(dir) })
	if err == nil && !s.trusts(program) {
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

func runJailed(ctx context.Context, spec jail.Spec, cmd *exec.Cmd) (int, error) {
	process, err := jail.Start(spec, cmd)
	if err != nil {
		return 0, err
	}
	defer stopWith(ctx, func(sig syscall.Signal) { _ = process.Signal(sig) })()
	status, err := process.Wait()
	return status.Code, err
}

// runFree runs a program outside any jail, as the gate would have let it run alone.
func runFree(ctx context.Context, cmd *exec.Cmd) (int, error) {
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
