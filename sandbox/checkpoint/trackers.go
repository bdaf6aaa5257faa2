package checkpoint

import (
	"context"
	"slices"
	"sync"

	"agy-auto/internal/agy"
)

// Trackers has a Tracker for each project that it is asked about. The zero value is for a process that soon ends.
type Trackers struct {
	// Watch is for a process that lasts.
	Watch bool

	mu  sync.Mutex
	all map[string]*Tracker
}

// Save is Tracker.Save for each project, unless the Settings switch checkpoints off.
func (ts *Trackers) Save(ctx context.Context, home agy.Home, projects []string, req Request, observe Observer) error {
	for _, project := range projects {
		if req.Settings.Off {
			break
		}
		req.Others = slices.DeleteFunc(slices.Clone(projects), func(other string) bool { return other == project })
		if err := ts.of(home, project).Save(ctx, req, observe); err != nil {
			return err
		}
	}
	return nil
}

func (ts *Trackers) of(home agy.Home, project string) *Tracker {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.all == nil {
		ts.all = map[string]*Tracker{}
	}
	if ts.all[project] == nil {
		ts.all[project] = NewTracker(home, project, ts.Watch)
	}
	return ts.all[project]
}
