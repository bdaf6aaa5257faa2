package holder

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/finder"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
)

// agy's file tools run outside the jail, so jailed code could swap a link between the hook's look at a path and agy's use of it.
// The jail is therefore paused from before the one until after the other.
const (
	// verdictBound is how long agy lets a hook run.
	verdictBound = 30 * time.Second
	// useBound is how long agy has to use the files after the verdict.
	useBound = 2 * time.Second
	// useGrace follows the first sign of use, since a tool may open its file more than once.
	useGrace = 100 * time.Millisecond
	// commandGrace is how long after a verdict a new command waits. It may be another agent's, and so proves no use.
	commandGrace = 500 * time.Millisecond
)

// Use is what a tool is about to do with a file.
type Use = finder.Use

// Pause is a hook's hold on a jail. It ends with the hook's process, unless Until was called.
type Pause struct{ conn *ipc.Conn }

// emptyMark exists while nothing runs in the jail. It is this way round so that a full disk cannot prevent a pause.
func (p Place) emptyMark() string { return string(p) + "/empty" }

// Busy reports whether anything may be running in the Place's jail.
func (p Place) Busy() bool { return fspath.Exists(p.socket()) && !fspath.Exists(p.emptyMark()) }

// Pause halts all that runs in the Place's jail. It returns nil if there is none.
func (p Place) Pause() (*Pause, error) {
	conn, err := p.dial()
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist) {
		return nil, nil //nolint:nilnil // the jail ends with its holder
	}
	if err != nil {
		return nil, err
	}
	pause := &Pause{conn}
	if err := pause.ask(msgPause, nil); err != nil {
		pause.Close()
		return nil, err
	}
	return pause, nil
}

// Until has the pause last until the files have been used. With none, it lasts for a fixed time.
func (p *Pause) Until(uses []Use) error { return p.ask(msgAwaitUse, uses) }

// Close ends the pause, unless Until was called.
func (p *Pause) Close() { p.conn.Close() }

func (p *Pause) ask(kind ipc.Kind, value any) error {
	if err := errors.Join(p.conn.SetDeadline(time.Now().Add(patience)), p.conn.Send(kind, value)); err != nil {
		return err
	}
	answer, err := p.conn.Receive()
	if err == nil && answer.Kind != msgPaused {
		err = answer.Err()
	}
	return err
}

// pauses keeps the jail paused for as long as any call needs that.
type pauses struct {
	mu     sync.Mutex
	count  int
	resume func()
	// wanted is closed when a command arrives.
	wanted chan struct{}
}

func (p *pauses) add() (wanted <-chan struct{}, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count == 0 {
		if p.resume, err = jail.Pause(); err != nil {
			return nil, err
		}
	}
	if p.count++; p.wanted == nil {
		p.wanted = make(chan struct{})
	}
	return p.wanted, nil
}

func (p *pauses) done() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count--; p.count == 0 {
		p.resume()
	}
}

// hurry cuts the present pauses short.
func (p *pauses) hurry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wanted != nil {
		close(p.wanted)
		p.wanted = nil
	}
}

// pause serves one hook's Pause.
func (h *holder) pause(conn *ipc.Conn) {
	wanted, err := h.pauses.add()
	if err != nil {
		_ = conn.Send(msgFailed, err.Error()) // The caller may be gone.
		return
	}
	defer h.pauses.done()
	if errors.Join(conn.SetDeadline(time.Now().Add(verdictBound)), conn.Send(msgPaused, nil)) != nil {
		return
	}
	var uses []Use
	if m, err := conn.Receive(); err != nil || m.Kind != msgAwaitUse || m.Decode(&uses) != nil {
		return
	}
	used, stop := finder.AwaitUse(uses)
	defer stop()
	if conn.Send(msgPaused, nil) != nil {
		return
	}
	verdict := time.Now()
	for end := time.After(useBound); ; {
		select {
		case <-used:
			used, wanted, end = nil, nil, time.After(useGrace)
		case <-wanted:
			wanted, end = nil, time.After(commandGrace-time.Since(verdict))
		case <-end:
			return
		case <-h.ctx.Done():
			return
		}
	}
}

// markEmpty tells hooks whether they need to ask for a pause.
func (p Place) markEmpty(empty bool) {
	if empty {
		_ = os.WriteFile(p.emptyMark(), nil, 0o600) // Without it they ask.
	} else {
		os.Remove(p.emptyMark())
	}
}
