package holder

import (
	"context"
	"errors"
	"os"
	"time"

	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/uncommitted"
)

// ErrSaving means that the checkpoint is not ready yet. Its progress is kept.
var ErrSaving = errors.New("the project's files are still being saved")

type saveRequest struct {
	// Identity is the caller's. Another build of the gate may mean something else by the rest.
	Identity string
	Where    grant.Where
	Request  checkpoint.Request
}

// Save makes a checkpoint of the projects, and waits for that at most until the deadline.
// A holder that runs knows what has changed. None is started for a project that is quicker to look through.
func Save(where grant.Where, req checkpoint.Request, deadline time.Time, load grant.Loader) error {
	ctx, cancel := context.WithDeadlineCause(context.Background(), deadline, ErrSaving)
	defer cancel()
	here := func(onlyIfQuick bool) error {
		req := req
		req.OnlyIfQuick = onlyIfQuick
		return new(checkpoint.Trackers).Save(ctx, where.Home, where.Projects, req, noticeRemovals(where, load))
	}
	place := PlaceOf(where)
	conn, err := place.dial()
	if err != nil {
		if err := here(true); !errors.Is(err, checkpoint.ErrNotQuick) {
			return err
		}
		_ = place.startHolder() // Another call may have just done so.
		conn, err = place.dial()
	}
	var answer ipc.Message
	if err == nil {
		defer conn.Close()
		if err = errors.Join(conn.SetDeadline(deadline), conn.Send(msgSave, saveRequest{identity(), where, req})); err == nil {
			answer, err = conn.Receive()
		}
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return ErrSaving
	case err != nil:
		return here(false)
	case answer.Kind == msgSaved:
		return nil
	}
	return answer.Err()
}

// noticeRemovals reads the policy only if there are changes to ask git about.
func noticeRemovals(where grant.Where, load grant.Loader) checkpoint.Observer {
	return uncommitted.BeforeCall(where.Home, func() string {
		pol, err := load(where)
		if err != nil {
			return ""
		}
		return pol.Git()
	})
}

// save serves one hook's Save, and goes on when that has stopped waiting.
func (h *holder) save(conn *ipc.Conn, m ipc.Message, agent int) {
	var req saveRequest
	if m.Decode(&req) != nil || req.Identity != h.identity {
		return
	}
	h.mu.Lock()
	unused := len(h.agents) == 0
	h.projects = req.Where.Projects
	h.idle.Reset(Idle)
	h.mu.Unlock()
	if unused {
		h.follow(agent)
		h.serving.Go(func() {
			if pol, err := h.host.Load(req.Where); err == nil {
				h.host.Lasting.Watch(pol, req.Where)
			}
		})
	}
	observe := noticeRemovals(req.Where, h.host.Load)
	switch err := h.host.Checkpoints.Save(h.ctx, req.Where.Home, req.Where.Projects, req.Request, observe); {
	case err == nil:
		_ = conn.Send(msgSaved, nil) // The caller may be gone.
	case h.ctx.Err() == nil:
		_ = conn.Send(msgFailed, err.Error())
	}
}
