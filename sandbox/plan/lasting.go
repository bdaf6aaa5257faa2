package plan

import (
	"context"
	"os"
	"slices"
	"sync"

	"agy-auto/internal/fspath"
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
	// Memory holds what one command has worked out, and the next need not.
	Memory *sync.Map
	// Life ends with the jail. A program that is run for it outside holds Tether open, so that the jail's end waits for it.
	Life   context.Context
	Tether *os.File
}

// Recall returns what Remember was given for a key, or nil.
func (l Lasting) Recall(key string) (value any) {
	if l.Memory != nil {
		value, _ = l.Memory.Load(key)
	}
	return value
}

// Remember keeps a value for as long as the jail lasts.
func (l Lasting) Remember(key string, value any) {
	if l.Memory != nil {
		l.Memory.Store(key, value)
	}
}

// New looks through the trees that a command may reach, and plans a jail of its own.
func New(pol *grant.Policy, g grant.Grant, backend jail.Backend) (*Plan, error) {
	return Lasting{}.Plan(pol, g, backend)
}

// Watch has the Finder look through the projects ahead of the first command, which then need not wait for that.
func (l Lasting) Watch(pol *grant.Policy, where grant.Where) {
	p := &Plan{Grant: grant.Grant{Where: where}, Policy: pol, Lasting: l}
	_, _ = p.Scan(where.Projects...) // The command's own plan meets any error again.
}

func (p *Plan) search(s finder.Search) (finder.Result, error) {
	if p.Lasting.Finder == nil || slices.Contains(p.Grant.Read, s.Root) || slices.Contains(p.Grant.Write, s.Root) {
		return s.Run()
	}
	return p.Lasting.Finder.Run(s)
}

// OutsidePath returns where a path of the jail lies outside it. The two differ only for what exists in the jail's own /tmp.
func (p *Plan) OutsidePath(file string) string {
	private := p.Base.Temp != "" && !p.Base.Backend.Gaps().Has(jail.NoPrivateTmp)
	if !private || !fspath.Within(file, "/tmp") || fspath.WithinAny(file, slices.Concat(p.Base.Read, p.Base.Write)) {
		return file
	}
	outside := p.Base.Temp + file[len("/tmp"):]
	if _, err := os.Lstat(outside); err != nil {
		return file
	}
	return outside
}

// Writable lists the trees in which jailed code writes, or would but for a read-only run.
func (p *Plan) Writable() []string {
	trees := slices.Concat(p.Base.Write, p.Grant.Where.Projects)
	if p.Base.Temp != "" {
		trees = append(trees, p.Base.Temp)
	}
	return trees
}
