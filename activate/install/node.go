package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const (
	dirMode     = 0o755
	fileMode    = 0o644
	programMode = 0o755
	privateMode = 0o600
)

// node is what a path holds: a file, a link or, if zero, nothing.
type node struct {
	data []byte
	mode fs.FileMode
	link string
}

func (n node) exists() bool { return n.data != nil || n.link != "" }

func (n node) equal(other node) bool {
	return n.exists() == other.exists() && n.mode == other.mode && n.link == other.link && bytes.Equal(n.data, other.data)
}

// holding returns the file with other content, and its mode as it was.
func (n node) holding(data []byte) node {
	if n.data == nil {
		return node{data: data, mode: fileMode}
	}
	return node{data: data, mode: n.mode}
}

func readNode(path string) (n node, err error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return n, nil
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		n.link, err = os.Readlink(path)
	case info.Mode().IsRegular():
		n.mode = info.Mode().Perm()
		n.data, err = os.ReadFile(path)
	default:
		err = fmt.Errorf("%s is in the way: it is not a file", path)
	}
	return n, err
}

func (n node) write(path string) error {
	if !n.exists() {
		return os.Remove(path)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	if n.link != "" {
		return renameio.Symlink(n.link, path)
	}
	// Beside the target, the file is out of the agent's reach before it is renamed too.
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(n.mode), renameio.WithTempDir(dir))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what a failure left
	if _, err := file.Write(n.data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
