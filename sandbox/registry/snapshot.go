package registry

import (
	"bytes"
	"crypto/rand"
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
	"agy-auto/internal/state"
	"agy-auto/internal/text"
)

// The agent can set variables in a persistent terminal, so the environment that a command brings must not name a mirror.
// The hook's is the user's. So the hook saves the Settings, which hold no secret, and a Grant names that snapshot.

// routingWords are in the name of each variable that can say where a request goes, or with which login.
var routingWords = [...]string{
	"REGISTR", "INDEX", "MIRROR", "PROXY", "REPO", "URL", "FIND_LINKS", "CERT", "CA_", "CAFILE", "CAINFO", "CONFIG", "NETRC",
	"GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOENV", "CARGO_HOME", "GRADLE_USER_HOME", "BUNDLE_", "YARN_", "POETRY_",
}

func affectsRouting(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(routingWords[:], func(word string) bool { return strings.Contains(name, word) })
}

// Secrets reads the logins again, with a command's environment. The agent may have changed that, so only
// those count that the snapshot's own variables gave too, for the same place.
func (s *Settings) Secrets(src Source) *Secrets {
	src.Env = slices.DeleteFunc(slices.Clone(src.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(s.Variables, name)
	})
	_, secrets := Read(src)
	secrets.Logins = slices.DeleteFunc(secrets.Logins, func(l Login) bool { return !slices.Contains(s.Digests, s.digest(l)) })
	if !slices.Contains(s.Digests, s.digest(secrets.Proxy)) {
		secrets.Proxy = s.Proxy
	}
	return secrets
}

func (s *Settings) digest(secret any) string { return state.Key(s.Salt, fmt.Sprintf("%q", secret)) }

// stamp changes whenever the Settings may.
func (src Source) stamp(key string) string {
	fields := slices.Concat([]string{key, state.BinaryID(), src.Home}, src.Writable)
	var texts [][]byte
	for _, f := range append(src.files(), configFile{tool: logins, path: src.netrc()}) {
		var info unix.Stat_t
		if unix.Stat(f.path, &info) != nil {
			continue
		}
		if fields = append(fields, f.path, fmt.Sprint(info.Ino, info.Size, info.Ctim.Nano())); f.tool != logins {
			data, _ := text.ReadFile(f.path) // It then names no variable.
			texts = append(texts, data)
		}
	}
	variables := slices.DeleteFunc(slices.Clone(src.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		isNamed := func(before string) bool {
			return slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, []byte(before+name)) })
		}
		return !affectsRouting(name) && !slices.ContainsFunc([]string{"$", "${", "${env."}, isNamed)
	})
	slices.Sort(variables) // So that their order does not make another snapshot.
	return state.Key(append(fields, variables...)...)[:16]
}

// namingKey keeps a snapshot's name, which the agent sees, from confirming a guess at a password. A new key only makes new names.
func namingKey(cache string) string {
	file := string(SnapshotIn(cache, "key"))
	key, _ := text.ReadFile(file)
	if len(key) == 0 {
		key = []byte(rand.Text())
		_, _ = os.MkdirAll(path.Dir(file), 0o700), os.WriteFile(file, key, 0o600) // Saving reports the same fault.
	}
	return string(key)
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
	name = src.stamp(namingKey(cache))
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
