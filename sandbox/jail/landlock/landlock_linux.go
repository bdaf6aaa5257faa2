// Package landlock is the back end for Linux machines that forbid namespaces. Landlock holds the files;
// a seccomp filter and its supervisor hold sockets and modes, and signals where Landlock cannot.
package landlock

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	golandlock "github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/privilege"
	"agy-auto/sandbox/jail/internal/seccomp"
	"agy-auto/sandbox/jail/internal/supervisor"
	"agy-auto/sandbox/jail/spec"
)

// Backend confines one command.
type Backend struct {
	// Tracer stands in for the supervisor in a jail that nests. It is weaker, so only the suite links it.
	Tracer func(supervisor.Limits, int) syscall.WaitStatus
	temp   spec.TempDir
}

// The Landlock versions that matter. Before leastABI, any file could be truncated.
const (
	referABI  = 2
	leastABI  = 3
	portsABI  = 4
	scopesABI = 6
)

// Setup confines whatever the calling thread starts next.
func (l *Backend) Setup(req *spec.Request, reports spec.Reports) (launch spec.Launch, err error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return launch, fmt.Errorf("this kernel has no Landlock: %w", err)
	}
	if abi < leastABI {
		return launch, fmt.Errorf("this kernel's Landlock is version %d, and %d (Linux 6.2) is needed", abi, leastABI)
	}
	if len(req.Scratch) > 0 {
		return launch, errors.New("only namespaces can make scratch directories")
	}
	req.Nest = req.Nest && req.Backend != spec.OneLayer // Without it, an inner jail cannot get a supervisor of its own.
	if err := l.temp.Provide(req); err != nil {
		return launch, err
	}
	req.Read = append(req.Read, "/proc")
	if !req.Nest && req.Backend != spec.OneLayer { // Code that is meant to do harm gets no part of the machine.
		req.Write = append(req.Write, "/dev/shm")
	}
	paths := spec.NewLayout(&req.Spec)
	config := golandlock.Config{HandledAccessFS: golandlock.V3.HandledAccessFS}
	if HasScopes(&req.Spec) {
		config.Scoped = ll.ScopeSignal
	}
	rules := fileRules(&req.Spec, paths, config.HandledAccessFS)
	if err := privilege.Drop(); err != nil {
		return launch, err
	}
	if err := restrictThread(config, rules...); err != nil {
		return launch, err
	}
	limits := supervisor.Limits{Spec: &req.Spec, Paths: paths, Unreached: reports.Unreached}
	if req.Shared != "" {
		limits.Zygote = os.Getppid()
	}
	if !req.Nest {
		f := filter(req.Network, unix.SECCOMP_RET_USER_NOTIF)
		if config.Scoped == 0 || limits.Zygote != 0 {
			f = supervisor.OnSignals(f, unix.SECCOMP_RET_USER_NOTIF)
		}
		return launch, supervisor.Start(f, limits)
	}
	if l.Tracer == nil {
		return launch, errors.New("this program cannot start a Landlock jail that nests")
	}
	launch.Trace = func(command int) syscall.WaitStatus { return l.Tracer(limits, command) }
	_, err = nestingFilter(req.Network).Install(0)
	return launch, err
}

// restrictThread binds the calling thread alone, so the init stays outside.
func restrictThread(config golandlock.Config, rules ...golandlock.Rule) error {
	ruleset, flags, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(ruleset, flags))
}

// restrictOnly takes away nothing but what config names. Once any domain of a thread
// handles files, each of them forbids moves between directories unless it allows them.
func restrictOnly(config golandlock.Config, rules ...golandlock.Rule) error {
	config.HandledAccessFS |= ll.AccessFSRefer
	return restrictThread(config, append(rules, golandlock.PathAccess(ll.AccessFSRefer, "/"))...)
}

// HasScopes reports whether Landlock can keep signals and abstract sockets inside a jail, as it can from Linux 6.12.
func HasScopes(s *spec.Spec) bool {
	abi, _ := ll.LandlockGetABIVersion()
	return abi >= scopesABI && !s.Unscoped
}

// ShutAbstractSockets keeps a jail that shares the machine's network from the
// sockets that have no path, such as a display's. It needs HasScopes.
func ShutAbstractSockets() error {
	return restrictOnly(golandlock.Config{Scoped: ll.ScopeAbstractUnixSocket})
}

// ShutPorts keeps the calling thread from these TCP ports without a supervisor, from Linux 6.7.
// Landlock can only allow, so each other port takes a rule, and all of them some 50 ms.
func ShutPorts(ports []int) error {
	if abi, _ := ll.LandlockGetABIVersion(); abi < portsABI {
		return errors.ErrUnsupported
	}
	var rules []golandlock.Rule
	for port := range math.MaxUint16 + 1 {
		if !slices.Contains(ports, port) {
			rules = append(rules, golandlock.ConnectTCP(uint16(port)))
		}
	}
	// These also end in a TCP connection, and Landlock does not see them.
	others := supervisor.OnConnections(nil, unix.SECCOMP_RET_ALLOW).
		When(seccomp.Refuse(unix.EAFNOSUPPORT), unix.SYS_SOCKET, seccomp.Arg(0, unix.AF_SMC)).
		When(seccomp.Refuse(unix.EPROTONOSUPPORT), unix.SYS_SOCKET, seccomp.Arg(2, unix.IPPROTO_SMC)).
		When(seccomp.Refuse(unix.EPROTONOSUPPORT), unix.SYS_SOCKET, seccomp.Arg(2, unix.IPPROTO_MPTCP))
	if _, err := others.Install(0); err != nil {
		return err
	}
	return restrictOnly(golandlock.Config{HandledAccessNet: ll.AccessNetConnectTCP}, rules...)
}

