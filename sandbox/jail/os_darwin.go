package jail

import (
	"os"
	"strconv"
	"syscall"
	"time"

	"agy-auto/sandbox/jail/seatbelt"
)

// macOS cannot mark a descriptor close-on-exec as it receives it.
const msgCloexec = 0

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Seatbelt} }

func backendOf(Backend) backend                  { return &seatbelt.Backend{} }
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

// Processes would list the other processes of the caller's jail, which macOS does not tell.
func Processes() []int { return nil }
