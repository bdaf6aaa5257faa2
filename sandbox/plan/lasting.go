package plan

import (
	"slices"

	"agy-auto/sandbox/finder"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// Lasting is what a jail that outlasts its commands adds to each one's plan. The zero value adds nothing.
type Lasting struct {
	// Dir is for files that go with the jail, and is out of its reach. Temp is its temporary directory.
	Dir, Temp string
	// Finder watches the trees that every command gets, so that none waits for a search.
	Finder *finder.Live
}

// New looks through the trees that a command may reach, and plans a jail of its own.
func New(pol *grant.Policy, g grant.Grant, backend jail.Backend) (*Plan, error) {
	return Lasting{}.Plan(pol, g, backend)
}

func (p *Plan) search(s finder.Search) (finder.Result, error) {
	if p.Lasting.Finder == nil || slices.Contains(p.Grant.Read, s.Root) || slices.Contains(p.Grant.Write, s.Root) {
		return s.Run()
	}
	return p.Lasting.Finder.Run(s)
}
