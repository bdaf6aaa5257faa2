package suggest

import (
	"cmp"
	"hash/maphash"
	"slices"

	"agy-auto/conformance/replay"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/redact"
)

// Bounds on memory, whatever the logs hold.
const (
	mostGroups   = 20_000
	mostCauses   = 200
	mostDistinct = 2000
	exampleBytes = 300
)

// Usage is how often something was stopped, and how widely. Users and Projects count up to mostDistinct.
type Usage struct {
	Stops int `json:"stops"`
	// Approved is how often a person then let it through.
	Approved int `json:"approved"`
	Users    int `json:"users"`
	Projects int `json:"projects"`

	// These are sorted hashes.
	users, projects []uint64
}

func (u *Usage) merge(other Usage) {
	u.Stops, u.Approved = u.Stops+other.Stops, u.Approved+other.Approved
	u.users, u.projects = union(u.users, other.users), union(u.projects, other.projects)
	u.Users, u.Projects = len(u.users), len(u.projects)
}

func union(set, more []uint64) []uint64 {
	for _, member := range more {
		if i, found := slices.BinarySearch(set, member); !found && len(set) < mostDistinct {
			set = slices.Insert(set, i, member)
		}
	}
	return set
}

// tally groups stops. When it is full it forgets the rarer half, so the count of a group that came back is a lower bound.
type tally struct {
	origin replay.Origin
	seed   maphash.Seed

	entries, forgotten int
	total              Usage
	causes             map[string]*Group
	groups             map[groupKey]*Group
}

type groupKey struct {
	cause, subject, stays string
	line                  Line
}

func newTally(origin replay.Origin) *tally {
	return &tally{origin: origin, seed: maphash.MakeSeed(), causes: map[string]*Group{}, groups: map[groupKey]*Group{}}
}

func (t *tally) add(e *auditlog.Entry) {
	if t.entries++; e.Outcome == auditlog.Allowed && !e.Approved() {
		return
	}
	origin := t.origin.Of(e)
	// The same place in two homes is one project.
	project := fromHome(origin.Project, origin.Home)
	once := Usage{Stops: 1, users: t.set(cmp.Or(e.User, baseName(origin.Home))), projects: t.set(project)}
	if e.Approved() {
		once.Stops, once.Approved = 0, 1
	}
	t.total.merge(once)
	stops := stopsOf(e, origin)
	var counted []*Group
	for _, s := range stops {
		g := t.group(s)
		for _, counter := range []*Group{g, t.cause(s.cause)} {
			if !slices.Contains(counted, counter) {
				counter.merge(once)
				counted = append(counted, counter)
			}
		}
		if g.Example == "" {
			g.Example = redact.Cut(e.Call, exampleBytes)
		}
		if g.Stops+g.Approved == 1 && len(stops) == 1 && g.Line.opensPath() && e.Outcome != auditlog.Withheld {
			g.call = plainCommand(e, t.origin)
		}
	}
}

func (t *tally) set(member string) []uint64 {
	if member == "" {
		return nil
	}
	return []uint64{maphash.String(t.seed, member)}
}

func (t *tally) cause(name string) *Group {
	if t.causes[name] == nil && len(t.causes) >= mostCauses {
		name = "other"
	}
	if t.causes[name] == nil {
		t.causes[name] = &Group{Cause: name}
	}
	return t.causes[name]
}

func (t *tally) group(s stop) *Group {
	key := groupKey{line: cmp.Or(s.wider, s.line)}
	if s.stays != "" {
		key = groupKey{cause: s.cause, subject: s.subject, stays: s.stays}
	}
	g := t.groups[key]
	if g == nil {
		if len(t.groups) >= mostGroups {
			t.forgetRare()
		}
		g = &Group{Cause: s.cause, Subject: s.subject, Line: s.line, Stays: s.stays}
		t.groups[key] = g
	}
	if g.Line != s.line {
		g.Line = key.line
	}
	return g
}

func (t *tally) forgetRare() {
	rare := map[*Group]bool{}
	for _, g := range commonestFirst(t.groups)[mostGroups/2:] {
		rare[g], t.forgotten = true, t.forgotten+g.Stops
	}
	for key, g := range t.groups {
		if rare[g] {
			delete(t.groups, key)
		}
	}
}
