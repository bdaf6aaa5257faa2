package auditlog

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/build"
	"agy-auto/internal/state"
)

// Here is the Source of this process's entries. Without os/user, which would slow every hook call, the user's name is $USER.
func Here(home agy.Home, policyHash string) Source {
	machine, _ := os.Hostname() // an entry can do without
	user := cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), path.Base(string(home)))
	return Source{User: Word(user), Machine: Word(machine), Home: string(home), Build: ownHash(home), Policy: policyHash}
}

// ownHash is this program's SHA-256, or empty. It is kept until the file changes, since hashing is slower than a call.
func ownHash(home agy.Home) string {
	self, _ := os.Executable() // Stat fails on an empty path
	info, err := os.Stat(self)
	if err != nil {
		return ""
	}
	file, stamp := home.StateDir()+"/build-"+state.Key(self), fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano(), " ")
	kept, _ := os.ReadFile(file) // there need be none
	if hash, ok := strings.CutPrefix(string(kept), stamp); ok && len(hash) == 64 {
		return hash
	}
	hash, err := build.FileSHA256(self)
	if err != nil {
		return ""
	}
	if os.MkdirAll(home.StateDir(), 0o700) == nil {
		_ = os.WriteFile(file, []byte(stamp+hash), 0o600) // the next call tries again
	}
	return hash
}
