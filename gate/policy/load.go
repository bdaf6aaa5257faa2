package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agy-auto/internal/agy"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
)

// ProjectFile is a project's own policy, relative to its root.
const ProjectFile = ".agents/agy-auto.toml"

// Where says whose policy to load, and for what.
type Where = grant.Where

// File is one layer of a policy.
type File struct {
	Path string `json:"path"`
	// Trusted is false for a project's file that may only tighten.
	Trusted bool `json:"trusted"`
	// Text is what was read, less a byte order mark.
	Text []byte `json:"-"`
}

// Load lays the user's, the extra and the projects' files over the defaults.
func Load(where Where) (*Policy, error) {
	p := Default()
	trusted := func([]byte) bool { return true }
	if err := p.layFile(where.Home.PolicyFile(), trusted); err != nil && !absent(err) {
		return nil, err
	}
	if where.Extra != "" {
		if err := p.layFile(where.Extra, trusted); err != nil {
			return nil, fmt.Errorf("%s: %w", agy.EnvPolicy, err)
		}
	}
	for _, project := range where.Projects {
		file := filepath.Join(project, ProjectFile)
		err := p.layFile(file, func(data []byte) bool {
			recorded, _ := text.ReadFile(trustRecord(where.Home, file)) // no record, no trust
			return string(recorded) == digest(data)
		})
		if err != nil && !absent(err) {
			return nil, err
		}
	}
	return p, nil
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func (p *Policy) layFile(path string, trusted func(data []byte) bool) error {
	data, err := text.ReadFile(path)
	if err != nil {
		return err
	}
	file := File{Path: path, Trusted: trusted(data), Text: data}
	p.Files = append(p.Files, file)
	return p.lay(path, data, file.Trusted)
}

// Trust lets a project's file loosen the policy for as long as its text stays the same.
func Trust(home agy.Home, file File) error {
	record := trustRecord(home, file.Path)
	if err := os.MkdirAll(filepath.Dir(record), 0o700); err != nil {
		return err
	}
	return os.WriteFile(record, []byte(digest(file.Text)), 0o600)
}

func trustRecord(home agy.Home, file string) string {
	return home.StateDir() + "/trusted/" + digest([]byte(file))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Origin returns the line that puts value under key, or the zero Origin if no file does.
func (p *Policy) Origin(key, value string) Origin {
	var origin Origin
	for _, s := range p.Settings {
		if s.Key == key && s.Value == value && !s.Ignored {
			origin = s.Origin
		}
	}
	return origin
}
