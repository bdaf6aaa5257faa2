package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/google/renameio/v2"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
)

// Kept is a directory with the shared lock files as they were before a conversation. They lie outside the project,
// where its checkpoints do not reach. Each is under its own absolute path. They share the store of the files that the
// guard takes out, and expire with those.
type Kept string

// absent ends the name of the mark for a lock file that did not exist.
const absent = ".absent"

// KeptFor names a conversation's.
func KeptFor(home agy.Home, project, conversation string) Kept {
	return Kept(state.ProjectDir(home, project) + "/taken-out/locks-" + state.Key(conversation)[:12])
}

// Keep saves a lock file, unless the conversation has done so.
func (k Kept) Keep(file string) error {
	saved := string(k) + file
	if fspath.Exists(saved) || fspath.Exists(saved+absent) {
		return nil
	}
	data, exists := readPlain(file)
	if !exists {
		if saved += absent; fspath.Exists(file) {
			return errors.New("cannot save " + file)
		}
	}
	if err := os.MkdirAll(path.Dir(saved), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(saved, data, 0o600, renameio.WithTempDir(path.Dir(string(k))))
}

// Changed lists the lock files that differ from what was kept.
func (k Kept) Changed() (files []string) {
	_ = fs.WalkDir(os.DirFS(string(k)), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // Most conversations have kept nothing.
		}
		file, wasAbsent := strings.CutSuffix("/"+rel, absent)
		was, _ := readPlain(string(k) + "/" + rel)
		if now, exists := readPlain(file); exists == wasAbsent || !bytes.Equal(now, was) {
			files = append(files, file)
		}
		return nil
	})
	return files
}

// Restore puts one back. It first keeps the present version in replaced.
func (k Kept) Restore(file string, replaced Kept) error {
	if err := replaced.Keep(file); err != nil {
		return err
	}
	if data, existed := readPlain(string(k) + file); existed {
		return overwrite(file, data)
	}
	return os.Remove(file)
}
