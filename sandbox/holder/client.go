package holder

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/repair"
)

// patience is how long to wait for a holder to start or to end.
const patience = 20 * time.Second

// errUnavailable means that no lasting jail could be had, and that nothing has run.
var errUnavailable = errors.New("no lasting jail")

// Exec runs a shell command in the current directory: in the projects' lasting jail if the Grant asks for that
// and the machine allows it, and otherwise in a jail of its own. An error means that the command did not run, or was lost.
func Exec(g grant.Grant, command string, streams sandbox.Streams, load grant.Loader) (jail.Status, error) {
	if !g.Lasting {
		return sandbox.Run(g, command, streams, load)
	}
	dir, err := syscall.Getwd()
	if err != nil {
		return jail.Status{}, fmt.Errorf("the working directory: %w", err)
	}
	req := request{Grant: g, Command: command, Dir: dir, Env: os.Environ(), Caller: caller()}
	place := PlaceOf(g.Where)
	status, err := sandbox.Attend(streams, func(streams sandbox.Streams, master *os.File) (sandbox.Running, error) {
		return place.submit(req, streams, master)
	})
	if errors.Is(err, errUnavailable) {
		repair.Report(streams[2], "Nothing that this command starts or puts in /tmp will outlast it: "+err.Error())
		return sandbox.Run(g, command, streams, load)
	}
	return status, err
}

func caller() (c jail.Caller) {
	c.Umask = syscall.Umask(0o077)
	syscall.Umask(c.Umask)
	for _, sig := range [...]syscall.Signal{syscall.SIGHUP, syscall.SIGINT} { // Go leaves only these ignored.
		if signal.Ignored(sig) {
			c.Ignored = append(c.Ignored, sig)
		}
	}
	return c
}

// retry calls try until it is done or patience has run out.
func retry(try func() (done bool)) {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !try() && time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
	}
}

// submit has the Place's holder accept a command. It starts a holder if there is none.
func (p Place) submit(req request, streams sandbox.Streams, master *os.File) (sandbox.Running, error) {
	files := streams[:]
	if master != nil {
		files = append(files, master)
	}
	var conn *ipc.Conn
	var answer ipc.Message
	var err error
	starts := 0
	retry(func() bool {
		if conn, err = p.dial(); err != nil {
			if err = p.startHolder(); err != nil {
				return !errors.Is(err, errBusy)
			}
			starts++
			conn, err = p.dial()
		}
		if err == nil {
			answer, err = offer(conn, req, files)
		}
		const mostStarts = 8 // More would mean that each holder fails.
		return err == nil || starts == mostStarts || errors.Is(err, os.ErrDeadlineExceeded)
	})
	if err == nil && answer.Kind == msgAccepted {
		return &remote{place: p, conn: conn, stderr: streams[2], stopped: make(chan struct{})}, nil
	}
	if err == nil {
		conn.Close()
		if err = answer.Err(); answer.Kind == msgFailed {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: %w", errUnavailable, err)
}

// offer closes the connection if it gets no answer.
func offer(conn *ipc.Conn, req request, files []*os.File) (answer ipc.Message, err error) {
	err = errors.Join(conn.SetDeadline(time.Now().Add(patience)), conn.Send(msgHello, identity()), conn.Send(msgRun, req, files...))
	if err == nil {
		answer, err = conn.Receive()
	}
	if err != nil {
		conn.Close()
		return answer, err
	}
	return answer, conn.SetDeadline(time.Time{})
}

// startHolder hands a new holder the lock and a socket that listens already, so that no caller waits for it to start.
func (p Place) startHolder() error {
	lock, err := p.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	socket, err := p.listen()
	if err != nil {
		return err
	}
	defer socket.Close()
	cmd := &exec.Cmd{
		Args: []string{Name, string(p)}, Dir: "/", ExtraFiles: []*os.File{lock, socket},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if cmd.Path, err = jail.Self(); err != nil {
		return err
	}
	// A pipe that agy leaked would otherwise stay open for as long as the holder runs.
	if err := errors.Join(jail.SealDescriptors(3), cmd.Start()); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // It usually outlives this process.
	return nil
}

// remote is a command that a holder has accepted.
type remote struct {
	place   Place
	conn    *ipc.Conn
	stderr  *os.File
	stopped chan struct{}
}

func (r *remote) Signal(sig syscall.Signal) error { return r.conn.Send(msgSignal, sig) }
func (r *remote) Stopped() <-chan struct{}        { return r.stopped }

// Wait leaves the connection open: once it ends, the holder takes over the command's terminal.
func (r *remote) Wait() (status jail.Status, err error) {
	for {
		switch m, err := r.conn.Receive(); {
		case err != nil:
			return r.lost(), nil //nolint:nilerr // an error would say that nothing has run
		case m.Kind == msgStopped:
			r.stopped <- struct{}{}
		case m.Kind == msgExited:
			return status, m.Decode(&status)
		default:
			return status, m.Err()
		}
	}
}

// lost is how a command ends whose holder was killed.
func (r *remote) lost() jail.Status {
	retry(r.place.settled) // The agent must not go on before the watchdog has checked the guarded files.
	repair.Report(r.stderr, "The jail's holder was killed, and with it this command. The next command starts a new jail.")
	return jail.Status{Code: 128 + int(syscall.SIGKILL)}
}

// settled reports whether the Place is free, or has a holder that answers.
func (p Place) settled() bool {
	if _, err := p.describe(); err == nil {
		return true
	}
	return !errors.Is(p.clear(), errBusy)
}

func (p Place) describe() (info Info, err error) {
	conn, err := p.dial()
	if err != nil {
		return info, err
	}
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), conn.Send(msgDescribe, nil)); err != nil {
		return info, err
	}
	m, err := conn.Receive()
	if err != nil {
		return info, err
	}
	return info, m.Decode(&info)
}

// Running describes a home's holders, by their Place.
func Running(home agy.Home) map[Place]Info {
	running := map[Place]Info{}
	for _, place := range places(placesDir(home)) {
		if info, err := place.describe(); err == nil {
			running[place] = info
		}
	}
	return running
}

// Stop ends the Place's jail, if it has one, and returns when nothing of it is left.
func (p Place) Stop() (err error) {
	retry(func() bool {
		if conn, err := p.dial(); err == nil {
			_ = conn.Send(msgStop, nil) // If this is lost, the lock stays taken, and it is sent again.
			conn.Close()
		}
		err = p.clear()
		return !errors.Is(err, errBusy)
	})
	return err
}

// StopAll ends every lasting jail of a home.
func StopAll(home agy.Home) (err error) {
	for _, place := range places(placesDir(home)) {
		err = errors.Join(err, place.Stop())
	}
	return err
}
