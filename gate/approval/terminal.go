package approval

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"agy-auto/gate/policy"
)

// find returns the ticket of a token that can still be used.
func (s Store) find(token string) (Ticket, error) {
	token = strings.ToLower(strings.TrimSpace(token))
	if len(token) != 2*tokenBytes || strings.Trim(token, "0123456789abcdef") != "" {
		return Ticket{}, fmt.Errorf("%q is not a token: a token is six hexadecimal digits", token)
	}
	ticket, err := s.read(tokenPrefix + token)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Ticket{}, fmt.Errorf("no call is waiting for token %s", token)
	case err != nil:
		return Ticket{}, fmt.Errorf("token %s: %w", token, err)
	case s.expired(ticket):
		return Ticket{}, fmt.Errorf("token %s has expired; the agent gets a new one when it tries again", token)
	}
	if waiting, err := s.read(waitingPrefix + ticket.Binding); err != nil || waiting.Token != token {
		return Ticket{}, fmt.Errorf("token %s has been used", token)
	}
	return ticket, nil
}

// Approve records a person's approval from a terminal.
func (s Store) Approve(token string) (Ticket, error) {
	unlock, err := s.lock()
	if err != nil {
		return Ticket{}, err
	}
	defer unlock()
	ticket, err := s.find(token)
	if err != nil || ticket.Approved {
		return ticket, err
	}
	ticket.Approved = true
	return ticket, relink(s.path(tokenPrefix+ticket.Token), s.path(approvedPrefix+ticket.Token))
}

// ApproveAlways adds the ticket's rules to a policy file, and approves it.
func (s Store) ApproveAlways(token, policyFile string) (Ticket, error) {
	ticket, err := s.find(token)
	if err != nil {
		return Ticket{}, err
	}
	if len(ticket.Always) == 0 {
		return Ticket{}, fmt.Errorf("no rule allows this call without allowing more, or none that a managed policy leaves to you; "+
			"approve it once with 'agy-auto approve %s'", ticket.Token)
	}
	for _, addition := range ticket.Always {
		if err := policy.Add(policyFile, addition.Table, addition.Key, addition.Value); err != nil {
			return Ticket{}, err
		}
	}
	return s.Approve(token)
}

// Waiting lists the tokens that can still be used, oldest first.
func (s Store) Waiting() ([]Ticket, error) {
	entries, err := os.ReadDir(s.path(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	tickets := []Ticket{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), waitingPrefix) {
			continue
		}
		if ticket, err := s.read(entry.Name()); err == nil && !s.expired(ticket) {
			tickets = append(tickets, ticket)
		}
	}
	slices.SortFunc(tickets, func(a, b Ticket) int { return a.Issued.Time.Compare(b.Issued.Time) })
	return tickets, nil
}
