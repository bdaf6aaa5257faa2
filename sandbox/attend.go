package sandbox

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/terminal"
)

// Streams are a command's standard input, output and error.
type Streams [3]*os.File

// Running is a command that has been started.
type Running interface {
	Signal(syscall.Signal) error
	// Stopped tells of each time that the command is stopped, as by Ctrl-Z.
	Stopped() <-chan struct{}
	Wait() (jail.Status, error)
}

// Starter starts a command on these streams. If they have a terminal, it is the command's own, and master is its far end.
type Starter func(streams Streams, master *os.File) (Running, error)

// Attend stands in for a jailed command until it ends: this process's signals, terminal and job control become the command's.
func Attend(streams Streams, start Starter) (jail.Status, error) {
	signals := catchSignals()
	// Where no pseudo-terminal can be had, the command still gets the user's as a plain stream.
	relay, _ := terminal.Open(streams)
	var master *os.File
	if relay != nil {
		defer relay.Close()
		streams, master = relay.Streams, relay.Master
	}
	command, err := start(streams, master)
	if err != nil {
		return jail.Status{}, err
	}
	var status jail.Status
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		status, err = command.Wait()
	}()
	for {
		select {
		case <-ended:
			return status, err
		case <-command.Stopped():
			suspend(relay)
			_ = command.Signal(syscall.SIGCONT) // It may have just ended.
		case sig := <-signals:
			if sig == syscall.SIGWINCH && relay != nil {
				relay.Resize()
			} else {
				_ = command.Signal(sig.(syscall.Signal)) // It may have just ended.
			}
		}
	}
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 8)
	passed := [...]os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH,
	}
	for _, sig := range passed {
		if !signal.Ignored(sig) { // As under nohup.
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// suspend stops this process as the command was stopped, and returns when it is continued.
// Without a shell that could continue it, the kernel does not stop it.
func suspend(relay *terminal.Relay) {
	if relay == nil {
		return
	}
	relay.Suspend()
	if syscall.Kill(os.Getpid(), syscall.SIGTSTP) == nil {
		time.Sleep(20 * time.Millisecond) // Another thread may be the one to take the signal.
	}
	relay.Resume()
	relay.Resize()
}
