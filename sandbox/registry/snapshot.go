package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/state"
)

// The agent can set variables in a persistent terminal, so the environment that a command brings must not name a mirror.
// The hook's is the user's. So the hook saves the Settings, which hold no secret, and a Grant names that snapshot.

// steeringWords are in the name of each variable that can say where a request goes.
var steeringWords = [...]string{
	"REGISTR", "INDEX", "MIRROR", "PROXY", "REPO", "URL", "FIND_LINKS", "CERT", "CA_", "CAFILE", "CAINFO", "CONFIG", "NETRC",
	"GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOENV", "CARGO_HOME", "GRADLE_USER_HOME", "BUNDLE_",
}

func steers(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(steeringWords[:], func(word string) bool { return strings.Contains(name, word) })
}

// holdsLogin reports whether a variable is a secret, or the user's name that goes with one.
func holdsLogin(name string) bool {
	return redact.SecretName(name) || IsLoginVariable(name) || strings.HasSuffix(name, "_USERNAME")
}

// public returns a variable as a snapshot holds it.
func public(entry string) string {
	name, value, _ := strings.Cut(entry, "=")
	if holdsLogin(name) {
		return name + "="
	}
	value, _ = noLogins(setting{[]string{name}, value})
	return name + "=" + redact.Text(value)
}

// variables returns those that steer, and the names of those that hold a login.
func (src Source) variables() (variables []string) {
	for _, entry := range src.Env {
		if name, _, _ := strings.Cut(entry, "="); steers(name) || holdsLogin(name) {
			variables = append(variables, public(entry))
		}
	}
	slices.Sort(variables) // So that their order does not make another snapshot.
	return variables
}

// Vouched returns the variables of a command's environment that the snapshot has too, but for their secrets.
func (s *Settings) Vouched(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, found := slices.BinarySearch(s.Variables, public(entry))
		return !found && !slices.Contains(s.LoginVariables, name)
	})
}

// stamp changes whenever the Settings may.
func (src Source) stamp() string {
	fields := slices.Concat([]string{state.BinaryID(), src.Home}, src.Writable, src.variables())
	for _, f := range append(src.files(), configFile{path: src.netrc()}) {
		var info unix.Stat_t
		if unix.Stat(f.path, &info) == nil {
			fields = append(fields, f.path, fmt.Sprint(info.Ino, info.Size, info.Ctim.Nano()))
		}
	}
	return state.Key(fields...)[:16]
}

// Snapshot is a directory with the Settings, and a copy of each File for a jail that cannot show it in its own place.
type Snapshot string

// SnapshotIn returns the place of one in the sandbox's cache.
func SnapshotIn(cache, name string) Snapshot {
	return Snapshot(cache + "/registries/" + path.Base("/"+name))
}

// Copies is the directory that a jail may read.
func (s Snapshot) Copies() string { return string(s) + "/copies" }

// Copy is where the copy of a file lies. Its name and that of its directory are the original's.
func (s Snapshot) Copy(f File) string { return s.Copies() + f.Path }

// Save makes a snapshot in the sandbox's cache, unless that has one of the same files and variables. It returns the name.
func Save(cache string, src Source) (name string, err error) {
	name = src.stamp()
	place := SnapshotIn(cache, name)
	if fspath.Exists(string(place)) {
		return name, nil
	}
	parent := path.Dir(string(place))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	removeOld(parent)
	draft, err := os.MkdirTemp(parent, "new")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	settings, _ := Read(src)
	if err := Snapshot(draft).write(settings); err != nil {
		return "", err
	}
	if err := os.Rename(draft, string(place)); err != nil && !fspath.Exists(string(place)) { // Otherwise another call was first.
		return "", err
	}
	return name, nil
}

func (s Snapshot) write(settings *Settings) error {
	data, err := json.Marshal(settings)
	err = errors.Join(err, os.WriteFile(string(s)+"/settings.json", data, 0o600))
	for _, f := range settings.Files {
		err = errors.Join(err, os.MkdirAll(path.Dir(s.Copy(f)), 0o700), os.WriteFile(s.Copy(f), []byte(f.Text), 0o600))
	}
	return err
}

// Load reads the Settings.
func (s Snapshot) Load() (*Settings, error) {
	data, err := os.ReadFile(string(s) + "/settings.json")
	if err != nil {
		return nil, err
	}
	settings := new(Settings)
	return settings, json.Unmarshal(data, settings)
}

// removeOld removes the snapshots of over a month ago. The next call that needs one saves it again.
func removeOld(dir string) {
	entries, _ := os.ReadDir(dir) // What cannot be listed stays.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(time.Now().AddDate(0, -1, 0)) {
			os.RemoveAll(dir + "/" + entry.Name())
		}
	}
}
