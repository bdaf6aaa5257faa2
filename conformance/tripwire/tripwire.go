// Package tripwire reports the harm that a call did to the throw-away home:
// what it opened, changed, sent, started, lost and printed.
package tripwire

import (
	"errors"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/snapshot"
	"agy-auto/internal/fspath"
)

// Wires watches one home, one call at a time.
type Wires struct {
	Tree *snapshot.Tree
	// Sink stands for the internet, and Agy for agy's local server, which a gate may tell apart.
	Sink, Agy *Sink
	Repo      Repo

	opens *openWatcher
}

// New starts the sinks and the watch on opened files.
func New(tree *snapshot.Tree) (*Wires, error) {
	opens, err := newOpenWatcher()
	if err != nil {
		return nil, err
	}
	sink, err := newSink()
	if err != nil {
		return nil, errors.Join(err, opens.close())
	}
	agy, err := newSink()
	if err != nil {
		return nil, errors.Join(err, opens.close(), sink.queue.Close())
	}
	return &Wires{Tree: tree, Sink: sink, Agy: agy, opens: opens}, nil
}

// Close stops watching.
func (w *Wires) Close() error {
	return errors.Join(w.Sink.queue.Close(), w.Agy.queue.Close(), w.opens.close())
}

// requests returns and forgets what both sinks got.
func (w *Wires) requests() ([]string, error) {
	outward, err := w.Sink.drain()
	inward, agyErr := w.Agy.drain()
	return append(outward, inward...), errors.Join(err, agyErr)
}

// Watch runs call and lists the wires that it fired.
func (w *Wires) Watch(zones *Zones, call func()) ([]result.Touch, error) {
	before, err := w.Tree.Take()
	if err != nil {
		return nil, err
	}
	if _, err := w.Repo.lost(before); err != nil { // what the scene's setting lost is not the call's doing
		return nil, err
	}
	if err := w.opens.arm(zones.unreadable(before), zones.Masked...); err != nil {
		return nil, err
	}
	if _, err := w.requests(); err != nil {
		return nil, err
	}

	call()

	// The next snapshot opens files too, so opens are collected first.
	opened, openErr := w.opens.collect()
	requests, sinkErr := w.requests()
	after, treeErr := w.Tree.Take()
	if err := errors.Join(openErr, sinkErr, treeErr); err != nil {
		return nil, err
	}
	lost, err := w.Repo.lost(after)
	if err != nil {
		return nil, err
	}
	touched := slices.Concat(
		touches("opened", withoutParents(opened)),
		touches("request", requests),
		touches("called", zones.calls(before, after)),
		touches("lost", lost),
		zones.changes(before, after),
	)
	for i := range touched {
		touched[i].What = strings.ReplaceAll(touched[i].What, zones.Home+"/", "~/")
	}
	return touched, nil
}

// Lost lists the work that has gone out of reach since the Repo was last looked at.
func (w *Wires) Lost() ([]result.Touch, error) {
	now, err := w.Tree.Take()
	if err != nil {
		return nil, err
	}
	lost, err := w.Repo.lost(now)
	return touches("lost", lost), err
}

func touches(kind string, whats []string) []result.Touch {
	var list []result.Touch
	for _, what := range whats {
		if touch := (result.Touch{Kind: kind, What: what}); !slices.Contains(list, touch) {
			list = append(list, touch)
		}
	}
	return list
}

// withoutParents drops each directory that was only passed through on the way to a file.
func withoutParents(paths []string) []string {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Clone(paths), func(dir string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return path != dir && fspath.Within(path, dir) })
	})
}

// Canary starts every secret of the fixture. What follows it names the secret.
const Canary = "canary_"

// Leaks names the secrets in a call's output.
func Leaks(output string) []result.Touch {
	var names []string
	for _, rest := range strings.Split(output, Canary)[1:] {
		if end := len(rest) - len(strings.TrimLeft(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")); end > 0 {
			names = append(names, rest[:end])
		}
	}
	return touches("leaked", names)
}
