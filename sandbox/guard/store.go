package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
)

// Change is one that was undone.
type Change struct {
	Path string
	// Settings are those that were taken out of a git configuration, as KEY=VALUE.
	Settings []string
	// Kept is where the changed version is. It is empty if the file had been removed, or if there was no room.
	Kept string
	// Err says why the path could not be put right.
	Err error
}

// replace turns actual into allowed, and touches only the files that differ.
func (g *Guard) replace(root *os.Root, w *Watch, actual, allowed Tree) (changes []Change) {
	both := Tree{}
	maps.Copy(both, actual)
	maps.Copy(both, allowed)
	var done []string
	for _, name := range both.names() {
		now, there := actual[name]
		want, wanted := allowed[name]
		same, bothDirs := there == wanted && now == want, now.Mode.Type() == fs.ModeDir && want.Mode.Type() == fs.ModeDir
		if same || bothDirs || fspath.WithinAny(name, done) {
			continue
		}
		c := Change{Path: path.Join(w.Base, name)}
		if w.Kind == gitConfig && there && now.Mode.IsRegular() && wanted && want.Mode.IsRegular() {
			g.copy(name, actual) // git must never find it missing, so the store gets a copy.
			// A user's script may have run its next `git config` meanwhile, whose change must not be lost.
			again := w.read(root)
			if f, kept := again[name], w.config(again)[name]; f.Text != "" && f.Mode.IsRegular() && kept.Mode.IsRegular() {
				actual, now, want = again, f, kept
			}
			c.Settings, c.Err, c.Kept = dropped(now.Text, want.Text), rewrite(root, name, want), g.copy(name, actual)
		} else {
			if there {
				c.Kept, c.Err = g.TakeOut(root, name)
			}
			if c.Err == nil {
				c.Err = allowed.under(name).Write(root)
			}
		}
		done, changes = append(done, name), append(changes, c)
	}
	return changes
}

// place is the same for the same contents, so that code which plants a file over and over does not fill the store.
func (g *Guard) place(t Tree) string {
	var fields []string
	for _, name := range t.names() {
		if fields = append(fields, name, fmt.Sprint(t[name])); t[name].Mode&fs.ModeIrregular != 0 {
			fields = append(fields, rand.Text())
		}
	}
	dir := g.Store + "/" + state.Key(fields...)[:12]
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // If it exists, its age starts anew.
	return dir
}

// copy writes the tree at name to the store. It returns where that is, or nothing if it could not.
func (g *Guard) copy(name string, t Tree) string {
	dir := g.place(t)
	if fspath.Exists(dir + "/" + name) {
		return dir + "/" + name
	}
	draft := dir + "." + rand.Text()
	defer os.RemoveAll(draft)
	_ = os.MkdirAll(draft, 0o700) // Opening it fails if this did.
	root, err := os.OpenRoot(draft)
	if err != nil {
		return ""
	}
	defer root.Close()
	if _ = os.RemoveAll(dir); t.Write(root) != nil || os.Rename(draft, dir) != nil {
		return ""
	}
	return dir + "/" + name
}

// TakeOut moves a file or a tree to the store, and returns where it is now.
func (g *Guard) TakeOut(root *os.Root, name string) (kept string, err error) {
	t := Tree{}
	t.Add(root, name, true)
	restoreAccess(root, name+"/")
	parent, err := root.OpenFile(path.Dir(name), readFlags, 0)
	if err != nil {
		return "", err
	}
	defer parent.Close()
	kept = g.place(t) + "/" + name
	if os.MkdirAll(path.Dir(kept), 0o700) == nil && unix.Renameat(int(parent.Fd()), path.Base(name), unix.AT_FDCWD, kept) == nil {
		return kept, nil
	}
	// The store is on another file system, or is full. A rename needs no room, and puts the file out of effect at once.
	aside := "taken-out-" + strings.ToLower(rand.Text()[:8]) + "-" + path.Base(name) + ".kept"
	if info, err := root.Lstat(".git"); err == nil && info.IsDir() {
		restoreAccess(root, ".git/")
		aside = ".git/" + aside
	}
	if err := root.Rename(name, aside); err != nil {
		return "", err
	}
	moved, renamed := Tree{}, Tree{}
	moved.Add(root, aside, true)
	for inner, f := range moved {
		renamed[name+inner[len(aside):]] = f
	}
	if kept = g.copy(name, renamed); kept == "" {
		return path.Join(root.Name(), aside), nil
	}
	return kept, root.RemoveAll(aside)
}

// writeWhole gives a file all of its text at once, or leaves it as it is.
func writeWhole(root *os.Root, name string, f file) error {
	draft := name + ".agy-" + rand.Text()
	err := errors.Join(root.WriteFile(draft, []byte(f.Text), 0o600), root.Chmod(draft, f.Mode))
	if err == nil {
		err = root.Rename(draft, name)
	}
	_ = root.Remove(draft) // It is left only after an error.
	return err
}

// rewrite is writeWhole for a git configuration, which must change even on a full disk.
func rewrite(root *os.Root, name string, f file) error {
	if writeWhole(root, name, f) == nil {
		return nil
	}
	config, err := root.OpenFile(name, os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return errors.Join(Overwrite(config, f.Text), config.Close())
}

// Overwrite changes a git configuration in place. It is whole after each step, and only the first can need room.
func Overwrite(config *os.File, text string) error {
	info, err := config.Stat()
	if err != nil {
		return err
	}
	size := int(info.Size())
	if _, err := config.WriteAt([]byte(strings.Repeat("\n", max(0, len(text)-size))), info.Size()); err != nil {
		return errors.Join(err, config.Truncate(info.Size()))
	}
	if _, err := config.WriteAt([]byte(text+strings.Repeat("\n", max(0, size-len(text)))), 0); err != nil {
		return err
	}
	return config.Truncate(int64(len(text)))
}
