// Package managed finds the machine's managed policy, for the gate and the suite alike.
package managed

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// Dir is the administrator's, and File is the policy in it. No variable moves them.
const (
	Dir  = "/etc/agy-auto"
	File = Dir + "/policy.toml"
)

// Read returns the text of the managed policy at file, or nil if there is none. One that
// this user could change, or could have removed, is an error, unless the user is root.
func Read(file string) ([]byte, error) {
	// The directory is asked first: that is one system call on most machines, and a link to nowhere is not taken for absence.
	if _, err := os.Lstat(path.Dir(file)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("the managed policy is not accepted: %w; an administrator must make %s a file that root owns "+
			"and all can read (mode 644), in directories that only root can write (mode 755)", err, file)
	}
	return data, nil
}

func read(file string) ([]byte, error) {
	if os.Geteuid() != 0 {
		if err := checkWay(file); err != nil {
			return nil, err
		}
	}
	data, err := text.ReadFile(file)
	if err == nil {
		return append([]byte{}, data...), nil // An empty file is a policy too.
	}
	if _, dirErr := os.Stat(path.Dir(file)); dirErr == nil {
		if _, linkErr := os.Lstat(file); errors.Is(linkErr, fs.ErrNotExist) {
			return nil, nil
		}
	}
	return nil, err
}

// checkWay checks all that the kernel passes on its way to file. A link is as safe as the directory that holds it.
func checkWay(file string) error {
	fault := checkPart("/")
	_, err := fspath.ResolveWith("/", file, true, func(p, _ string) (string, bool) {
		target, err := os.Readlink(p)
		if err != nil && fault == nil {
			fault = checkPart(p)
		}
		return target, err == nil
	})
	return errors.Join(fault, err)
}

// checkPart asks the kernel whether the user may change p, which covers modes, groups and access lists.
// It also refuses one that the user owns, since an owner can change all three.
func checkPart(p string) error {
	var info unix.Stat_t
	if unix.Stat(p, &info) != nil {
		return nil //nolint:nilerr // Reading the file will tell.
	}
	for _, right := range changingRights {
		switch err := unix.Access(p, right); {
		case err == nil:
			return fmt.Errorf("you can change %s", p)
		case errors.Is(err, syscall.EROFS) && info.Mode&unix.S_IFMT == unix.S_IFDIR:
			return nil // A read-only mount, as in a jail or a container, is safe whoever owns it.
		}
	}
	if int(info.Uid) == os.Geteuid() {
		return fmt.Errorf("you own %s", p)
	}
	return nil
}

// Digest identifies what a managed policy enforces. It leaves out comments, spacing and the pinned builds, so that
// a report still covers the file once its build has been pinned there.
func Digest(data []byte) string {
	sum := sha256.New()
	var parser unstable.Parser
	var add func(table string, node *unstable.Node)
	add = func(table string, node *unstable.Node) {
		if node.Kind == unstable.KeyValue {
			if name := dotted(table, node); name != "managed.builds" {
				add(name, node.Value())
			}
			return
		}
		if node.Kind != unstable.InlineTable {
			fmt.Fprintf(sum, "%q %q\n", table, node.Data)
		}
		for children := node.Children(); children.Next(); {
			if node.Kind == unstable.Array && children.Node().Kind == unstable.InlineTable {
				fmt.Fprintf(sum, "%q\n", table)
			}
			add(table, children.Node())
		}
	}
	table := ""
	for parser.Reset(data); parser.NextExpression(); { // The gate refuses a file that does not parse.
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			add(table, node)
		case unstable.ArrayTable:
			table = dotted("", node)
			fmt.Fprintf(sum, "%q\n", table)
		default:
			table = dotted("", node)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func dotted(table string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		table += "." + string(parts.Node().Data)
	}
	return strings.TrimPrefix(table, ".")
}

// Account is the user as the system knows them, whatever $USER and $HOME say.
type Account struct{ Name, Home string }
