package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Ledger lists what install changed outside the store. It is written before
// those changes, so that uninstall can undo an install that was cut short.
type Ledger struct {
	Format int `json:"format"`
	Placement
	// Command is the registered hook command, and AgyVersion the agy that it was made for.
	Command    string  `json:"command"`
	AgyVersion string  `json:"agy_version"`
	Files      []entry `json:"files"`
	// Dirs did not exist before.
	Dirs []string `json:"dirs"`
}

// role says how much of a file is ours, and so how it is given back.
type role string

const (
	// pluginPart is all ours.
	pluginPart role = "plugin"
	// shimFile is ours until the user puts something else there.
	shimFile role = "shim"
	// sharedHooks is a hooks.json in which one member is ours.
	sharedHooks role = "hooks"
	// settingsFile is agy's settings, from which always-proceed was taken.
	settingsFile role = "settings"
	// policyFile is ours until the user edits it.
	policyFile role = "policy"
)

func (r role) whole() bool { return r != sharedHooks && r != settingsFile }

type entry struct {
	Path string `json:"path"`
	Role role   `json:"role"`
	// Written holds the SHA-256 of each content that an install gave a whole file.
	Written []string `json:"written,omitempty"`
}

func (s Store) ledgerFile() string { return s.path("install.json") }

func (s Store) backup(path string) string {
	return s.path("backups", Short(digest([]byte(path)))+"-"+filepath.Base(path))
}

// Ledger is empty if nothing has been installed.
func (s Store) Ledger() (Ledger, error) {
	var ledger Ledger
	if err := readVersioned(s.ledgerFile(), &ledger); !errors.Is(err, fs.ErrNotExist) {
		return ledger, err
	}
	return ledger, nil
}

// VerifyFiles checks the shims and the plugin's files against what was installed.
func (l Ledger) VerifyFiles() []error {
	var errs []error
	for _, e := range l.Files {
		if e.Role != pluginPart && e.Role != shimFile {
			continue
		}
		if err := verifyFile(e.Path, e.Written...); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

func (l Ledger) node() node { return node{data: encode(l), mode: privateMode} }

// edit is a change to a file outside the store.
type edit struct {
	summary, path string
	role          role
	found, want   node
}

// file is where an entry's content is now: since the install, the user may have moved it behind a link.
func (e entry) file() string {
	if e.Role.whole() {
		return e.Path
	}
	return followLinks(e.Path)
}

// enter records an edit in the ledger, and plans a backup of what the user wrote.
func (p *Plan) enter(ledger *Ledger, e edit) {
	i := slices.IndexFunc(ledger.Files, func(known entry) bool { return known.file() == e.path })
	backup := p.store.backup(e.path)
	switch {
	case i < 0:
		i, ledger.Files = len(ledger.Files), append(ledger.Files, entry{Path: e.path, Role: e.role})
		p.put("", backup, e.found)
	case e.role == policyFile && e.found.exists() && !slices.Contains(ledger.Files[i].Written, digest(e.found.data)):
		if earlier := p.read(backup); !earlier.equal(e.found) {
			p.setAside(e.path, earlier)
			p.put("", backup, e.found)
		}
	}
	if sum := digest(e.want.data); e.role.whole() && !slices.Contains(ledger.Files[i].Written, sum) {
		ledger.Files[i].Written = append(ledger.Files[i].Written, sum)
	}
	ledger.enterDirs(filepath.Dir(e.path))
}

func (l *Ledger) enterDirs(dir string) {
	for ; !slices.Contains(l.Dirs, dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return
		}
		l.Dirs = append(l.Dirs, dir)
	}
}

// giveBack plans to undo what install did to a file, keeping what others have done since.
func (p *Plan) giveBack(e entry) {
	path := e.file()
	found, before := p.read(path), p.read(p.store.backup(e.Path))
	want := before
	switch {
	case e.Role == sharedHooks && !bytes.Contains(found.data, []byte(Name)):
		return
	case e.Role != sharedHooks && found.equal(before):
		return
	case e.Role == pluginPart, e.Role == shimFile && !found.exists():
		// The earlier file, or none, comes back.
	case !found.exists():
		return
	case e.Role.whole() && !slices.Contains(e.Written, digest(found.data)):
		p.notef("%s was edited after it was installed, so it stays.", e.Path)
		p.setAside(e.Path, before)
		return
	case !e.Role.whole():
		var err error
		if want, err = restoreMember(e.Role, found, before); err != nil {
			p.fail(fmt.Errorf("%s: %w; mend it, then try again", e.Path, err))
		} else if path != e.Path && !want.exists() {
			want = found.holding([]byte("{}\n")) // else the user's link would dangle
		}
	}
	summary := "remove " + path
	if want.exists() {
		summary = "restore " + path
	} else if e.Role == pluginPart && path != p.store.pluginHooks() {
		summary = "remove the plugin's files from " + p.store.pluginFile("")
	}
	p.replace(summary, path, found, want)
}

// setAside plans to keep the user's earlier file under a free name beside path, where a newer one stays.
func (p *Plan) setAside(path string, earlier node) {
	for n, name := 2, path+".before-install"; earlier.exists(); n++ {
		if there := p.read(name); !there.exists() || there.equal(earlier) {
			p.replace("save the earlier file as "+name, name, there, earlier)
			return
		}
		name = fmt.Sprintf("%s.before-install.%d", path, n)
	}
}

// restoreMember puts one member back as it was. If nothing else has changed,
// the result is the earlier file, byte for byte.
func restoreMember(r role, found, before node) (node, error) {
	now, err := found.document()
	if err != nil {
		return found, err
	}
	then, err := before.document()
	if err != nil {
		return found, err
	}
	key := Name
	if r == settingsFile {
		if key = permissionKey; now.get(key) != nil {
			return found, nil // the user has chosen a mode since
		}
	}
	value := then.get(key)
	now.remove(key)
	then.remove(key)
	if runsStore(value) {
		// It came with a copied or renamed folder. Put back, it would block every call.
		value = nil
	} else if now.compact() == then.compact() {
		return before, nil
	}
	if value != nil {
		now.set(key, value)
	}
	return found.holding(now.bytes()), nil
}
