// Package fspath resolves and compares absolute paths as the kernel and the file system would.
package fspath

import (
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"
)

// maxLinks is Linux's limit on the links followed in one path.
const maxLinks = 40

// ErrLinkLoop reports a path that the kernel would refuse with ELOOP.
var ErrLinkLoop = errors.New("too many levels of symbolic links")

// Resolve returns the absolute path that name reaches from the absolute
// directory dir, taking links and ".." in order. Parts that do not exist are
// kept as they are spelled. The last part is followed if follow is set or name
// ends in a slash.
//
// Paths such as /proc/self and /dev/fd mean something else in each process, so
// they are not followed, and nothing leads back out of them.
func Resolve(dir, name string, follow bool) (string, error) {
	return ResolveWith(dir, name, follow, readlink)
}

// readlink is os.Readlink without its buffer and its error on the heap: most paths are no links.
func readlink(p, _ string) (target string, isLink bool) {
	var buffer [maxPath]byte
	n, err := syscall.Readlink(p, buffer[:])
	for errors.Is(err, syscall.EINTR) {
		n, err = syscall.Readlink(p, buffer[:])
	}
	return string(buffer[:max(n, 0)]), err == nil
}

// Spellings lists an absolute path, and what is left of it after each link in it has been followed. The last is resolved.
func Spellings(name string) (spellings []string) {
	resolved, err := ResolveWith("/", name, true, func(p, rest string) (string, bool) {
		target, isLink := readlink(p, rest)
		if isLink {
			spellings = append(spellings, path.Join(p, rest))
		}
		return target, isLink
	})
	if err != nil {
		return spellings
	}
	return append(spellings, resolved)
}

// ResolveAround resolves an absolute path, unless it passes a link in one of the trees, be it by way of another link.
func ResolveAround(trees []string, name string) (string, bool) {
	passes := false
	resolved, err := ResolveWith("/", name, true, func(p, _ string) (string, bool) {
		target, isLink := readlink(p, "")
		passes = passes || isLink && WithinAny(path.Dir(p), trees)
		return target, isLink
	})
	if err != nil || passes {
		return "", false
	}
	return resolved, true
}

// Beyond reports whether an absolute path neither lies in the trees nor passes a link in them, so that writing to them cannot change it.
func Beyond(trees []string, name string) bool {
	target, ok := ResolveAround(trees, name)
	return ok && path.IsAbs(name) && !WithinAny(target, trees)
}

// ResolveWith is Resolve over another view of the file system. readlink is given
// each path on the way, and the part of name that is still to be resolved.
func ResolveWith(dir, name string, follow bool, readlink func(p, rest string) (target string, isLink bool)) (string, error) {
	if !path.IsAbs(name) {
		name = dir + "/" + name
	}
	resolved, links := "/", 0
	for name != "" {
		part, rest, more := strings.Cut(name, "/")
		name = rest
		if part == "" || part == "." {
			continue
		}
		if part == ".." {
			resolved = path.Dir(resolved)
			continue
		}
		next := join(resolved, part)
		if len(next) > maxPath {
			return "", ErrTooLong
		}
		if perProcess(next) {
			return path.Join(next, path.Clean("/"+rest)), nil
		}
		if !more && !follow {
			return next, nil
		}
		target, isLink := readlink(next, rest)
		if !isLink {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return "", ErrLinkLoop
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		name = target + "/" + rest
	}
	return resolved, nil
}

// Child returns the path of an entry in a resolved directory. plain says that it is resolved too, unless it is a link.
func Child(dir, name string) (p string, plain bool) {
	p = join(dir, name)
	return p, dir != "" && name != "" && name != "." && name != ".." && len(p) <= maxPath && !Within(p, "/proc") && !Within(p, "/dev")
}

// maxPath is Linux's PATH_MAX. Links past it cannot be read by their full path.
const maxPath = 4096

// ErrTooLong reports a path that is too long to be examined.
var ErrTooLong = errors.New("file name too long")

func perProcess(p string) bool {
	switch p {
	case "/proc/self", "/proc/thread-self", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr":
		return true
	}
	return false
}

// Within reports whether the clean absolute path p is dir or lies beneath it.
func Within(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Overlap reports whether either path is Within the other.
func Overlap(a, b string) bool { return Within(a, b) || Within(b, a) }

// Rel returns p as seen from dir, if it is Within dir. For dir itself that is empty.
func Rel(p, dir string) (string, bool) {
	if !Within(p, dir) {
		return "", false
	}
	return strings.TrimPrefix(p[len(dir):], "/"), true
}

// Under returns the path that name, which may be absolute, has from dir. It leaves ".." alone, since that may follow a link.
func Under(dir, name string) string {
	if strings.HasPrefix(name, "/") || dir == "" {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// WithinAny reports whether p is Within one of dirs.
func WithinAny(p string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(p, dir) })
}

// join is path.Join for a clean directory and a single name.
func join(dir, name string) string {
	if dir == "/" {
		return "/" + name
	}
	return dir + "/" + name
}
