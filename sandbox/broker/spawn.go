package broker

import (
	"context"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

// stopWith signals a program when ctx ends, until the returned function is called.
func stopWith(ctx context.Context, signal func(syscall.Signal)) (release func()) {
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		signal(syscall.SIGTERM)
		select {
		case <-time.After(jail.Grace):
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
	if fspath.Within(cmd.Dir, spec.Temp) {
		spec.Write = append(slices.Clone(spec.Write), spec.Temp) // The jail shows it as /tmp, and the broker names it as it is.
	}
	process, err := jail.Start(spec, cmd)
	if err != nil {
		return 0, err
	}
	defer stopWith(ctx, func(sig syscall.Signal) { _ = process.Signal(sig) })()
	status, err := process.Wait()
	b.noteOpened(process.Opened()...)
	return status.Code, err
}

func (b *Broker) noteOpened(masks ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened = append(b.opened, masks...)
}

// Opened lists the masks that were opened in the jails that the broker started, as by a hook of git's.
func (b *Broker) Opened() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.opened)
}
