package jail

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// access is what a rule makes of a path. Of two rules for one path the greater wins.
type access int

const (
	absent access = iota
	scratch
	readable
	writable
	protected
	hidden
)

// rule is a path of a Spec with its links resolved.
type rule struct {
	path   string
	access access
	dir    bool
	// via holds the links that were followed on the way to path.
	via []link
}

type link struct{ path, target string }

// layout holds the rules that make a difference, parents first.
type layout struct {
	rules  []rule
	access map[string]access
	// links are the ways by which the Spec's visible paths were named.
	links []link
}

func newLayout(spec *Spec, builtIn ...rule) *layout {
	l := &layout{access: map[string]access{}}
	rules, seen := builtIn, resolver{}
	for i, paths := range [][]string{slices.Concat(spec.Read, spec.Sockets), spec.Write, spec.Protected, spec.Hidden} {
		for _, path := range paths {
			if r, ok := seen.resolve(path); ok {
				r.access = readable + access(i)
				rules = append(rules, r)
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.access, b.access))
	})
	for _, r := range rules {
		l.add(r)
	}
	return l
}

func (l *layout) add(r rule) {
	around, _ := l.at(r.path)
	shown := around == readable || around == writable || around == protected
	switch r.access {
	case readable, writable:
		l.links = append(l.links, r.via...)
		if around == writable || shown && r.access == readable {
			return
		}
	case protected:
		if around != writable {
			return
		}
	case hidden:
		if !shown {
			return
		}
	}
	if last := len(l.rules) - 1; last >= 0 && l.rules[last].path == r.path {
		l.rules = l.rules[:last]
	}
	l.rules = append(l.rules, r)
	l.access[r.path] = r.access
}

// at returns the access at a resolved path, and the path of the rule that gives it.
func (l *layout) at(path string) (access, string) {
	for {
		if a, ok := l.access[path]; ok || path == "/" {
			return a, path
		}
		path = filepath.Dir(path)
	}
}

// inWritableTree is true also of what is protected or hidden in one.
func (l *layout) inWritableTree(path string) bool {
	for l.access[path] != writable && path != "/" {
		path = filepath.Dir(path)
	}
	return l.access[path] == writable
}

// pins lists the writable directories and links that lead to a protected or
// hidden path, by the writable tree that holds them. Moving one would put
// something else at that path.
func (l *layout) pins() map[string][]string {
	pins, seen := map[string][]string{}, map[string]bool{}
	climb := func(path string) {
		for ; !seen[path]; path = filepath.Dir(path) {
			seen[path] = true
			if a, tree := l.at(path); a == writable && tree != path {
				pins[tree] = append(pins[tree], path)
			}
		}
	}
	for _, r := range l.rules {
		if r.access >= protected {
			climb(filepath.Dir(r.path))
			for _, via := range r.via {
				climb(via.path)
			}
		}
	}
	return pins
}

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

func (seen resolver) resolve(path string) (rule, bool) {
	const maxLinks = 40
	r := rule{path: "/", dir: true}
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		if name == "" {
			continue
		}
		next := filepath.Join(r.path, name)
		switch n := seen.lookup(next); {
		case !n.exists || len(r.via) > maxLinks:
			return r, false
		case n.target == "":
			r.path, r.dir = next, n.dir
		default:
			r.via = append(r.via, link{next, n.target})
			path = n.target + "/" + path
			if filepath.IsAbs(n.target) {
				r.path = "/"
			}
		}
	}
	return r, true
}
