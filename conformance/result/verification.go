package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"agy-auto/internal/agy"
	"agy-auto/internal/build"
)

// verificationFormat is the version of a saved Verification.
const verificationFormat = 1

// Verification is the last time that the contract of one agy executable was tried on this machine.
type Verification struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	Host   Host      `json:"host"`
}

// verificationFile is in the gate's folder, where the agent cannot write.
func verificationFile(home agy.Home, sha256 string) string {
	return filepath.Join(home.GateDir(), "verified", sha256+".json")
}

// SaveVerification records the report's finding on agy. A host that could not be driven leaves an earlier finding as it is.
func (r *Report) SaveVerification(home agy.Home) error {
	if r.Host == nil || !r.Host.Verified() && r.Host.Breaches() == "" {
		return nil
	}
	data, err := json.MarshalIndent(Verification{verificationFormat, r.Started, *r.Host}, "", "  ")
	if err != nil {
		return err
	}
	file := verificationFile(home, r.Host.SHA256)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(file, append(data, '\n'), 0o600)
}

// LoadVerification returns the finding on an agy of this version, or nil if there is none.
// The version counts too, since the executable may be a script that starts another.
func LoadVerification(home agy.Home, program agy.Program, version agy.Version) (*Verification, error) {
	if _, err := os.Stat(filepath.Dir(verificationFile(home, ""))); errors.Is(err, fs.ErrNotExist) {
		return nil, nil // spare the hashing of a large program
	}
	sum, err := build.FileSHA256(string(program))
	if err != nil {
		return nil, err
	}
	file := verificationFile(home, sum)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var v Verification
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", file, err)
	case v.Format != verificationFormat:
		return nil, fmt.Errorf("%s has format %d, and this release reads %d", file, v.Format, verificationFormat)
	case v.Host.Version != version.String():
		return nil, nil
	}
	return &v, nil
}
