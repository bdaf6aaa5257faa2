// Package build says which source a program was built from.
package build

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"agy-auto/internal/text"
)

// Version is the release's tag, or what the go command derived from the checkout.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Platform is GOOS/GOARCH.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Describe is the line that `version` prints.
func Describe(program string) string {
	commit, modified := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = " with local changes"
			}
		}
	}
	return fmt.Sprintf("%s %s, commit %s%s, %s %s", program, Version(), commit, modified, runtime.Version(), Platform)
}

// SHA256 is the hash of data, in hexadecimal.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// FileSHA256 identifies a program by its bytes.
func FileSHA256(path string) (string, error) {
	file, err := text.Open(path, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
