package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kept is a generation in the store, as a list shows it.
type Kept struct {
	Generation
	Installed time.Time
	Active    bool
	// Fault says why it cannot be activated.
	Fault error
}

// Kept returns the generations, newest first.
func (s Store) Kept() (kept []Kept) {
	for _, n := range s.generations() {
		k := Kept{Active: n == s.activeNumber()}
		if k.Generation, k.Fault = s.generation(n); k.Fault == nil {
			k.Fault = cmp.Or(k.Verify(), s.Accepted(k.Generation))
		}
		if info, err := os.Stat(filepath.Join(k.Dir, recordName)); err == nil {
			k.Installed = info.ModTime()
		}
		kept = append(kept, k)
	}
	return kept
}

// Rollback plans to activate the target: a generation's number, the start of a build's
// SHA-256 or, if empty, the previous build. It runs neither build, and parses no policy but the managed one.
func (s Store) Rollback(target string) (*Plan, error) {
	p := s.newPlan()
	if p.active == 0 {
		return nil, ErrNotInstalled
	}
	kept := s.Kept()
	to, err := p.choose(kept, target)
	if err != nil {
		return nil, err
	}
	// This link marks a rollback in progress. If one is cut short, the next finishes it instead of going further back.
	unfinished := generationLink(to.Number)
	moves := to.Number != p.active
	if moves {
		p.put("", s.rollbackLink(), unfinished)
	} else {
		unfinished = p.read(s.rollbackLink())
	}
	path := followLinks(s.Home.PolicyFile())
	found := p.read(path)
	policy := p.policyAt(kept, to.Number, found)
	p.replace(fmt.Sprintf("put back the policy that was in force with generation %d", to.Number), path, found, policy)
	if moves {
		p.endJails() // the other build may not know of them
	}
	p.activate(fmt.Sprintf("activate build %s, generation %d", Short(to.Gate), to.Number), to.Number)
	p.put("", s.spare(), p.read(followLinks(filepath.Join(to.Dir, gateName))))
	p.replace("", s.rollbackLink(), unfinished, node{})
	switch {
	case digest(policy.data) == to.Policy:
	case to.Policy == "":
		p.notef("%s stays as it is. That build was tested on the default policy.", path)
	default:
		p.notef("%s stays as it is. That build was tested with %s.", path, filepath.Join(to.Dir, policyName))
	}
	return p.done()
}

func (p *Plan) choose(kept []Kept, target string) (Generation, error) {
	usable := slices.DeleteFunc(slices.Clone(kept), func(k Kept) bool { return k.Fault != nil })
	cutShort := p.read(p.store.rollbackLink()).equal(generationLink(p.active))
	if target == "" && cutShort && slices.ContainsFunc(usable, func(k Kept) bool { return k.Active }) {
		p.notef("The last rollback was cut short, so this one finishes it.")
		target = strconv.Itoa(p.active)
	}
	if target == "" {
		return p.previous(kept)
	}
	const shortestHash = 7
	kept = append(usable, kept...) // Of several generations with one build, some may be damaged.
	i := slices.IndexFunc(kept, func(k Kept) bool {
		byHash := len(target) >= shortestHash && strings.HasPrefix(k.Gate, strings.ToLower(target))
		return byHash || strconv.Itoa(k.Number) == target
	})
	if i < 0 {
		return Generation{}, fmt.Errorf("%q is neither a generation nor the first %d or more digits of a build; `agy-auto rollback --list` shows them",
			target, shortestHash)
	}
	if kept[i].Fault != nil {
		return Generation{}, fmt.Errorf("generation %d cannot be activated: %w", kept[i].Number, kept[i].Fault)
	}
	return kept[i].Generation, nil
}

// previous returns the newest earlier generation that can be activated and would make a difference.
func (p *Plan) previous(kept []Kept) (Generation, error) {
	active, _ := p.store.Active() // a damaged one differs from every other
	for _, k := range kept {
		switch {
		case k.Number >= p.active:
		case k.Fault != nil:
			p.notef("Generation %d is passed over: %v.", k.Number, k.Fault)
		case k.Gate != active.Gate || active.replacedPolicy:
			return k.Generation, nil
		}
	}
	const none = "there is no earlier build to return to; `agy-auto rollback --list` shows all, " +
		"and `agy-auto uninstall` removes this one"
	return Generation{}, errors.New(strings.Join(append(p.Notes, none), "\n"))
}

// policyAt takes back, or repeats, what the installs between the active generation and
// the target did to the user's policy. A policy that the user has edited since stays.
func (p *Plan) policyAt(kept []Kept, target int, policy node) node {
	replaced := func(k Kept) node { return p.read(filepath.Join(k.Dir, replacedName)) }
	for _, k := range kept {
		if k.replacedPolicy && target < k.Number && k.Number <= p.active && digest(policy.data) == k.Policy {
			policy = replaced(k)
		}
	}
	for _, k := range slices.Backward(kept) {
		if k.replacedPolicy && p.active < k.Number && k.Number <= target && digest(policy.data) == digest(replaced(k).data) {
			policy = policy.holding(p.read(filepath.Join(k.Dir, policyName)).data)
		}
	}
	return policy
}
