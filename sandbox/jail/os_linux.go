package jail

import (
	"errors"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/internal/supervisor"
	"agy-auto/sandbox/jail/landlock"
	"agy-auto/sandbox/jail/namespaces"
)

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Namespaces, Landlock} }

func backendOf(name Backend) backend {
	if name == Landlock || name == OneLayer {
		return &landlock.Backend{}
	}
	return &namespaces.Backend{}
}

// nestingBackendOf is backendOf for a jail that may hold another.
func nestingBackendOf(name Backend) backend {
	if name == Landlock || name == OneLayer {
		return &landlock.Backend{Tracer: supervisor.Trace}
	}
	return backendOf(name)
}

func commonsOf(name Backend, dir string) (commons, error) {
	if name == Landlock {
		return plainCommons{}, nil
	}
	return namespaces.NewCommons(dir)
}

// CanOverlay reports whether a directory can hold an Overlay's Layers.
func CanOverlay(dir string) bool { return namespaces.CanOverlay(dir) }

// Self is this binary, even if its file has been replaced since.
func Self() (string, error) { return "/proc/self/exe", nil }

func isolate(s *Spec, attr *syscall.SysProcAttr) error {
	if s.Backend == Namespaces {
		return namespaces.Unshare(s, attr)
	}
	return nil
}

// setName names the calling thread, which ps shows for the process if it is the main one.
func setName(name string) {
	text := []byte(name + "\x00")
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&text[0])), 0) // The name is only a help.
}

// SealDescriptors keeps files that the caller leaked, from the given number up, from the programs that this one starts.
func SealDescriptors(from int) error {
	return os.NewSyscallError("close_range", unix.CloseRange(uint(from), math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// adoptOrphans makes this process inherit each orphan below it, so that none can slip away.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// anyLeft collects this process's dead children, and reports whether others live.
func anyLeft(int) bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); pid == 0 || errors.Is(err, unix.ECHILD) {
			return pid == 0
		}
	}
}

// awaitAll returns when no process is left below this one.
func awaitAll(int) {
	for {
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

func killAll(group int) {
	for anyLeft(group) {
		killBelow(os.Getpid(), func(int) bool { return false })
		pause()
	}
}

// killAllBut spares the programs with these names, and what they have started.
func killAllBut(group int, names []string) {
	spared := func(pid int) bool {
		args := procfs.Args(pid)
		return len(args) > 0 && slices.Contains(names, path.Base(args[0]))
	}
	for anyLeft(group) && killBelow(os.Getpid(), spared) > 0 {
		pause()
	}
}

// killForeground kills the processes below this one, but for those that were detached on purpose: by setsid, or by nohup
// in the background. A shell has its background jobs ignore SIGINT, unless it gives each a process group.
// If the whole command was under nohup, that tells nothing.
func killForeground(group int, underNohup bool) {
	detached := func(pid int) bool {
		ignored, _ := procfs.Field(procfs.Path(pid, "status"), "SigIgn", 16)
		ignores := func(sig syscall.Signal) bool { return ignored&(1<<(sig-1)) != 0 }
		session, _ := unix.Getsid(pid)
		its, _ := unix.Getpgid(pid)
		inBackground := ignores(syscall.SIGINT) || its != group
		return session != os.Getpid() || ignores(syscall.SIGHUP) && inBackground && !underNohup
	}
	for anyLeft(group) && killBelow(os.Getpid(), detached) > 0 {
		pause()
	}
}

// killBelow kills a process's descendants, but for those that are spared and theirs. It returns how many it found.
func killBelow(parent int, spared func(pid int) bool) (found int) {
	for _, pid := range slices.DeleteFunc(procfs.Children(procfs.Root, parent), spared) {
		_ = unix.Kill(pid, unix.SIGKILL) // It may be gone already.
		found += 1 + killBelow(pid, spared)
	}
	return found
}

// Processes lists the other processes of the jail whose command is the calling process.
func Processes() (pids []int) {
	parent, self := os.Getppid(), os.Getpid()
	if parent != 1 {
		pids = procfs.Descendants(parent)
	} else {
		entries, _ := os.ReadDir(procfs.Root) // Every jail has one, and this one shows only the jail.
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == parent || pid == self })
}

// probeSystem has nothing to add to the probes that all systems share.
func probeSystem(func(found bool, what string)) {}

// Boot differs after each start of the system, and in each user namespace.
func Boot() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/user")
	return string(boot) + namespace
}

// sigLegacyFault is the signal that only this system has, and at which a Go program crashes.
const sigLegacyFault = syscall.SIGSTKFLT

// ignoreLibcSignals sets or clears SIG_IGN for the signals that C libraries keep to themselves, and that os/signal cannot catch.
// The kernel spares process 1 a signal with no handler, but not while its main thread blocks that, as it does in any handler.
func ignoreLibcSignals(ignore bool) {
	const maskSize = 8
	var action struct{ handler, flags, restorer, mask uint64 }
	if ignore {
		action.handler = 1
	}
	for _, sig := range [...]uintptr{32, 34} { // The runtime handles 33.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0) // The arguments are good.
	}
}
