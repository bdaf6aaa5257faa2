package jail

import (
	"io/fs"
	"os"
	"path/filepath"
)

// tempDir is the private temporary directory of a back end that cannot replace /tmp.
type tempDir struct{ made string }

func (t *tempDir) provide(req *request) (err error) {
	if t.made, err = os.MkdirTemp(req.tempParent, "jail"); err != nil {
		return err
	}
	req.Write = append(req.Write, t.made)
	req.setTemp(t.made)
	return nil
}

func (t *tempDir) remove() {
	if t.made != "" {
		_ = RemoveAll(t.made) // The system clears what is left.
	}
}

// RemoveAll removes what a jailed command made, read-only directories included.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(dir string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(dir, 0o700) // The second attempt reports what stays.
		}
		return nil
	})
	return os.RemoveAll(path)
}
