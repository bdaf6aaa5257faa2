package spec

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Access is what a rule makes of a path. Of two rules for one path the greater wins.
type Access int

// The kinds of access.
const (
	Absent Access = iota
	Scratch
	Readable
	Writable
	Protected
	Hidden
)

// Rule is a path of a Spec with its links resolved.
type Rule struct {
	Path   string
	Access Access
	Dir    bool
	// Draft marks a writable tree that is not the machine's own, so that one inside it still needs its rule.
	Draft bool
	// via holds the links that were followed on the way to path.
	via []Link
}

// Link is a symbolic link.
type Link struct{ Path, Target string }

// Layout holds the rules that make a difference, parents first.
type Layout struct {
	Rules  []Rule
	Access map[string]Access
	// Links are the ways by which the Spec's visible paths were named.
	Links  []Link
	drafts map[string]bool
}

// NewLayout resolves a Spec's paths, and lays them over the back end's own rules.
func NewLayout(spec *Spec, builtIn ...Rule) *Layout { return Resolver{}.Layout(spec, builtIn...) }

// Layout is NewLayout.
func (seen Resolver) Layout(spec *Spec, builtIn ...Rule) *Layout {
	l := &Layout{Access: map[string]Access{}, drafts: map[string]bool{}}
	rules := builtIn
	for i, paths := range [][]string{slices.Concat(spec.Read, spec.Sockets), spec.Write, spec.Protected, spec.Hidden} {
		for _, path := range paths {
			if r, ok := seen.Resolve(path); ok {
				r.Access = Readable + Access(i)
				rules = append(rules, r)
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b Rule) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Access, b.Access))
	})
	for _, r := range rules {
		l.add(r)
	}
	return l
}

func (l *Layout) add(r Rule) {
	around, tree := l.At(r.Path)
	shown := around == Readable || around == Writable || around == Protected
	switch r.Access {
	case Readable, Writable:
		l.Links = append(l.Links, r.via...)
		if around == Writable && !l.drafts[tree] || shown && r.Access == Readable {
			return
		}
	case Protected:
		if around != Writable {
			return
		}
	case Hidden:
		if !shown {
			return
		}
	}
	if last := len(l.Rules) - 1; last >= 0 && l.Rules[last].Path == r.Path {
		l.Rules = l.Rules[:last]
	}
	l.Rules = append(l.Rules, r)
	l.Access[r.Path], l.drafts[r.Path] = r.Access, r.Draft
}

// At returns the access at a resolved path, and the path of the rule that gives it.
func (l *Layout) At(path string) (Access, string) {
	for {
		if a, ok := l.Access[path]; ok || path == "/" {
			return a, path
		}
		path = filepath.Dir(path)
	}
}

// InDraft reports whether the rule around a path is a draft's.
func (l *Layout) InDraft(path string) bool {
	_, tree := l.At(filepath.Dir(path))
	return l.drafts[tree]
}

// InWritableTree is true also of what is protected or hidden in one.
func (l *Layout) InWritableTree(path string) bool {
	for l.Access[path] != Writable && path != "/" {
		path = filepath.Dir(path)
	}
	return l.Access[path] == Writable
}

// Pins lists the writable directories and links that lead to a protected or
// hidden path, by the writable tree that holds them. Moving one would put
// something else at that path.
func (l *Layout) Pins() map[string][]string {
	pins, seen := map[string][]string{}, map[string]bool{}
	climb := func(path string) {
		for ; !seen[path]; path = filepath.Dir(path) {
			seen[path] = true
			if a, tree := l.At(path); a == Writable && tree != path {
				pins[tree] = append(pins[tree], path)
			}
		}
	}
	for _, r := range l.Rules {
		if r.Access >= Protected {
			climb(filepath.Dir(r.Path))
			for _, via := range r.via {
				climb(via.Path)
			}
		}
	}
	return pins
}

// Beyond returns the rules to mount, in order, where those of base are mounted already: the ones that base lacks, and the
// ones that these cover. It reports false if a rule of base would stay in view that l does not have.
func (l *Layout) Beyond(base *Layout) (rules []Rule, ok bool) {
	remounted := map[string]bool{}
	for _, r := range l.Rules {
		_, parent := l.At(filepath.Dir(r.Path))
		// What is writable may also differ in its pins, or be an overlay.
		if remounted[parent] || r.Access != base.Access[r.Path] || r.Access != Readable && r.Access != Hidden {
			remounted[r.Path], rules = true, append(rules, r)
		}
	}
	return rules, !slices.ContainsFunc(base.Rules, func(r Rule) bool {
		access, by := l.At(r.Path)
		return !remounted[by] && (by != r.Path || access != r.Access)
	})
}
