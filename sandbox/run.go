package sandbox

import (
	"context"
	"os"
	"os/exec"

	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/repair"
)

// NotStarted is exec's exit code when the jail could not be set up and nothing ran.
const NotStarted = 125

// Run runs a shell command in a jail of its own, in the current directory. Nothing that it
// starts outlives it. An error means that the command did not run, or was lost.
func Run(g Grant, command string, streams Streams, load grant.Loader) (jail.Status, error) {
	watchdog, err := repair.StartWatchdog(repair.HolderFiles{})
	if err != nil {
		return jail.Status{}, err
	}
	defer watchdog.Close()
	script, err := NewScript(g, command)
	if err != nil {
		return jail.Status{}, err
	}
	defer script.Remove()
	host := &Host{Load: load, Watchdog: watchdog}
	defer host.Close()
	defer host.ReleaseCaches()
	return Attend(streams, func(streams Streams, master *os.File) (Running, error) {
		return host.startAlone(g, command, script, streams, master != nil)
	})
}

// alone is a command whose jail ends with it.
type alone struct {
	*jail.Process
	session *Session
	command string
	stderr  *os.File
}

func (h *Host) startAlone(g Grant, command string, script Script, streams Streams, hasTerminal bool) (Running, error) {
	pol, backend, err := h.Setting(g)
	if err != nil {
		return nil, err
	}
	if err := h.SaveBefore(context.Background(), pol, &g, backend, command); err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: script.Path, Args: script.Args, Stdin: streams[0], Stdout: streams[1], Stderr: streams[2]}
	prepared, err := jail.Prepare(jail.Spec{Backend: backend, Network: pol.Online(g)}, cmd)
	if err != nil {
		return nil, err
	}
	defer prepared.Discard()
	session, err := h.Open(pol, g, backend, os.Environ(), streams[2])
	if err != nil {
		return nil, err
	}
	spec := script.Show(session.Spec())
	spec.Terminal = hasTerminal
	process, err := prepared.Start(spec, session.Env())
	if err != nil {
		session.Close()
		return nil, err
	}
	return alone{process, session, command, streams[2]}, nil
}

func (a alone) Wait() (jail.Status, error) {
	status, err := a.Process.Wait()
	a.session.Close()
	notes, saved := a.session.SaveAfter(a.Process, 0)
	if repair.Report(a.stderr, a.session.host.Monitor.Notes()...); err == nil {
		status = a.session.Outcome(status)
		repair.Report(a.stderr, a.session.Conclude(a.command, a.Process, status)...)
	}
	repair.Report(a.stderr, notes...)
	<-saved
	return status, err
}
