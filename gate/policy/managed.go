package policy

import (
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
)

// Managed is a layer that later ones cannot loosen.
type Managed struct {
	File File
	// Lock, Unlock and Builds are its [managed] table.
	Lock, Unlock, Builds []string
	// policy is the policy up to this layer. Its own Managed is the layer that binds this one, if any.
	policy *Policy
}

const (
	keyLock   = "managed.lock"
	keyUnlock = "managed.unlock"
	keyBuilds = "managed.builds"
)

// managedKeys may stand only in a managed file. They are apart from keys, since no layer adds to another's.
var managedKeys = []key{
	{name: keyLock, field: func(p *Policy) any { return &p.Managed.Lock }, tightens: always},
	{name: keyUnlock, field: func(p *Policy) any { return &p.Managed.Unlock }, tightens: always},
	{name: keyBuilds, field: func(p *Policy) any { return &p.Managed.Builds }, tightens: always},
}

// Layers returns the managed layers, the machine's first.
func (m *Managed) Layers() []*Managed {
	if m == nil {
		return nil
	}
	return append(m.policy.Managed.Layers(), m)
}

// Digest is managed.Digest of each distinct layer, or empty if there is none.
func (m *Managed) Digest() string {
	var digests []string
	for _, layer := range m.Layers() {
		digests = append(digests, managed.Digest(layer.File.Text))
	}
	return strings.Join(slices.Compact(digests), "+")
}

// Accepts returns an error if a layer pins builds, and the one with this SHA-256 is not among them.
func (m *Managed) Accepts(build string) error {
	for _, layer := range m.Layers() {
		isIt := func(pin string) bool { return strings.EqualFold(pin, build) }
		if len(layer.Builds) > 0 && !slices.ContainsFunc(layer.Builds, isIt) {
			return fmt.Errorf("the managed policy (%s) does not accept the build %s", layer.policy.Origin(keyBuilds, layer.Builds[0]), build)
		}
	}
	return nil
}

// IsManaged reports whether a line is in a managed file.
func (p *Policy) IsManaged(at Origin) bool {
	return slices.ContainsFunc(p.Files, func(f File) bool { return f.Layer == ManagedLayer && f.Path == at.File })
}

// LoadManaged returns the defaults under the managed layers alone: the machine's, and then the one that where names.
func LoadManaged(where Where) (*Policy, error) {
	p := Default()
	data, err := managed.Read(managed.File)
	if data != nil {
		err = p.layMachineFile(data, where.Home, managed.CurrentAccount())
	}
	if err != nil {
		return nil, err
	}
	if where.Managed != "" {
		if err := p.LayFile(where.Managed, ManagedLayer); err != nil {
			return nil, fmt.Errorf("%s: %w", agy.EnvManaged, err)
		}
	}
	return p, nil
}

// layMachineFile lays the machine's file, in which nothing may depend on the user's variables.
func (p *Policy) layMachineFile(data []byte, home agy.Home, account managed.Account) error {
	if err := p.Lay(managed.File, ManagedLayer, data); err != nil {
		return fmt.Errorf("the managed policy is broken, and only an administrator can mend it: %w", err)
	}
	if path.IsAbs(p.Audit.Dir) {
		p.Audit.Dir = path.Join(p.Audit.Dir, account.Name) // Users cannot share one file.
	}
	own, err := filepath.EvalSymlinks(account.Home)
	if err == nil && path.IsAbs(own) && own != "/" && own != string(home) {
		p.keepToHome(agy.Home(own))
	}
	p.bind()
	return nil
}

// keepToHome is for when $HOME is not the account's home. What is closed in a home is then closed
// in both, and what the file opens there is open only in the account's.
func (p *Policy) keepToHome(own agy.Home) {
	p.AccountHome = string(own)
	inOwn := func(pattern string) string { return fspath.Literal(string(own)) + pattern[1:] }
	inHome := func(pattern string) bool { return pattern[0] == '~' }
	for _, s := range p.Settings {
		k := findKey(s.Key)
		if isPath := k != nil && (k.form == glob || k.form == outsideGlob); !isPath || !inHome(s.Value) {
			continue
		}
		list := k.field(p).(*[]string)
		if k.tightens != always {
			*list = slices.DeleteFunc(*list, func(entry string) bool { return entry == s.Value })
		}
		s.Value = inOwn(s.Value)
		*list, p.Settings = append(*list, s.Value), append(p.Settings, s)
	}
	for list, builtIn := range map[*[]string][]string{&p.Paths.Credential: credentialPlaces, &p.Paths.SystemWrite: systemPlaces} {
		for _, pattern := range builtIn {
			if inHome(pattern) {
				*list = append(*list, inOwn(pattern))
			}
		}
	}
	if p.Audit.Dir != "" {
		p.Audit.Dir = p.Audit.dirIn(own)
	}
}

// layManaged reads a file under the locks of the managed layers before it, and then makes it the one that binds.
func (r *reader) layManaged(file File) error {
	p := r.policy
	p.Managed = &Managed{File: file, policy: &Policy{Managed: p.Managed}}
	if err := r.read(file.Text); err != nil {
		return err
	}
	p.bind()
	if slices.Contains(r.seen, keyBuilds) && len(p.Managed.Builds) == 0 {
		return fmt.Errorf("%s: %s is empty; list the SHA-256 of each accepted build, or leave the key out to accept any", file.Path, keyBuilds)
	}
	for _, s := range p.Settings {
		if err := p.Managed.checkEntry(s); s.File == file.Path && err != nil {
			return fmt.Errorf("%s: %s %w", s.Origin, s.Key, err)
		}
	}
	return nil
}

// bind makes the policy as it is now the one that later layers are held to. They only append to its lists, so a shallow copy does.
func (p *Policy) bind() {
	bound := *p
	bound.Managed, p.Managed.policy = p.Managed.policy.Managed, &bound
}

func (m *Managed) checkEntry(s Setting) error {
	switch s.Key {
	case keyBuilds:
		if sum, err := hex.DecodeString(s.Value); err != nil || len(sum) != 32 {
			return fmt.Errorf("holds %q, which is not a SHA-256 of 64 hexadecimal digits, as `sha256sum agy-auto` prints", s.Value)
		}
	case keyLock, keyUnlock:
		if slices.Contains(m.Lock, s.Value) && slices.Contains(m.Unlock, s.Value) {
			return fmt.Errorf("holds %q, which is both locked and unlocked", s.Value)
		}
		return checkLockName(s.Value)
	}
	return nil
}
