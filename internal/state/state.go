// Package state is what the gate's stores of tokens and verdicts share: how a
// call is named on disk, and how old entries leave.
package state

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/agy"
	"agy-auto/internal/text"
)

// Key names a list of fields. No two lists share a key, however their text is split.
func Key(fields ...string) string {
	hash := sha256.New()
	var length [8]byte
	for _, field := range fields {
		binary.BigEndian.PutUint64(length[:], uint64(len(field)))
		hash.Write(length[:])
		hash.Write([]byte(field))
	}
	return hex.EncodeToString(hash.Sum(nil)[:20])
}

// ProjectDir holds a project's checkpoints, and the record of what the agent did there.
func ProjectDir(home agy.Home, project string) string { return home.ProjectsDir() + "/" + Key(project) }

// maxHashed is the size above which a file is known by its inode and change
// time, which no unprivileged program can set back, rather than by its bytes.
const maxHashed = 1 << 20

// Contents returns a key that changes whenever one of the files does, or
// appears, or goes.
func Contents(paths []string) string {
	var fields []string
	for _, path := range paths {
		fields = append(fields, path, content(path))
	}
	return Key(fields...)
}

func content(path string) string {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return err.Error()
	}
	if info.Mode&unix.S_IFMT != unix.S_IFREG {
		return "not a file"
	}
	if data, whole, _ := text.ReadWhole(path, maxHashed); whole {
		return Key(string(data))
	}
	return fmt.Sprint(info.Dev, info.Ino, info.Size, info.Ctim.Nano())
}

// BinaryID differs between two processes if the gate was replaced between their starts.
func BinaryID() string { return binaryID() }

var binaryID = sync.OnceValue(func() string {
	var binary unix.Stat_t
	self, _ := os.Executable()
	_ = unix.Stat(self, &binary)
	return self + "\x00" + strconv.FormatInt(binary.Ctim.Nano(), 10)
})

// SyncDir waits until the names in a directory are on the disk.
func SyncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// A sweep follows one write in sweepOdds and looks at sweepBatch entries, so
// entries leave faster than they come and no call pays for a large directory.
const (
	sweepOdds  = 256
	sweepBatch = 2048
)

// Tidy is called after each write to dir, and now and then runs Sweep.
func Tidy(dir string, cutoff time.Time) {
	if rand.N(sweepOdds) == 0 {
		Sweep(dir, cutoff)
	}
}

// Sweep removes a batch of the entries of dir that were last written before
// cutoff. What it fails to remove is left for the next sweep.
func Sweep(dir string, cutoff time.Time) {
	file, err := os.Open(dir)
	if err != nil {
		return
	}
	defer file.Close()
	entries, _ := file.Readdir(sweepBatch)
	for _, entry := range entries {
		if entry.ModTime().Before(cutoff) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
