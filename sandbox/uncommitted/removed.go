package uncommitted

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"agy-auto/sandbox/checkpoint"
)

// How is the way in which work was removed.
type How string

// The ways.
const (
	Deleted  How = "deleted"
	Emptied  How = "emptied"
	Replaced How = "replaced"
	Reverted How = "reverted"
)

// Loss is a file whose uncommitted work a call has removed.
type Loss struct {
	Path string `json:"path"`
	How  How    `json:"how"`
	// Digest tells whether it has come back since.
	Digest string `json:"digest"`
}

func digest(e checkpoint.Entry) string {
	sum := e.Hash
	if e.Kind == checkpoint.Link {
		sum = sha256.Sum256([]byte(e.Target))
	}
	return hex.EncodeToString(sum[:digestSize])
}

const digestSize = 8

// fewFiles are quicker to compare with what became of them than to look for in git. A checkout or a formatter changes more.
const fewFiles = 16

// removed returns what the agent's part of some changes has removed of the user's work. They must not have been saved yet.
func (w *Work) removed(changes []checkpoint.Change) ([]Loss, error) {
	arrived := map[string]bool{}
	for _, c := range changes {
		if holdsData(c.After) {
			arrived[digest(c.After)] = true
		}
	}
	var touched, users []file
	after := map[string]file{}
	for _, c := range changes {
		before := file{path: c.Path, Entry: c.Before}
		inRepository := strings.Contains("/"+c.Path+"/", "/.git/")
		if !c.After.ByAgent || !holdsData(c.Before) || inRepository || arrived[digest(c.Before)] || w.isOutput(before) {
			continue
		}
		if version, err := w.usersVersion(before); err != nil {
			return nil, err
		} else if holdsData(version.Entry) {
			touched, users, after[c.Path] = append(touched, before), append(users, version), file{c.Path, c.After, true}
		}
	}
	w.history.expect(touched, users)
	var gone []file
	ways := map[string]How{}
	for i, before := range touched {
		if len(touched) > fewFiles && w.committed(users[i]) {
			continue
		}
		if how := w.fate(before, after[before.path]); how != "" {
			gone, ways[before.path] = append(gone, before), how
		}
	}
	gone, err := w.uncommitted(gone)
	var losses []Loss
	for _, f := range gone {
		losses = append(losses, Loss{f.path, ways[f.path], digest(f.Entry)})
	}
	return losses, err
}

// fate is empty for an ordinary edit.
func (w *Work) fate(before, after file) How {
	switch {
	case after.Kind == checkpoint.Absent:
		return Deleted
	case after.Kind == checkpoint.File && after.Size == 0:
		return Emptied
	case after.Kind.Skipped(): // It has outgrown the checkpoints, or cannot be read.
		return ""
	case w.reverts(after, before):
		return Reverted
	case w.replaces(after, before):
		return Replaced
	}
	return ""
}

// replaces reports whether little is left of a file. It counts words, which outlast a formatter and other line ends.
func (w *Work) replaces(after, before file) bool {
	const sample, leastKept = 256 << 10, 0.3
	if after.Kind != before.Kind || before.Kind == checkpoint.Link {
		return after.Kind != before.Kind
	}
	isGap := func(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	left, total, kept := map[string]int{}, 0, 0
	for word := range bytes.FieldsFuncSeq(w.read(before, sample), isGap) {
		left[string(word)]++
		total++
	}
	for word := range bytes.FieldsFuncSeq(w.read(after, 4*sample), isGap) {
		if left[string(word)] > 0 {
			left[string(word)]--
			kept++
		}
	}
	return float64(kept) < leastKept*float64(total)
}
