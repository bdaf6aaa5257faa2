// Package holder keeps a project's jail from one command to the next.
//
// The first rewritten command starts a holder process, outside the jail. Each `agy-auto exec` hands it a Grant, a command
// and its streams, and then only stands in for that command. The holder plans and supervises it, and what it leaves running.
package holder

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/filelock"
	"agy-auto/internal/state"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
)

// Place is the directory of one lasting jail. Only its Temp is within reach of jailed code.
type Place string

func placesDir(home agy.Home) string { return home.CacheDir() + "/jails" }

// PlaceOf names the jail that commands share if they have the same projects and the same extra policy file.
// The name is short, since programs make Unix sockets below it.
func PlaceOf(where grant.Where) Place {
	key := append(slices.Sorted(slices.Values(where.Projects)), where.Extra)
	if where.Managed != "" {
		key = append(key, where.Managed)
	}
	return Place(placesDir(where.Home) + "/" + state.Key(key...)[:12])
}

// Temp is the real directory behind the jail's /tmp, or its TMPDIR where the back end has no private /tmp.
// It need not exist yet. Jailed code writes there, so any link in it may lead anywhere.
func (p Place) Temp() string { return string(p) + "/tmp" }

func (p Place) socket() string   { return string(p) + "/socket" }
func (p Place) lockFile() string { return string(p) + "/lock" }

// errBusy means that a holder, or the watchdog of one that was killed, has the Place.
var errBusy = errors.New("another process has the jail's lock")

// lock takes the Place. The lock lasts for as long as any process has the file open.
func (p Place) lock() (*os.File, error) {
	if err := os.MkdirAll(string(p), 0o700); err != nil {
		return nil, err
	}
	file, err := filelock.Claim(p.lockFile(), filelock.Exclusive|filelock.NoWait)
	if errors.Is(err, filelock.ErrHeld) || errors.Is(err, os.ErrNotExist) { // The last holder may be removing the directory.
		return nil, errBusy
	}
	return file, err
}

// Remove removes a Place whose lock the caller has. The lock file goes last, so that no new holder starts among the rest.
func Remove(dir string) error {
	place := Place(dir)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := dir + "/" + entry.Name(); path != place.lockFile() {
			err = errors.Join(err, jail.RemoveAll(path))
		}
	}
	err = errors.Join(err, os.Remove(place.lockFile()))
	os.Remove(dir) // It stays if a new holder has moved in.
	return err
}

// clear removes a Place that no holder has.
func (p Place) clear() error {
	lock, err := p.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	return Remove(string(p))
}

// withAddress calls use with a name for the socket that is short enough for one.
func (p Place) withAddress(use func(*net.UnixAddr) error) error {
	const longest = 103
	if len(p.socket()) <= longest {
		return use(&net.UnixAddr{Name: p.socket()})
	}
	if runtime.GOOS != "linux" { // Without /proc, a link in a private directory gives the short name.
		dir, err := os.MkdirTemp("/tmp", "agy-auto-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := os.Symlink(string(p), dir+"/jail"); err != nil {
			return err
		}
		return use(&net.UnixAddr{Name: dir + "/jail/socket"})
	}
	dir, err := os.Open(string(p))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(&net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/socket", dir.Fd())})
}

func (p Place) dial() (conn *ipc.Conn, err error) {
	err = p.withAddress(func(address *net.UnixAddr) error {
		stream, err := net.DialUnix("unix", nil, address)
		conn = &ipc.Conn{UnixConn: stream}
		return err
	})
	return conn, err
}

// listen is for the process that has the lock.
func (p Place) listen() (socket *os.File, err error) {
	os.Remove(p.socket()) // A holder that was killed with its watchdog leaves one.
	err = p.withAddress(func(address *net.UnixAddr) error {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return err
	})
	return socket, err
}

// places lists those that exist in a directory of them.
func places(dir string) (all []Place) {
	entries, _ := os.ReadDir(dir) // There may be none.
	for _, entry := range entries {
		all = append(all, Place(dir+"/"+entry.Name()))
	}
	return all
}

// clearAbandoned removes the other Places that have long had no holder, as after a power cut.
func (p Place) clearAbandoned() {
	for _, other := range places(filepath.Dir(string(p))) {
		if info, err := os.Stat(string(other)); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = other.clear() // One that is in use stays.
		}
	}
}
