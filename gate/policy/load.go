package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/agy"
	"agy-auto/internal/build"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
)

// ProjectFile is a project's own policy, relative to its root.
const ProjectFile = ".agents/agy-auto.toml"

// Where says whose policy to load, and for what.
type Where = grant.Where

// Locate returns the Where that a home and an environment give, with no project yet.
func Locate(home agy.Home, getenv func(string) string) Where {
	return Where{Home: home, Managed: getenv(agy.EnvManaged), Extra: getenv(agy.EnvPolicy)}
}

// Layer says whose a policy file is.
type Layer string

// The layers, in the order in which they are read.
const (
	DefaultLayer Layer = "default"
	ManagedLayer Layer = "managed"
	UserLayer    Layer = "user"
	AlwaysLayer  Layer = "always"
	ExtraLayer   Layer = "extra"
	ProjectLayer Layer = "project"
)

// File is one layer of a policy.
type File struct {
	Path  string `json:"path"`
	Layer Layer  `json:"layer"`
	// Trusted is false for a project's file that may only tighten.
	Trusted bool `json:"trusted"`
	// Text is what was read, less a byte order mark.
	Text []byte `json:"-"`
}

// alwaysKeys are the lists that `approve --always` adds to. No report covers its file, so that may set nothing else.
var alwaysKeys = []string{"paths.readable_outside", "workspace.scratch", "fast_allow.commands", "fast_allow.allowed_domains", "tools.allow"}

// Load lays every layer's files over the defaults.
func Load(where Where) (*Policy, error) {
	p, err := LoadManaged(where)
	if err != nil {
		return nil, err
	}
	if err := p.LayFile(where.Home.PolicyFile(), UserLayer); err != nil && !absent(err) {
		return nil, err
	}
	if err := p.LayFile(where.Home.AlwaysFile(), AlwaysLayer); err != nil && !absent(err) {
		return nil, err
	}
	if where.Extra != "" {
		if err := p.LayFile(where.Extra, ExtraLayer); err != nil {
			return nil, fmt.Errorf("%s: %w", agy.EnvPolicy, err)
		}
	}
	for _, project := range where.Projects {
		if err := p.layProject(where.Home, filepath.Join(project, ProjectFile)); err != nil && !absent(err) {
			return nil, err
		}
	}
	p.anchorInProjects(where.Projects)
	return p, nil
}

// anchorInProjects gives a denied path such as /src/x the meaning that it has in a .gitignore,
// beside its own, unless the machine has that path. Such a guess may close more, but never opens.
func (p *Policy) anchorInProjects(projects []string) {
	if p.Managed != nil {
		p.Managed.policy.anchorInProjects(projects)
	}
	for _, s := range p.Settings {
		if !mayMeanProject(s) {
			continue
		}
		first, _, _ := strings.Cut(s.Value[1:], "/")
		list, _ := findKey(s.Key).field(p).(*[]string)
		for _, project := range projects {
			if fspath.Exists("/"+first) && !fspath.Exists(project+"/"+first) {
				continue
			}
			guess := s
			if guess.Value = s.Value[1:]; s.Key == "paths.credential" { // A relative one would match in any directory.
				guess.Value = fspath.Literal(project) + s.Value
			}
			// The layers share their lists' arrays.
			*list, p.Settings = append(slices.Clip(*list), guess.Value), append(slices.Clip(p.Settings), guess)
		}
	}
}

// mayMeanProject reports whether a setting denies an absolute path that its author may have meant from the project's root.
func mayMeanProject(s Setting) bool {
	if !strings.HasPrefix(s.Value, "/") || !text.Among("workspace.protected workspace.sensitive paths.credential", s.Key) {
		return false
	}
	if first, _, _ := strings.Cut(s.Value[1:], "/"); fspath.IsGlob(first) {
		return false
	}
	fixed, _ := pathglob.SplitFixed(s.Value)
	// The system's own directories need no protecting, so /lib is the project's if it has one.
	protectedAnyway := s.Key != "paths.credential" && slices.Contains(systemPlaces, fixed)
	return protectedAnyway || !fspath.Exists(fixed)
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// LayFile lays a file over the policy.
func (p *Policy) LayFile(path string, layer Layer) error {
	data, err := text.ReadFile(path)
	if err != nil {
		return err
	}
	return p.Lay(path, layer, data)
}

func (p *Policy) layProject(home agy.Home, path string) error {
	data, err := text.ReadFile(path)
	if err != nil {
		return err
	}
	recorded, _ := text.ReadFile(trustRecord(home, path)) // no record, no trust
	return p.lay(File{Path: path, Layer: ProjectLayer, Trusted: string(recorded) == build.SHA256(data), Text: data})
}

// Digest identifies the policy in force: the SHA-256 of every layer's text, in order. Paths are
// left out, so users and machines with the same files have the same digest.
func (p *Policy) Digest() string {
	sum := sha256.New()
	for _, file := range p.Files {
		fmt.Fprintln(sum, file.Layer, file.Trusted, len(file.Text))
		sum.Write(file.Text)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Trust lets a project's file loosen the policy for as long as its text stays the same.
func Trust(home agy.Home, file File) error {
	record := trustRecord(home, file.Path)
	if err := os.MkdirAll(filepath.Dir(record), 0o700); err != nil {
		return err
	}
	return os.WriteFile(record, []byte(build.SHA256(file.Text)), 0o600)
}

func trustRecord(home agy.Home, file string) string {
	return home.StateDir() + "/trusted/" + build.SHA256([]byte(file))
}

// Origin returns the line that puts value under key, or the zero Origin if no file does.
func (p *Policy) Origin(key, value string) Origin {
	var origin Origin
	for _, s := range p.Settings {
		if s.Key == key && s.Value == value && !s.Ignored {
			if origin = s.Origin; s.Layer == ManagedLayer {
				break // It decides, whoever repeats it.
			}
		}
	}
	return origin
}
