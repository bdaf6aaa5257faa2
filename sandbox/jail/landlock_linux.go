package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// landlocked is the back end for machines that forbid namespaces. Landlock holds
// the files; a seccomp filter and the keeper hold sockets and modes, and signals where Landlock cannot.
type landlocked struct{ tempDir }

// The Landlock versions that matter. Before the first, any file could be truncated.
const (
	leastABI  = 3
	scopesABI = 6
)

func (l *landlocked) raise(req *request) ([]int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return nil, fmt.Errorf("this kernel has no Landlock: %w", err)
	}
	if abi < leastABI {
		return nil, fmt.Errorf("this kernel's Landlock is version %d, and %d (Linux 6.2) is needed", abi, leastABI)
	}
	if len(req.Scratch) > 0 {
		return nil, errors.New("only namespaces can make scratch directories")
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	if err := l.provide(req); err != nil {
		return nil, err
	}
	req.Read = append(req.Read, "/proc")
	if !req.Nest { // Code that is meant to do harm gets no part of the machine.
		req.Write = append(req.Write, "/dev/shm")
	}
	paths := newLayout(&req.Spec)
	config := landlock.Config{HandledAccessFS: landlock.V3.HandledAccessFS}
	if abi >= scopesABI && !req.unscoped {
		config.Scoped = ll.ScopeSignal
	}
	rules := fileRules(paths, config.HandledAccessFS)
	if err := dropPrivileges(); err != nil {
		return nil, err
	}
	if err := restrictThread(config, rules...); err != nil {
		return nil, err
	}
	if !req.Nest {
		f := landlockFilter(req.Network, unix.SECCOMP_RET_USER_NOTIF)
		if config.Scoped == 0 {
			f = f.onSignals(unix.SECCOMP_RET_USER_NOTIF)
		}
		return nil, startOperator(f, limits{&req.Spec, paths})
	}
	req.trace = limits{&req.Spec, paths}.trace
	_, err = nestingFilter(req.Network).install(0)
	return nil, err
}

// restrictThread binds the calling thread alone, so the keeper stays outside.
func restrictThread(config landlock.Config, rules ...landlock.Rule) error {
	ruleset, flags, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(ruleset, flags))
}

// shutAbstractSockets keeps a jail that shares the machine's network from the
// sockets that have no path, such as a display's. Older kernels cannot.
func shutAbstractSockets() error {
	if abi, _ := ll.LandlockGetABIVersion(); abi < scopesABI {
		return nil
	}
	return restrictThread(landlock.Config{Scoped: ll.ScopeAbstractUnixSocket})
}

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
)

func fileRules(l *layout, all landlock.AccessFSSet) (rules []landlock.Rule) {
	grant := func(rights landlock.AccessFSSet, path string, isDir bool) {
		if !isDir {
			rights &= fileRights
		}
		rules = append(rules, landlock.PathAccess(rights, path).IgnoreIfMissing())
	}
	// Rights only add up, so a tree with something hidden in it is granted entry by entry.
	holdsHidden := map[string]bool{}
	for _, r := range l.rules {
		if r.access == hidden && unix.Access(r.path, unix.R_OK) == nil {
			for dir := r.path; dir != "/"; holdsHidden[dir] = true {
				dir = filepath.Dir(dir)
			}
		}
	}
	var read func(path string, isDir bool)
	read = func(path string, isDir bool) {
		if !holdsHidden[path] {
			grant(readRights, path, isDir)
			return
		}
		grant(ll.AccessFSReadDir, path, true)
		entries, _ := os.ReadDir(path) // What cannot be listed stays shut.
		for _, e := range entries {
			if child := filepath.Join(path, e.Name()); l.access[child] != hidden && e.Type()&fs.ModeSymlink == 0 {
				read(child, e.IsDir())
			}
		}
	}
	for _, r := range l.rules {
		switch r.access {
		case readable:
			read(r.path, r.dir)
		case writable:
			grant(all, r.path, r.dir)
		}
	}
	for _, device := range deviceNames {
		grant(all, device, false)
	}
	// /dev/stdout and its like open the streams' files again.
	for fd, rights := range []landlock.AccessFSSet{readRights, all &^ readRights, all &^ readRights} {
		stream := "/proc/self/fd/" + strconv.Itoa(fd)
		name, _ := os.Readlink(stream)
		if info, err := os.Lstat(name); err == nil && !info.IsDir() {
			grant(rights, stream, false)
		}
	}
	return rules
}

// landlockFilter refers to the keeper what Landlock does not cover. It refuses the ways of sending
// that need no connection, and so would pass the keeper. Landlock's own network rules know ports but
// not hosts, and miss Multipath TCP and, on most kernels, UDP and Unix sockets.
func landlockFilter(network bool, refer uint32) filter {
	const allow, typeMask = unix.SECCOMP_RET_ALLOW, 0xf
	stream, packets := argument{1, typeMask, unix.SOCK_STREAM}, argument{1, typeMask, unix.SOCK_SEQPACKET}
	f := baseFilter().onConnections(refer).onAttributes(refer).
		when(refuse(0), unix.SYS_PRCTL, arg(0, unix.PR_SET_DUMPABLE)). // The keeper could not read an undumpable caller.
		when(allow, unix.SYS_SOCKET, arg(0, unix.AF_NETLINK), arg(2, unix.NETLINK_ROUTE)).
		when(allow, unix.SYS_SOCKET, arg(0, unix.AF_NETLINK), arg(2, unix.NETLINK_SOCK_DIAG))
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		f = f.when(allow, call, arg(0, unix.AF_UNIX), stream).when(allow, call, arg(0, unix.AF_UNIX), packets)
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		if network {
			f = f.when(allow, unix.SYS_SOCKET, arg(0, family))
			continue
		}
		f = f.when(allow, unix.SYS_SOCKET, arg(0, family), stream, arg(2, 0)).
			when(allow, unix.SYS_SOCKET, arg(0, family), stream, arg(2, unix.IPPROTO_TCP))
	}
	if !network {
		f = f.on(refer, unix.SYS_LISTEN)
	}
	return f.on(refuse(unix.EPROTONOSUPPORT), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)
}

// nestingFilter refuses namespaces, which could mount nothing here, so that an inner jail learns it at once.
func nestingFilter(network bool) filter {
	newUser := argument{0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER}
	return landlockFilter(network, unix.SECCOMP_RET_TRACE).onSignals(unix.SECCOMP_RET_TRACE).
		when(refuse(unix.EPERM), unix.SYS_CLONE, newUser).when(refuse(unix.EPERM), unix.SYS_UNSHARE, newUser)
}

// clear kills the keeper's descendants. As a subreaper it inherits each orphan,
// so none can slip away.
func (l *landlocked) clear(int) {
	for {
		for _, pid := range descendants(os.Getpid()) {
			_ = unix.Kill(pid, unix.SIGKILL) // It may be gone already.
		}
		got, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			break
		}
		if got == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	l.remove()
}
