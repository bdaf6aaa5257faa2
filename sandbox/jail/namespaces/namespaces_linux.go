// Package namespaces is the back end that gives a jail user, mount, process, IPC and network namespaces of its own.
package namespaces

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/internal/privilege"
	"agy-auto/sandbox/jail/internal/seccomp"
	"agy-auto/sandbox/jail/internal/supervisor"
	"agy-auto/sandbox/jail/landlock"
	"agy-auto/sandbox/jail/spec"
)

// Backend confines one command.
type Backend struct{ covers }

// nestedRootID is what root is called in a jail that nests: the kernel lets a
// user 0 without capabilities map itself no further.
const nestedRootID = 1000

// Unshare has a process start in namespaces of its own.
func Unshare(s *spec.Spec, attr *syscall.SysProcAttr) error {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !s.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return mapIDs(attr, s.Nest)
}

// mapIDs keeps the user's ids in a new user namespace, and gives its first process what it needs to build a jail.
func mapIDs(attr *syscall.SysProcAttr, nest bool) (err error) {
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_RESOURCE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, // An overlay copies files up with the rights of whoever mounted it.
	}
	uid, gid := os.Geteuid(), os.Getegid()
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	switch {
	case uid != 0:
	case nest:
		attr.UidMappings[0].ContainerID, attr.GidMappings[0].ContainerID = nestedRootID, nestedRootID
	default: // Root often works on a project that someone else owns.
		if attr.UidMappings, err = everyID("/proc/self/uid_map"); err == nil {
			attr.GidMappings, err = everyID("/proc/self/gid_map")
		}
	}
	return err
}

// everyID maps each id of this user namespace to itself.
func everyID(mapFile string) ([]syscall.SysProcIDMap, error) {
	text, err := os.ReadFile(mapFile)
	if err != nil {
		return nil, err
	}
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err != nil {
			return nil, fmt.Errorf("%s: %w", mapFile, err)
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ids, nil
}

// Setup confines whatever the calling thread starts next.
func (b *Backend) Setup(req *spec.Request, reports spec.Reports) (launch spec.Launch, err error) {
	temp := "/tmp"
	if req.Temp != "" && req.PrivateTemp {
		temp, req.Scratch = privateTemp, append(req.Scratch, privateTemp)
	}
	if req.Nest && !req.Network {
		lowerEphemeralPorts()
	}
	if err := buildRoot(req); err != nil {
		return launch, err
	}
	b.opened, launch.Flush = reports.Opened, b.Flush
	if err := b.Restrict(&spec.Spec{Hidden: masked(&req.Spec), Masks: req.Masks}); err != nil {
		return launch, err
	}
	if !req.Network {
		flushCounters := watchCounters(reports.Unreached)
		launch.Flush = func() {
			b.Flush()
			flushCounters()
		}
	}
	req.SetTemp(temp)
	if !req.Network && (req.Shared == "" || req.Privileged) {
		if launch.Listeners, err = openLoopback(slices.Collect(maps.Keys(req.Routes()))); err != nil {
			return launch, fmt.Errorf("set up loopback: %w", err)
		}
	}
	if err := privilege.Drop(); err != nil {
		return launch, err
	}
	if req.Temp != "" && req.Privileged {
		if err := landlock.KeepSocketsTo(append(req.Write, privateTemp, "/dev/shm")); err != nil {
			return launch, err
		}
	}
	switch {
	case req.Network:
		err = shutServers(&req.Spec)
	case req.Shared != "":
		return launch, reportServers(reports.Listening)
	}
	if err == nil {
		_, err = filter(req.Nest).Install(0)
	}
	return launch, err
}

// masked returns the Hidden paths that have a mask.
func masked(s *spec.Spec) (paths []string) {
	for path := range s.Masks {
		if device(path) == device(maskFile) { // The new root shows it as an empty file.
			paths = append(paths, path)
		}
	}
	return paths
}

// privateTemp is TMPDIR for a command that does not share that with the others.
const privateTemp = "/run/tmp"

// reportServers installs the filter, and calls listening at each call of listen, or failing that every second.
func reportServers(listening func()) error {
	err := supervisor.Start(filter(false).On(unix.SECCOMP_RET_USER_NOTIF, unix.SYS_LISTEN), supervisor.Limits{Listening: listening})
	if errors.Is(err, supervisor.ErrTaken) {
		go func() {
			for range time.Tick(time.Second) {
				listening()
			}
		}()
		_, err = filter(false).Install(0)
	}
	return err
}

// shutServers keeps a jail that shares the machine's network from its ShutPorts, and from the machine's abstract sockets.
// Where Landlock cannot do the second, the supervisor does both.
func shutServers(s *spec.Spec) error {
	f := supervisor.OnConnections(nil, unix.SECCOMP_RET_USER_NOTIF)
	if !landlock.HasScopes(s) {
		f = supervisor.NoUnixDatagrams(f)
	} else if err := landlock.ShutAbstractSockets(); err != nil || len(s.ShutPorts) == 0 {
		return err
	}
	// The mounts have settled which Unix sockets are in reach.
	limits := supervisor.Limits{Spec: s, Paths: &spec.Layout{Access: map[string]spec.Access{"/": spec.Writable}}}
	err := supervisor.Start(f, limits)
	switch {
	case !errors.Is(err, supervisor.ErrTaken):
		return err
	case len(s.ShutPorts) == 0:
		return nil
	}
	if other := landlock.ShutPorts(s.ShutPorts); !errors.Is(other, errors.ErrUnsupported) {
		return other
	}
	return fmt.Errorf("agy's port cannot be shut to a command with the network: %w. "+
		"Boot Linux 6.7 or later, with Landlock, or take that mode out of .wslconfig", err)
}

// Cleanup has nothing to do: the mounts go with the namespace.
func (*Backend) Cleanup() {}

// lowerEphemeralPorts has this network namespace pick its ports below those that a new one does. A jail inside it
// forwards ports by their number, which would now and then be taken.
func lowerEphemeralPorts() {
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_local_port_range", []byte("16384 32767"), 0) // A container's is read-only.
}

func openLoopback(ports []int) (listeners []*os.File, err error) {
	if err := raiseLoopback(); err != nil {
		return nil, err
	}
	for _, port := range ports {
		opened, err := forward.Sockets(forward.Local).Listen(port)
		if err != nil {
			return nil, fmt.Errorf("port %d: %w", port, err)
		}
		listeners = append(listeners, opened...)
	}
	return listeners, nil
}

// filter also refuses mounts, by which a nested namespace could shed the pins.
func filter(nest bool) seccomp.Filter {
	if nest {
		return seccomp.Base()
	}
	return seccomp.Base().On(seccomp.Refuse(unix.EPERM), unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE,
		unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR)
}
