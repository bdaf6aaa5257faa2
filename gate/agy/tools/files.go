package tools

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
)

// pathArguments name a file in one tool or another. Every one that a call has is judged:
// otherwise the agent could add a harmless one, and have that judged in place of the one that agy reads.
var pathArguments = []string{"Path", "AbsolutePath", "TargetFile", "DirectoryPath", "SearchDirectory", "SearchPath", "File"}

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

func (a *analysis) file(kind effect.Kind, extent effect.Extent) error {
	var names []string
	for _, argument := range pathArguments {
		if name := a.args.Text(argument); name != "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return errors.New("the call names no path")
	}
	return a.paths(names, kind, extent)
}

func (a *analysis) paths(names []string, kind effect.Kind, extent effect.Extent) error {
	a.Summary = strings.Join(names, " ")
	for _, name := range names {
		if err := a.touch(effect.Effect{Kind: kind, Extent: extent}, name); err != nil {
			return err
		}
	}
	return nil
}

// touch records e on every file that name could mean.
func (a *analysis) touch(e effect.Effect, name string) (err error) {
	if len(name) > maxPath || strings.ContainsRune(name, 0) {
		return errors.New("a path is longer than 4096 bytes or holds a NUL")
	}
	e.Detail = name
	a.vetPath(name)
	for _, reading := range a.readings(name) {
		if !path.IsAbs(reading) && a.Dir == "" {
			a.emit(e)
			continue
		}
		if e.Link, err = fspath.Resolve(a.Dir, reading, false); err == nil {
			e.Path, err = fspath.Resolve("/", e.Link, true)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if e.Link == e.Path {
			e.Link = ""
		}
		a.emit(e)
	}
	return nil
}

func (a *analysis) fetch(address string) error {
	a.Summary = address
	trimmed := strings.TrimSpace(address)
	if isFileURL(trimmed) || path.IsAbs(trimmed) {
		// A space at the end may be part of a file's name.
		return a.paths(slices.Compact([]string{trimmed, strings.TrimLeftFunc(address, unicode.IsSpace)}), effect.Read, effect.Exact)
	}
	address = trimmed
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	e := effect.Effect{Kind: effect.Fetch, Detail: address}
	if u, err := url.Parse(address); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		e.Host = strings.ToLower(u.Host)
	}
	a.emit(e)
	return nil
}
