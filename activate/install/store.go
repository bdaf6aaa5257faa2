// Package install activates a tested build of the gate, and takes it out again.
//
// Install, Rollback and Uninstall only read, and return a Plan. Every change in
// a plan is atomic, and their order keeps a working gate registered throughout.
// Registrations all name one link, current, so that one rename switches builds:
//
//	builds/SHA256/agy-auto   a build, named by its hash
//	generations/N/           links to builds, with the report and policy that cover them
//	current                  a link to the active generation
//	rollback                 a link to the target of a rollback that has not finished
//	spare/agy-auto           a second copy of the gate, for when the first is broken
//	install.json, backups/   what was changed outside the store, and what was there before
package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"agy-auto/internal/agy"
	"agy-auto/internal/build"
	"agy-auto/internal/text"
)

// format is the version of install.json, of a generation's record and of a bundle.
const format = 1

// The files of a generation, and of a bundle.
const (
	gateName    = "agy-auto"
	conformName = "agy-conform"
	recordName  = "record.json"
	reportName  = "report.json"
	policyName  = "policy.toml"
	// replacedName is the user's policy as the install found it, if it wrote another.
	replacedName = "policy.replaced.toml"
)

// ErrNotInstalled means that no generation is active.
var ErrNotInstalled = errors.New("agy-auto is not installed for this user")

// Store is the installation in one home.
type Store struct{ Home agy.Home }

func (s Store) path(elem ...string) string {
	return filepath.Join(s.Home.GateDir(), filepath.Join(elem...))
}

func (s Store) current() string            { return s.path("current") }
func (s Store) rollbackLink() string       { return s.path("rollback") }
func (s Store) spare() string              { return s.path("spare", gateName) }
func (s Store) generationDir(n int) string { return s.path("generations", strconv.Itoa(n)) }
func (s Store) shim(program string) string { return s.Home.Join(".local/bin/" + program) }
func (s Store) pluginFile(rel string) string {
	return filepath.Join(s.Home.ConfigDir(), "plugins", Name, rel)
}

func verifyFile(path string, want ...string) error {
	got, err := build.FileSHA256(path)
	if err != nil {
		return err
	}
	if !slices.Contains(want, got) {
		return fmt.Errorf("%s has changed since it was installed (its SHA-256 is now %s)", path, Short(got))
	}
	return nil
}

// digest is the SHA-256 of a file's content, or empty for a file that does not exist.
func digest(data []byte) string {
	if data == nil {
		return ""
	}
	return build.SHA256(data)
}

// Short abbreviates a SHA-256 for a message.
func Short(sha string) string { return sha[:min(len(sha), 12)] }

// readOptional returns nil for a file that does not exist.
func readOptional(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func readVersioned(path string, value any) error {
	data, err := text.ReadFile(path)
	if err != nil {
		return err
	}
	return decodeVersioned(path, data, value)
}

func decodeVersioned(name string, data []byte, value any) error {
	var header struct{ Format int }
	if json.Unmarshal(data, &header) == nil && header.Format > format {
		return fmt.Errorf("%s is in format %d, from a later release; use that release", name, header.Format)
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

// encode is for our own types, which always marshal.
func encode(value any) []byte {
	data, _ := json.MarshalIndent(value, "", "  ")
	return append(data, '\n')
}
