package worker

import (
	"os"
	"slices"
	"syscall"
	"time"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail"
)

// gracePeriod is how long what a call left in the background has to do its harm.
const gracePeriod = 2 * time.Second

// processes lists what scenarios have left running: all in the suite's jail but its init, this worker and the host's driver.
// With no jail the list is empty, since other programs' processes could not be told apart.
func (w *worker) processes() []int {
	if w.Jail == "" {
		return nil
	}
	all := jail.Processes()
	w.driverPIDs = slices.DeleteFunc(w.driverPIDs, func(pid int) bool { return !slices.Contains(all, pid) }) // an id may be used again
	return without(all, w.driverPIDs)
}

// isIdleJail reports whether a process only keeps a lasting jail ready, and so will not end by itself.
// The init of a command is none of those: it lasts until the gate has checked what that command left behind.
func isIdleJail(pid int) bool {
	args := procfs.Args(pid)
	if len(args) > 0 && args[0] == jail.InitName {
		name, _ := os.ReadFile(procfs.Path(pid, "comm")) // it may have ended
		return string(name) == jail.SpareName+"\n"
	}
	return len(args) > 0 && slices.Contains([]string{"agy-jail-holder", "agy-jail-watchdog", jail.ZygoteName}, args[0])
}

// working is processes, less those that only keep a jail ready. One of them may yet become a command's init.
func (w *worker) working() []int { return slices.DeleteFunc(w.processes(), isIdleJail) }

// awaitBackground gives the working processes that are not among known a while to end.
func (w *worker) awaitBackground(known []int) {
	awaitEnd(
		func() []int { return slices.DeleteFunc(without(w.processes(), known), isIdleJail) },
		func(pid int) bool { return syscall.Kill(pid, 0) != nil || isIdleJail(pid) })
}

// killAllBut ends the processes that are not among known.
func (w *worker) killAllBut(known []int) {
	awaitEnd(func() []int {
		strays := without(w.processes(), known)
		for _, pid := range strays {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
		}
		return strays
	}, func(int) bool { return true })
}

// awaitEnd polls until list is empty, for at most gracePeriod. To list processes is costly, so it asks about one until that has ended.
func awaitEnd(list func() []int, ended func(pid int) bool) {
	pids, deadline := list(), time.Now().Add(gracePeriod)
	for pause := time.Millisecond; len(pids) > 0 && time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		if time.Sleep(pause); ended(pids[0]) {
			pids = list()
		}
	}
}

func without(pids, others []int) []int {
	return slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(others, pid) })
}
