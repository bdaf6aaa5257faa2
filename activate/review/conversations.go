package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/activity"
	"agy-auto/sandbox/checkpoint"
)

// Conversation is a person's conversation with its subagents', or all of one `agy-auto run`.
type Conversation struct {
	ID string `json:"id"`
	// Started and Ended are the times of the first and the last thing recorded.
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// FirstCall is the first that was recorded.
	FirstCall string `json:"first_call,omitempty"`
	// Checkpoint is the one before it, or zero if it has made none.
	Checkpoint checkpoint.ID `json:"checkpoint,omitempty"`
	// OtherProjects are its other workspaces, each of which has a record of its own.
	OtherProjects []string `json:"other_projects,omitempty"`

	// next is the checkpoint with which another conversation took over, if one has.
	next   checkpoint.ID
	events []activity.Event
}

// List is the JSON of a project's conversations.
type List struct {
	Version       int             `json:"version"`
	Conversations []*Conversation `json:"conversations"`
}

// Conversations returns the project's, oldest first.
func (p Project) Conversations() ([]*Conversation, error) {
	store, err := p.open()
	if err != nil {
		return nil, err
	} else if store != nil {
		defer store.Close()
	}
	return p.conversations(store)
}

func (p Project) conversations(store *checkpoint.Store) (all []*Conversation, err error) {
	var checkpoints []checkpoint.Checkpoint
	if store != nil {
		if checkpoints, err = store.List(); err != nil {
			return nil, err
		}
	}
	events, err := activity.Read(p.Home, p.Root)
	if err != nil {
		return nil, err
	}
	byID, latest := map[string]*Conversation{}, &Conversation{ID: "unnamed"}
	at := func(id string, when time.Time, call string) *Conversation {
		if id = cmp.Or(id, latest.ID); byID[id] == nil {
			byID[id] = &Conversation{ID: id, Started: when}
			all = append(all, byID[id])
		}
		latest = byID[id]
		latest.Ended, latest.FirstCall = when, cmp.Or(latest.FirstCall, call)
		return latest
	}
	// writer is the conversation that made the last checkpoint so far.
	writer := &Conversation{}
	for len(checkpoints)+len(events) > 0 {
		if len(checkpoints) == 0 || len(events) > 0 && events[0].Time.Before(checkpoints[0].Time) {
			c := at(events[0].Conversation, events[0].Time, events[0].Call)
			c.events, events = append(c.events, events[0]), events[1:]
			continue
		}
		if saved := checkpoints[0]; saved.Conversation != "" { // Undo's own belong to none.
			writer.next = saved.ID
			writer = at(saved.Conversation, saved.Time, saved.Call)
			writer.Checkpoint, writer.next = cmp.Or(writer.Checkpoint, saved.ID), 0
			writer.OtherProjects = saved.Others
		}
		checkpoints = checkpoints[1:]
	}
	slices.SortStableFunc(all, func(a, b *Conversation) int { return a.Ended.Compare(b.Ended) })
	// A file tool's call may leave neither a checkpoint nor an event. Its conversation is the latest all the same.
	if latest.Checkpoint != 0 {
		start, err := store.Start("")
		if i := slices.Index(all, byID[start.Conversation]); err == nil && i >= 0 && all[i] != writer {
			all[i].next = 0
			all = append(slices.Delete(all, i, i+1), byID[start.Conversation])
		}
	}
	return all, nil
}

// choose returns the conversation whose id starts with prefix, or the latest if that is empty. There may be none.
func choose(all []*Conversation, prefix string) (chosen *Conversation, err error) {
	for _, c := range all {
		switch {
		case c.ID == prefix:
			return c, nil
		case !strings.HasPrefix(c.ID, prefix):
		case chosen != nil && prefix != "":
			err = fmt.Errorf("several conversations start with %q; `agy-auto review --list` shows them", prefix)
		default:
			chosen = c
		}
	}
	return chosen, err
}

// shortID is as much of an id as tells it from the others.
func shortID(id string, all ...*Conversation) string {
	short := id[:min(len(id), 8)]
	if slices.ContainsFunc(all, func(other *Conversation) bool { return other.ID != id && strings.HasPrefix(other.ID, short) }) {
		return id
	}
	return short
}
