package audit

import (
	"bytes"
	"os"
	"time"

	"agy-auto/internal/filelock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
)

// Tally counts how often one thing has happened in a conversation.
type Tally struct{ dir, name string }

const (
	// tallyLife is how long a count outlives its last entry.
	tallyLife = 7 * 24 * time.Hour
	// mostCounted is above any escalation threshold, and keeps the file small.
	mostCounted = 1024
	markSize    = 12
)

// NewTally names a count.
func NewTally(stateDir, conversation, thing string) Tally {
	return Tally{stateDir + "/tallies", state.Key(conversation, thing)}
}

// Started reports whether anything has been counted.
func (t Tally) Started() bool { return fspath.Lexists(t.dir + "/" + t.name) }

// Reset forgets the count.
func (t Tally) Reset() { _ = os.Remove(t.dir + "/" + t.name) } // There need be none.

// Add counts a call and returns the count. A gate that is registered twice
// sees each call twice: seen is true the second time, and nothing is added.
// An empty call is never taken for another.
func (t Tally) Add(call string) (count int, seen bool, err error) {
	f, err := filelock.Create(t.dir+"/"+t.name, os.O_APPEND, filelock.Exclusive)
	if err != nil {
		return 0, false, err
	}
	defer f.Close()
	marks, err := text.ReadAll(f)
	if err != nil {
		return 0, false, err
	}
	mark := []byte(state.Key(call)[:markSize-1] + "\n")
	count, seen = len(marks)/markSize, call != "" && bytes.Contains(marks, mark)
	if seen || count >= mostCounted {
		return count, seen, nil
	}
	_, err = f.Write(mark)
	state.Tidy(t.dir, time.Now().Add(-tallyLife))
	return count + 1, false, err
}
