package review

import (
	"agy-auto/internal/activity"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/uncommitted"
)

// FormatVersion changes when a reader of the JSON would misread it.
const FormatVersion = 1

// Report is what one conversation has done. Its paths are relative to the project.
type Report struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// Conversation is nil if there has been none.
	Conversation *Conversation `json:"conversation"`
	Files        []File        `json:"files"`
	Removed      []Removal     `json:"removed"`
	Guarded      []Event       `json:"guarded"`
	Denied       []Event       `json:"denied"`
	Withheld     []Event       `json:"withheld"`
	// Undo is the command that takes the files back to before the conversation.
	Undo string `json:"undo,omitempty"`

	project Project
	all     []*Conversation
	// masked says that a diff hides a secret.
	masked bool
}

// Removal is uncommitted work of the user's that one call has removed, and that is not back.
type Removal struct {
	Call  string `json:"call"`
	Files []Loss `json:"files"`
	// More counts the files that are not listed.
	More int    `json:"more,omitempty"`
	Undo string `json:"undo"`
}

// Loss is one file of a Removal.
type Loss struct {
	Path string          `json:"path"`
	How  uncommitted.How `json:"how"`
}

// Event is something that happened Count times. Its fields are those of activity.Event.
type Event struct {
	Kind      activity.Kind `json:"kind"`
	Call      string        `json:"call,omitempty"`
	Subject   string        `json:"subject,omitempty"`
	Detail    string        `json:"detail,omitempty"`
	Rule      string        `json:"rule,omitempty"`
	Opens     string        `json:"opens,omitempty"`
	Count     int           `json:"count"`
	Failed    bool          `json:"failed,omitempty"`
	Forbidden bool          `json:"forbidden,omitempty"`
	// Approved marks a denial after which a person let the call run.
	Approved bool `json:"approved,omitempty"`
}

// Policy answers for the policy in force.
type Policy interface {
	// Readable reports whether the agent may read a file, whose path is absolute.
	Readable(file string) bool
	// Git returns one that the agent cannot have written, or nothing.
	Git() string
}

// Query chooses what a Report covers.
type Query struct {
	// Conversation is the start of an id. Empty means the latest.
	Conversation string
	// Paths, as the person typed them, limit the files.
	Paths []string
	Diff  bool
	// ShowSecrets leaves the secrets in the diffs of files that are no credentials.
	ShowSecrets bool
	Policy      Policy
}

// Report reads a conversation's record, and changes nothing.
func (p Project) Report(q Query) (*Report, error) {
	r := &Report{
		Version: FormatVersion, Project: p.Root, project: p,
		Files: []File{}, Removed: []Removal{}, Guarded: []Event{}, Denied: []Event{}, Withheld: []Event{},
	}
	trees, err := p.relative(q.Paths)
	if err != nil {
		return nil, err
	}
	store, err := p.open()
	if err != nil {
		return nil, err
	} else if store != nil {
		defer store.Close()
	}
	if r.all, err = p.conversations(store); err != nil {
		return nil, err
	}
	if r.Conversation, err = choose(r.all, q.Conversation); err != nil || r.Conversation == nil {
		return r, err
	}
	r.addEvents()
	if r.Conversation.Checkpoint == 0 {
		return r, nil
	}
	if err := r.addFiles(store, trees, q); err != nil {
		return nil, err
	}
	return r, r.addRemovals(store, q.Policy)
}

// addEvents lists each thing once, however often it happened.
func (r *Report) addEvents() {
	type key struct {
		kind    activity.Kind
		subject string
	}
	places := map[key]int{}
	for _, e := range r.Conversation.events {
		list, k := &r.Guarded, key{e.Kind, e.Subject}
		switch e.Kind {
		case activity.Approved:
			if i, denied := places[key{activity.Denied, e.CallKey}]; denied {
				r.Denied[i].Approved = true
			}
			continue
		case activity.Denied:
			list, k.subject = &r.Denied, e.CallKey
		case activity.Withheld:
			list = &r.Withheld
		}
		i, seen := places[k]
		if !seen {
			i, places[k], *list = len(*list), len(*list), append(*list, Event{})
		}
		shown := &(*list)[i]
		if shown.Count++; e.Failed || !shown.Failed { // A command that failed is the one to name.
			*shown = Event{e.Kind, e.Call, e.Subject, e.Detail, e.Rule, e.Opens, shown.Count, e.Failed, e.Forbidden, false}
		}
	}
}

func (r *Report) addRemovals(store *checkpoint.Store, policy Policy) error {
	removals, err := uncommitted.History(r.project.Home, r.Conversation.ID, policy.Git, store)
	for _, removal := range removals {
		shown := Removal{Call: removal.Call, More: removal.More}
		var paths []string
		for _, loss := range removal.Losses {
			paths, shown.Files = append(paths, loss.Path), append(shown.Files, Loss{loss.Path, loss.How})
		}
		if removal.More > 0 {
			paths = nil
		}
		if _, err := store.Get(removal.Checkpoint); err != nil {
			removal.Checkpoint = r.Conversation.Checkpoint // The store has had to drop the closer one.
		}
		shown.Undo = r.project.undoCommand(removal.Checkpoint, paths...)
		r.Removed = append(r.Removed, shown)
	}
	return err
}
