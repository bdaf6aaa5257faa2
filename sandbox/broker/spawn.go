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

// runJailed runs a program in a jail of its own, for no longer than ctx lasts.
func (b *Broker) runJailed(ctx context.Context, spec jail.Spec, cmd *exec.Cmd) (int, error) {
	if fspath.Within(cmd.Dir, spec.Temp) {
		spec.Write = append(slices.Clone(spec.Write), spec.Temp) // The jail shows it as /tmp, and the broker names it as it is.
	}
	process, err := jail.Start(spec, cmd)
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() {
		_ = process.Signal(syscall.SIGTERM) // It may have just ended.
		time.AfterFunc(jail.Grace, func() { _ = process.Signal(syscall.SIGKILL) })
	})()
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

// userHelpers serve all of the user's programs, and are started by whichever needs them first.
var userHelpers = []string{"gpg-agent", "dirmngr", "keyboxd", "ssh-agent", "dbus-daemon", "dbus-launch", "gnome-keyring-daemon"}

// runOutside runs a program outside any jail, for no longer than ctx or this process lasts.
// What it leaves behind is the user's, such as a credential cache or a container.
func (b *Broker) runOutside(ctx context.Context, cmd *exec.Cmd) (int, error) {
	status, err := jail.RunKept(ctx, cmd, jail.Keeping{Tether: b.plan.Lasting.Tether})
	return status.Code, err
}

// runDetaching is runOutside for ssh, which can carry on with its call in the background. That lasts as long as the jail.
func (b *Broker) runDetaching(ctx context.Context, cmd *exec.Cmd) (int, error) {
	status, err := jail.RunKept(ctx, cmd, jail.Keeping{Tether: b.plan.Lasting.Tether, Detached: b.jailLife, Spared: userHelpers})
	return status.Code, err
}
