package guard

import (
	"crypto/rand"
	"errors"
	"path"
)

// configWatch returns the watch on a git configuration file, and whether it is kept. A new one has found nothing there.
func (g *Guard) configWatch(base, name string) (w *watch, kept bool, err error) {
	for _, w := range g.watches {
		if w.part == gitConfig && path.Join(w.root.Name(), w.name) == path.Join(base, name) {
			return w, true, nil
		}
	}
	root, err := g.root(base)
	return &watch{root: root, name: name, part: gitConfig, was: tree{}}, false, err
}

// Config returns a git configuration file as the guard would leave it: with nothing new in it but harmless settings.
func (g *Guard) Config(base, name string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w, _, err := g.configWatch(base, name)
	if err != nil {
		return "", err
	}
	return w.repair(w.read(), nil)[w.name].text, nil
}

// SetConfig writes a git configuration file, and keeps it so from now on.
func (g *Guard) SetConfig(base, name, text string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	w, kept, err := g.configWatch(base, name)
	if err != nil {
		return err
	}
	// A full disk must not leave the file empty.
	draft := w.name + ".agy-" + rand.Text()
	if err = w.root.WriteFile(draft, []byte(text), 0o600); err == nil {
		err = w.root.Rename(draft, w.name)
	}
	if err != nil {
		return errors.Join(err, w.root.Remove(draft))
	}
	if w.was = (tree{w.name: {mode: 0o600, text: text}}); !kept {
		g.watches = append(g.watches, w)
	}
	return nil
}
