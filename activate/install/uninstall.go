package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
)

// Uninstall plans to restore what was there before the first install. The
// user's own policy, the logs and the checkpoints stay.
func (s Store) Uninstall() (*Plan, error) {
	ledger, err := s.Ledger()
	if err != nil {
		return nil, err
	}
	p := s.newPlan()
	if ledger.Format == 0 && !p.read(s.lockFile()).exists() {
		return p.done() // the lock file is the first thing that an install makes, and the last to go
	}
	for _, e := range s.movedMirrors(ledger) {
		p.giveBack(e)
	}
	// Backwards: the hook goes before the program that it runs, and the shim
	// that started this command goes late.
	for _, e := range slices.Backward(ledger.Files) {
		p.giveBack(e)
	}
	p.endJails()
	p.add("remove the builds from "+s.path()+", and the jail's cache "+s.Home.CacheDir(), func() error { return s.clear(ledger.Dirs) })
	return p.done()
}

// movedMirrors are the mirrored hooks in projects that were renamed or copied after the install.
func (s Store) movedMirrors(ledger Ledger) []entry {
	if !ledger.Mirror {
		return nil
	}
	inForce, err := policy.Load(policy.Locate(s.Home, os.Getenv))
	if err != nil {
		inForce = policy.Default()
	}
	known := map[string]bool{followLinks(s.pluginHooks()): true}
	for _, e := range ledger.Files {
		known[e.file()] = true
	}
	var moved []entry
	for _, place := range s.Places(ledger.Placement, inForce) {
		data, _ := text.ReadFile(place) // most have none
		if doc, err := parseDocument(data); err == nil && runsStore(doc.get(Name)) && !known[followLinks(place)] {
			moved = append(moved, entry{Path: place, Role: sharedHooks})
		}
	}
	return moved
}

// clear removes the store, and the directories that were made for it.
func (s Store) clear(dirs []string) error {
	// The ledger goes first. If a kill left it without the backups, a second run would remove the files that were restored.
	err := removeAll([]string{
		s.ledgerFile(), s.current(), s.rollbackLink(), s.path("spare"), s.path("backups"), s.path("builds"), s.path("generations"), s.lockFile(),
	})
	unfinished, _ := filepath.Glob(fspath.Literal(s.path()) + "/.install.json*") // the pattern is valid
	err = errors.Join(err, removeAll(unfinished), jail.RemoveAll(s.Home.CacheDir()))
	removeEmpty(dirs)
	return err
}

func removeEmpty(dirs []string) {
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(dirs))) {
		_ = os.Remove(dir) // one that others have put files in stays
	}
}

func (p *Plan) endJails() {
	p.add("end the jails that are running, with their servers", func() error { return holder.StopAll(p.store.Home) })
}
