package fakeagy

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// gracePeriod is how long a finished process's children may hold its output
	// open, so that what a command put in the background usually gets done.
	gracePeriod = 2 * time.Second

	maxOutputBytes = 8 << 20
)

// groupCommand prepares a process in a session of its own: it cannot reach our
// terminal, and ctx ends its children with it.
func groupCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = gracePeriod
	return cmd
}

func (h *Host) runGroup(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	return h.waitGroup(cmd)
}

// waitGroup waits for a process and leaves its surviving children to Close.
func (h *Host) waitGroup(cmd *exec.Cmd) error {
	err := cmd.Wait()
	if syscall.Kill(-cmd.Process.Pid, 0) == nil {
		h.mu.Lock()
		h.strays = append(h.strays, cmd.Process.Pid)
		h.mu.Unlock()
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// Close ends the tasks and whatever hooks and commands left running in their
// process groups.
func (h *Host) Close() {
	for _, t := range h.allTasks() {
		t.stop()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, group := range h.strays {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may have ended by itself
	}
	h.tasks, h.strays = nil, nil
}

// capture keeps the start of a process's output, and can be read meanwhile.
type capture struct {
	mu   sync.Mutex
	data []byte
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.data = append(c.data, p[:min(len(p), maxOutputBytes-len(c.data))]...)
	return len(p), nil
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.data)
}
