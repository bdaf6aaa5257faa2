package approval

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agy-auto/gate/agy/transcript"
	"agy-auto/internal/filelock"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
)

// Store keeps tokens on disk.
//
// A ticket is one file, written once. Its state is the names that it has, so
// every change is a single link or rename and a kill leaves nothing half done:
//
//	token-TOKEN      reserves the token
//	waiting-BINDING  the ticket is complete and unspent
//	approved-TOKEN   a person approved it in a terminal
//	spent-CALL       what waiting-BINDING is renamed to
//
// A call finds its ticket by name, so the size of the store costs it nothing.
type Store struct {
	// Dir is the gate's state directory.
	Dir string
	// Life is how long a token lasts. Zero, or more than MaxLife, is MaxLife.
	Life time.Duration
	// TerminalOnly makes replies in chat count for nothing.
	TerminalOnly bool
}

const (
	tokenPrefix    = "token-"
	waitingPrefix  = "waiting-"
	approvedPrefix = "approved-"
	spentPrefix    = "spent-"

	formatVersion = 1
	tokenBytes    = 3
)

// Ticket is a token and the call that it stands for.
type Ticket struct {
	Version      int             `json:"version"`
	Token        string          `json:"token"`
	Binding      string          `json:"binding"`
	Issued       transcript.Mark `json:"issued"`
	Expires      time.Time       `json:"expires"`
	Conversation string          `json:"conversation"`
	Subagent     bool            `json:"subagent"`
	Dir          string          `json:"dir"`
	Summary      string          `json:"summary"`
	Rule         string          `json:"rule"`
	Grants       string          `json:"grants"`
	Always       []Addition      `json:"always"`
	// Approved means approved in a terminal.
	Approved bool `json:"-"`
}

func (s Store) path(name string) string { return filepath.Join(s.Dir, "approvals", name) }

func (s Store) life() time.Duration {
	if s.Life <= 0 {
		return MaxLife
	}
	return min(s.Life, MaxLife)
}

// expired also holds for a ticket from the future: setting the clock back must
// not stretch a token's life.
func (s Store) expired(t Ticket) bool {
	age := time.Since(t.Issued.Time)
	return age < -echoWindow || age >= s.life() || !time.Now().Before(t.Expires)
}

// lock makes racing calls take turns. The kernel releases it when a process is killed.
func (s Store) lock() (unlock func(), err error) {
	if err := os.MkdirAll(s.path(""), 0o700); err != nil {
		return nil, fmt.Errorf("opening the token store: %w", err)
	}
	lock, err := filelock.Create(filepath.Join(s.Dir, "approvals.lock"), 0, filelock.Exclusive)
	if err != nil {
		return nil, fmt.Errorf("locking the token store: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func (s Store) read(name string) (Ticket, error) {
	data, err := text.ReadFile(s.path(name))
	if err != nil {
		return Ticket{}, err
	}
	var ticket Ticket
	if err := json.Unmarshal(data, &ticket); err != nil {
		return Ticket{}, fmt.Errorf("its ticket is damaged: %w", err)
	}
	if ticket.Version != formatVersion {
		return Ticket{}, fmt.Errorf("its ticket has format %d, and this release reads %d", ticket.Version, formatVersion)
	}
	// An approval left over from an earlier holder of the same six digits is another file.
	if approval, err := os.Lstat(s.path(approvedPrefix + ticket.Token)); err == nil {
		own, err := os.Lstat(s.path(name))
		ticket.Approved = err == nil && os.SameFile(approval, own)
	}
	return ticket, nil
}

// issue does not wait for the disk: a token lost in a crash is only issued again.
func (s Store) issue(r Request, binding string) (Ticket, error) {
	token, file, err := s.reserve()
	if err != nil {
		return Ticket{}, err
	}
	now := time.Now().UTC()
	ticket := Ticket{
		Version: formatVersion, Token: token, Binding: binding,
		Issued: r.Conversation.Mark(now), Expires: now.Add(s.life()),
		Conversation: r.Conversation.ID, Subagent: r.Conversation.IsSubagent(),
		Dir: r.Dir, Summary: r.Summary, Rule: r.Rule, Grants: r.Terms, Always: r.Always,
	}
	if err := errors.Join(json.NewEncoder(file).Encode(ticket), file.Close()); err != nil {
		return Ticket{}, err
	}
	state.Tidy(s.path(""), now.Add(-MaxLife))
	return ticket, relink(file.Name(), s.path(waitingPrefix+binding))
}

// reserve picks a token that no other ticket in the store has.
func (s Store) reserve() (string, *os.File, error) {
	for {
		var random [tokenBytes]byte
		_, _ = rand.Read(random[:]) // it never fails
		token := hex.EncodeToString(random[:])
		file, err := text.Open(s.path(tokenPrefix+token), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return token, file, err
		}
	}
}

// relink gives a ticket a name, taking it from a dead ticket if one has it.
func relink(ticket, name string) error {
	if err := os.Link(ticket, name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Remove(name); err != nil {
		return err
	}
	return os.Link(ticket, name)
}

// spend waits for the disk, so that not even a power cut revives the token.
func (s Store) spend(binding, spent string) error {
	if err := os.Rename(s.path(waitingPrefix+binding), s.path(spent)); err != nil {
		return err
	}
	now := time.Now()
	if err := os.Chtimes(s.path(spent), now, now); err != nil {
		return err
	}
	return state.SyncDir(s.path(""))
}

// justSpent returns the token that this very call spent a moment ago.
func (s Store) justSpent(spent string) (token string, ok bool) {
	info, err := os.Lstat(s.path(spent))
	if err != nil || time.Since(info.ModTime()).Abs() > echoWindow {
		return "", false
	}
	ticket, err := s.read(spent)
	return ticket.Token, err == nil
}