// KeepSocketsTo lets the calling thread make Unix sockets only in these trees. Kernels before Linux 5.19 cannot.
func KeepSocketsTo(trees []string) error {
	if abi, _ := ll.LandlockGetABIVersion(); abi < referABI {
		return nil
	}
	var rules []golandlock.Rule
	for _, tree := range trees {
		if info, err := os.Stat(tree); err == nil && info.IsDir() {
			rules = append(rules, golandlock.PathAccess(ll.AccessFSMakeSock, tree))
		}
	}
	return restrictOnly(golandlock.Config{HandledAccessFS: ll.AccessFSMakeSock}, rules...)
}

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
)

func fileRules(s *spec.Spec, l *spec.Layout, all golandlock.AccessFSSet) (rules []golandlock.Rule) {
	grant := func(rights golandlock.AccessFSSet, path string, isDir bool) {
		if !isDir {
			rights &= fileRights
		}
		rules = append(rules, golandlock.PathAccess(rights, path).IgnoreIfMissing())
	}
	// Rights only add up, so a tree with something hidden in it is granted entry by entry.
	holdsHidden := map[string]bool{}
	for _, r := range l.Rules {
		if r.Access == spec.Hidden && unix.Access(r.Path, unix.R_OK) == nil {
			for dir := r.Path; dir != "/"; holdsHidden[dir] = true {
				dir = filepath.Dir(dir)
			}
		}
	}
	temp, _ := spec.Resolve(s.Temp)
	var read func(path string, isDir bool)
	read = func(path string, isDir bool) {
		if !holdsHidden[path] {
			grant(readRights, path, isDir)
			return
		}
		grant(ll.AccessFSReadDir, path, true)
		entries, _ := os.ReadDir(path) // What cannot be listed stays shut.
		for _, e := range entries {
			if child := filepath.Join(path, e.Name()); l.Access[child] != spec.Hidden && e.Type()&fs.ModeSymlink == 0 {
				read(child, e.IsDir())
			}
		}
	}
	for _, r := range l.Rules {
		switch r.Access {
		case spec.Readable:
			read(r.Path, r.Dir)
		case spec.Writable:
			rights := all
			if s.Privileged && s.Temp != "" && r.Path == temp.Path {
				rights &^= ll.AccessFSMakeSock
			}
			grant(rights, r.Path, r.Dir)
		}
	}
	for _, device := range spec.Devices {
		grant(all, device, false)
	}
	// /dev/stdout and its like open the streams' files again.
	for fd, rights := range []golandlock.AccessFSSet{readRights, all &^ readRights, all &^ readRights} {
		stream := "/proc/self/fd/" + strconv.Itoa(fd)
		name, _ := os.Readlink(stream)
		if info, err := os.Lstat(name); err == nil && !info.IsDir() {
			grant(rights, stream, false)
		}
	}
	return rules
}

// filter passes to the supervisor what Landlock does not cover. It refuses the ways of sending
// that need no connection, and so would get past it. Landlock's own network rules know ports but
// not hosts, and miss Multipath TCP and, on most kernels, UDP and Unix sockets.
func filter(network bool, notify uint32) seccomp.Filter {
	const allow, typeMask = unix.SECCOMP_RET_ALLOW, 0xf
	stream := seccomp.Masked(1, typeMask, unix.SOCK_STREAM)
	f := supervisor.OnAttributes(supervisor.OnConnections(supervisor.NoUnixDatagrams(seccomp.Base()), notify), notify).
		When(seccomp.Refuse(0), unix.SYS_PRCTL, seccomp.Arg(0, unix.PR_SET_DUMPABLE)). // The supervisor could not read an undumpable caller.
		When(allow, unix.SYS_SOCKET, seccomp.Arg(0, unix.AF_NETLINK), seccomp.Arg(2, unix.NETLINK_ROUTE)).
		When(allow, unix.SYS_SOCKET, seccomp.Arg(0, unix.AF_NETLINK), seccomp.Arg(2, unix.NETLINK_SOCK_DIAG))
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		f = f.When(allow, call, seccomp.Arg(0, unix.AF_UNIX))
	}
	// A server is bound to the loopback as it listens, or else as its socket is made, which a tracer cannot do.
	tcp := uint32(allow)
	switch {
	case network:
	case supervisor.CanBorrow():
		f = f.On(notify, unix.SYS_LISTEN)
	case notify == unix.SECCOMP_RET_USER_NOTIF:
		tcp = notify
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		if network {
			f = f.When(allow, unix.SYS_SOCKET, seccomp.Arg(0, family))
			continue
		}
		f = f.When(tcp, unix.SYS_SOCKET, seccomp.Arg(0, family), stream, seccomp.Arg(2, 0)).
			When(tcp, unix.SYS_SOCKET, seccomp.Arg(0, family), stream, seccomp.Arg(2, unix.IPPROTO_TCP))
	}
	return f.On(seccomp.Refuse(unix.EPROTONOSUPPORT), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)
}

// nestingFilter refuses namespaces, which could mount nothing here, so that an inner jail learns it at once.
func nestingFilter(network bool) seccomp.Filter {
	newUser := seccomp.Masked(0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER)
	return supervisor.OnSignals(filter(network, unix.SECCOMP_RET_TRACE), unix.SECCOMP_RET_TRACE).
		When(seccomp.Refuse(unix.EPERM), unix.SYS_CLONE, newUser).When(seccomp.Refuse(unix.EPERM), unix.SYS_UNSHARE, newUser)
}

// Restrict fails: a Landlock domain cannot be narrowed from outside.
func (*Backend) Restrict(*spec.Spec) error { return errors.ErrUnsupported }

// Cleanup removes the private temporary directory.
func (l *Backend) Cleanup() { l.temp.Remove() }
