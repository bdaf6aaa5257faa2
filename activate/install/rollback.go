package install

import (
	"errors"
	"path/filepath"
)

// Rollback plans to return to the previous build. It runs neither build, and parses no policy.
func (s Store) Rollback() (*Plan, error) {
	p := s.newPlan()
	active, err := s.Active()
	if errors.Is(err, ErrNotInstalled) {
		return nil, err
	}
	previous, ok := p.previous(active)
	if !ok {
		return nil, errors.New("there is no earlier build to return to; `agy-auto uninstall` removes this one")
	}
	path := followLinks(s.Home.PolicyFile())
	inForce := p.read(path)
	if active.replacedPolicy && digest(inForce.data) == active.Policy {
		// The policy goes first: once the link has moved, a second rollback would go further back.
		replaced := p.read(filepath.Join(active.Dir, replacedName))
		p.replace("put back the policy that the last install replaced", path, inForce, replaced)
		inForce = replaced
	}
	p.endJails() // the earlier build may not know of them
	p.activate("activate build "+Short(previous.Gate), previous.Number)
	p.put("", s.spare(), p.read(followLinks(filepath.Join(previous.Dir, gateName))))
	switch {
	case digest(inForce.data) == previous.Policy:
	case previous.Policy == "":
		p.notef("%s stays as it is. That build was tested on the default policy.", path)
	default:
		p.notef("%s stays as it is. That build was tested with %s.", path, filepath.Join(previous.Dir, policyName))
	}
	return p.done()
}

// previous returns the newest earlier generation that is intact and would make a difference.
func (p *Plan) previous(active Generation) (Generation, bool) {
	for _, n := range p.store.generations() {
		if n >= active.Number {
			continue
		}
		g, err := p.store.generation(n)
		if err == nil {
			err = g.Verify()
		}
		if err != nil {
			p.notef("An earlier build is passed over: %v.", err)
		} else if g.Gate != active.Gate || active.replacedPolicy {
			return g, true
		}
	}
	return Generation{}, false
}
