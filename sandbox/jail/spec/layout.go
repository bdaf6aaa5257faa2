package spec

import (
	"cmp"
	"io/fs"
	"os"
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
func NewLayout(spec *Spec, builtIn ...Rule) *Layout {
	l := &Layout{Access: map[string]Access{}, drafts: map[string]bool{}}
	rules, seen := builtIn, resolver{}
	for i, paths := range [][]string{slices.Concat(spec.Read, spec.Sockets), spec.Write, spec.Protected, spec.Hidden} {
		for _, path := range paths {
			if r, ok := seen.resolve(path); ok {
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

// Resolve returns a Rule without an Access for a path, if that exists.
func Resolve(path string) (Rule, bool) { return resolver{}.resolve(path) }

// resolver follows links as the kernel does, and remembers what it has seen,
// since a Spec's paths share most of their parents.
type resolver map[string]node

type node struct {
	exists, dir bool
	target      string
}

func (seen resolver) lookup(path string) node {
	n, ok := seen[path]
	if ok {
		return n
	}
	if info, err := os.Lstat(path); err == nil {
		n = node{exists: true, dir: info.IsDir()}
		if info.Mode()&fs.ModeSymlink != 0 {
			n.target, err = os.Readlink(path)
			n.exists = err == nil
		}
	}
	seen[path] = n
	return n
}

func (seen resolver) resolve(path string) (Rule, bool) {
	const maxLinks = 40
	r := Rule{Path: "/", Dir: true}
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		if name == "" {
			continue
		}
		next := filepath.Join(r.Path, name)
		switch n := seen.lookup(next); {
		case !n.exists || len(r.via) > maxLinks:
			return r, false
		case n.target == "":
			r.Path, r.Dir = next, n.dir
		default:
			r.via = append(r.via, Link{next, n.target})
			path = n.target + "/" + path
			if filepath.IsAbs(n.target) {
				r.Path = "/"
			}
		}
	}
	return r, true
}
