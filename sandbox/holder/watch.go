package holder

import (
	"maps"
	"slices"
	"time"
)

const (
	// pollInterval is for trees and policy files that cannot be watched.
	pollInterval = time.Second
	// refreshGap bounds the work that a flood of changes can cause.
	refreshGap = 10 * time.Millisecond
)

// watch keeps the running commands' jails up to date with the policy and the files. While nothing changes, it does nothing.
func (h *holder) watch() {
	var poll <-chan time.Time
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
		}
		running := h.running()
		if changed && len(running) > 0 {
			h.host.Monitor.Wake()
			for _, c := range running {
				h.refresh(c)
			}
			time.Sleep(refreshGap)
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
