package holder

import (
	"maps"
	"slices"
	"time"
)

const (
	// sweepDelay lets a checkout or an approved write finish before its files are taken for planted ones.
	sweepDelay = 200 * time.Millisecond
	// pollInterval is for trees and policy files that cannot be watched.
	pollInterval = time.Second
	// refreshGap bounds the work that a flood of changes can cause.
	refreshGap = 10 * time.Millisecond
)

// watch keeps the running commands' jails up to date with the policy and the files. While nothing changes, it does nothing.
func (h *holder) watch() {
	var sweep, poll <-chan time.Time
	policyWatched := false
	for {
		changed := false
		select {
		case <-h.ctx.Done():
			return
		case <-h.wake:
			if !policyWatched {
				policyWatched = h.watchPolicy()
				changed = policyWatched // It may have been edited since the first command read it.
			}
		case <-h.host.Lasting.Finder.Changed():
			policyWatched, changed = h.watchPolicy(), true
		case <-poll:
			poll, changed = nil, true
		case <-sweep:
			sweep = nil
			for _, c := range h.running() {
				h.check(c)
			}
		}
		running := h.running()
		if changed && len(running) > 0 {
			for _, c := range running {
				h.refresh(c)
			}
			if time.Sleep(refreshGap); sweep == nil {
				sweep = time.After(sweepDelay)
			}
		}
		if poll == nil && slices.ContainsFunc(running, func(c *command) bool { return c.polled.Load() || !policyWatched }) {
			poll = time.After(pollInterval)
		}
	}
}

func (h *holder) wakeWatch() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *holder) running() []*command {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.commands))
}

// watchPolicy reports whether an edit of any of the policy's files will be noticed.
func (h *holder) watchPolicy() bool {
	h.mu.Lock()
	files := h.policyFiles
	h.mu.Unlock()
	return len(files) > 0 && h.host.Lasting.Finder.WatchFiles(files)
}
