package holder

import (
	"errors"
	"slices"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail/ipc"
)

// change names the paths that a call is to change with a person's approval.
type change struct {
	Paths []string
	// Approved has the commands that contend for them ended, and not only counted.
	Approved bool
}

// Contended reports whether EndContenders would end anything.
func Contended(home agy.Home, paths []string) bool {
	return slices.ContainsFunc(placesHolding(home, paths), func(p Place) bool {
		count, err := p.contenders(change{Paths: paths})
		return err != nil || count > 0
	})
}

// EndContenders ends the jailed commands that could share in an approved change to a guarded file at one of the paths.
// It returns once they are gone, and what they planted has been taken out.
func EndContenders(home agy.Home, paths []string) (err error) {
	for _, p := range placesHolding(home, paths) {
		if _, unanswered := p.contenders(change{paths, true}); unanswered != nil {
			err = errors.Join(err, p.Stop()) // It is ending, or it is of another version.
		}
	}
	return err
}

// placesHolding lists the jails with one of the paths in a project. Agents with other policies or further projects have their own.
func placesHolding(home agy.Home, paths []string) (holding []Place) {
	if len(paths) == 0 {
		return nil
	}
	for place, info := range Running(home) {
		if slices.ContainsFunc(paths, func(file string) bool { return fspath.WithinAny(file, info.Projects) }) {
			holding = append(holding, place)
		}
	}
	return holding
}

func (p Place) contenders(c change) (count int, err error) {
	conn, err := p.dial()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(2*changeTime)), conn.Send(msgContenders, c)); err != nil {
		return 0, err
	}
	m, err := conn.Receive()
	if err != nil {
		return 0, err
	}
	return count, m.Decode(&count)
}

func (h *holder) serveContenders(conn *ipc.Conn, m ipc.Message) {
	var asked change
	if m.Decode(&asked) != nil {
		return
	}
	h.starting.Lock()
	defer h.starting.Unlock()
	count := len(h.contenders(asked.Paths))
	if asked.Approved && count > 0 {
		h.makeWay(asked.Paths)
	}
	_ = conn.Send(msgCounted, count) // The caller may be gone.
}

func (h *holder) contenders(paths []string) []*command {
	return slices.DeleteFunc(h.running(), func(c *command) bool { return !c.session.Contends(paths) })
}

// changeTime is how long a call waits for an approved change to a guarded file that another command is making.
const changeTime = 3 * time.Second

// makeWay comes before a call, which may have approved changes. No command that may change a guarded file runs beside another.
func (h *holder) makeWay(changes []string) {
	for _, c := range h.running() {
		if !c.session.Contends(c.changes) {
			continue
		}
		select {
		case <-c.process.Gone():
		case <-time.After(changeTime):
			h.note("The command that was approved to change " + text.Some(c.changes) + " has been ended: no other may run beside it.")
		}
		h.endAll([]*command{c})
	}
	contenders := h.contenders(changes)
	if slices.ContainsFunc(contenders, func(c *command) bool { return !c.process.IsGone() }) {
		h.note("What earlier commands left running was ended before the approved change to " + text.Some(changes) +
			". Start again what you still need.")
	}
	h.endAll(contenders)
}

// endAll makes the commands' last checks only when none of them can write any more.
func (h *holder) endAll(commands []*command) {
	for _, c := range commands {
		c.process.End()
	}
	for _, c := range commands {
		h.close(c)
	}
}
