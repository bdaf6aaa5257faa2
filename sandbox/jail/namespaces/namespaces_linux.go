// Package namespaces is the back end whose init is process 1 of new user, mount, process, IPC and network namespaces.
package namespaces

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/privilege"
	"agy-auto/sandbox/jail/internal/seccomp"
	"agy-auto/sandbox/jail/internal/supervisor"
	"agy-auto/sandbox/jail/landlock"
	"agy-auto/sandbox/jail/spec"
)

// Backend confines one command.
type Backend struct{}

// nestedRootID is what root is called in a jail that nests: the kernel lets a
// user 0 without capabilities map itself no further.
const nestedRootID = 1000

// Unshare has the jail's init start in namespaces of its own.
func Unshare(req *spec.Request, attr *syscall.SysProcAttr) (err error) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !req.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_RESOURCE}
	uid, gid := os.Geteuid(), os.Getegid()
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	switch {
	case uid != 0:
	case req.Nest:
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
func (Backend) Setup(req *spec.Request) (listeners []int, err error) {
	if err := buildRoot(&req.Spec); err != nil {
		return nil, err
	}
	req.SetTemp("/tmp")
	if !req.Network {
		if listeners, err = openLoopback(req.Ports); err != nil {
			return nil, fmt.Errorf("set up loopback: %w", err)
		}
	}
	if err := privilege.Drop(); err != nil {
		return nil, err
	}
	if req.Network {
		if err := errors.Join(landlock.ShutAbstractSockets(), shutPorts(&req.Spec)); err != nil {
			return nil, err
		}
	}
	_, err = filter(req.Nest).Install(0)
	return listeners, err
}

// shutPorts keeps a jail that shares the machine's network from some of its servers. That cannot
// be done before Linux 5.19, or where another program supervises system calls already.
func shutPorts(s *spec.Spec) error {
	if len(s.ShutPorts) == 0 {
		return nil
	}
	// The mounts have settled which Unix sockets are in reach.
	limits := supervisor.Limits{Spec: s, Paths: &spec.Layout{Access: map[string]spec.Access{"/": spec.Writable}}}
	err := supervisor.Start(supervisor.OnConnections(nil, unix.SECCOMP_RET_USER_NOTIF), limits)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EBUSY) {
		return nil
	}
	return err
}

// Cleanup has nothing to do: when process 1 exits, the kernel kills the rest
// before the init's parent hears of it.
func (Backend) Cleanup(int) {}

func openLoopback(ports []int) (listeners []int, err error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return nil, err
	}
	lo.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo); err != nil {
		return nil, err
	}
	for _, port := range ports {
		v4, err := listen(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
		if err != nil {
			return nil, fmt.Errorf("port %d: %w", port, err)
		}
		listeners = append(listeners, v4)
		// Not every kernel has IPv6.
		if v6, err := listen(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}}); err == nil {
			listeners = append(listeners, v6)
		}
	}
	return listeners, nil
}

func listen(family int, at unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := unix.Bind(fd, at); err != nil {
		return 0, err
	}
	return fd, unix.Listen(fd, unix.SOMAXCONN)
}

// filter also refuses mounts, by which a nested namespace could shed the pins.
func filter(nest bool) seccomp.Filter {
	if nest {
		return seccomp.Base()
	}
	return seccomp.Base().On(seccomp.Refuse(unix.EPERM), unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE,
		unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR)
}
