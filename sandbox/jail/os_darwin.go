package jail

import (
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/seatbelt"
)

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Seatbelt} }

func backendOf(Backend) backend                  { return &seatbelt.Backend{} }
func nestingBackendOf(name Backend) backend      { return backendOf(name) }
func commonsOf(Backend, string) (commons, error) { return plainCommons{}, nil }
func isolate(*Spec, *syscall.SysProcAttr) error  { return nil }
func setName(string)                             {}

// CanOverlay reports whether a directory can hold an Overlay's Layers.
func CanOverlay(string) bool { return false }

// Self is this binary.
func Self() (string, error) { return os.Executable() }

// SealDescriptors keeps files that the caller leaked, from the given number up, from the programs that this one starts.
func SealDescriptors(from int) error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd >= from {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// macOS gives every orphan to launchd, so a command's processes are known only by their process group.

func adoptOrphans() error              { return nil }
func anyLeft(group int) bool           { return syscall.Kill(-group, 0) == nil }
func killAll(group int)                { _ = syscall.Kill(-group, syscall.SIGKILL) } // It is usually empty by now.
func killAllBut(group int, _ []string) { killAll(group) }
func killForeground(group int, _ bool) { killAll(group) }

func awaitAll(group int) {
	for wait := time.Millisecond; anyLeft(group); wait = min(2*wait, time.Second) {
		time.Sleep(wait)
	}
}

// Processes lists the other processes of the jail whose command is the calling process: those that its profile lets it signal.
func Processes() (pids []int) {
	if os.Getppid() == 1 || syscall.Kill(os.Getppid(), 0) == nil { // Nothing shows that a profile is in force.
		return nil
	}
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without the list, callers make do with process groups.
	for i := range all {
		if pid := int(all[i].Proc.P_pid); pid > 1 && pid != os.Getpid() && all[i].Proc.P_stat != zombie && syscall.Kill(pid, 0) == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Boot differs after each start of the system.
func Boot() string {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return boot
}

// sigLegacyFault is the signal that only this system has, and at which a Go program crashes.
const sigLegacyFault = syscall.SIGEMT

// ignoreLibcSignals has nothing to do: only Linux has such signals.
func ignoreLibcSignals(bool) {}
