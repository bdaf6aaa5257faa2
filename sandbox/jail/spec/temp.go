package spec

import (
	"io/fs"
	"os"
	"path/filepath"
)

// TempDir is the private temporary directory of a back end that cannot replace /tmp.
type TempDir struct{ made string }

// Provide makes the directory and gives it to the command.
func (t *TempDir) Provide(req *Request) (err error) {
	// zsh keeps here-documents under this prefix, and otherwise in /tmp.
	defer func() { req.Setenv("TMPPREFIX", req.Getenv("TMPDIR")+"/zsh") }()
	if req.Temp != "" {
		if req.Write = append(req.Write, req.Temp); !req.PrivateTemp {
			req.SetTemp(req.Temp)
			return nil
		}
	}
	if t.made, err = os.MkdirTemp(req.TempParent, "jail"); err != nil {
		return err
	}
	req.Write = append(req.Write, t.made)
	req.SetTemp(t.made)
	return nil
}

// Remove removes what Provide made.
func (t *TempDir) Remove() {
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
