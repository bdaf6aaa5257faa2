package spec

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Resolver follows links as the kernel does, and remembers what it has seen, since a Spec's paths share most of their parents.
type Resolver map[string]node

type node struct {
	exists, dir bool
	target      string
}

// Resolve returns a Rule without an Access for a path, if that exists.
func Resolve(path string) (Rule, bool) { return Resolver{}.Resolve(path) }

// Resolve is like the function.
func (seen Resolver) Resolve(path string) (Rule, bool) {
	const maxLinks = 40
	r := Rule{Path: "/", Dir: true}
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		if name == "" || name == "." {
			continue
		}
		next := strings.TrimSuffix(r.Path, "/") + "/" + name
		if name == ".." {
			next = filepath.Dir(r.Path)
		}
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

// Entered reports whether any path so far has led to, or through, a resolved one.
func (seen Resolver) Entered(path string) bool { return seen[path].exists }

func (seen Resolver) lookup(path string) node {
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
