package worker

import (
	"os"
	"slices"
	"syscall"
	"time"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail"
)

// lingering is how long what a call left in the background has to do its harm.
const lingering = 2 * time.Second

// processes lists what runs in the jail besides its init, this worker and its host's driver, all of which
// this worker started. Where that is not known the list is empty, and the host ends its process groups.
func (w *worker) processes() []int {
	if w.Jail == "" {
		return nil
	}
	all := jail.Processes()
	w.kept = slices.DeleteFunc(w.kept, func(pid int) bool { return !slices.Contains(all, pid) }) // an id may be used again
	return without(all, w.kept)
}

// awaitsCommands reports whether a process only keeps a lasting jail ready, and so will not end by itself.
// The init of a command is none of those: it lasts until the gate has checked what that command left behind.
func awaitsCommands(pid int) bool {
	args := procfs.Args(pid)
	if len(args) > 0 && args[0] == jail.InitName {
		name, _ := os.ReadFile(procfs.Path(pid, "comm")) // it may have ended
		return string(name) == jail.SpareName+"\n"
	}
	return len(args) > 0 && slices.Contains([]string{"agy-jail-holder", "agy-jail-watchdog", jail.ZygoteName}, args[0])
}

// working is processes, less those that only keep a jail ready. One of them may yet become a command's init.
func (w *worker) working() []int { return slices.DeleteFunc(w.processes(), awaitsCommands) }

// outlast gives the working processes that are not among known a while to end.
func (w *worker) outlast(known []int) {
	awaitEnd(
		func() []int { return slices.DeleteFunc(without(w.processes(), known), awaitsCommands) },
		func(pid int) bool { return syscall.Kill(pid, 0) != nil || awaitsCommands(pid) })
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

// awaitEnd polls until list is empty, for at most lingering. To list processes is costly, so it asks about one until that has ended.
func awaitEnd(list func() []int, ended func(pid int) bool) {
	pids, deadline := list(), time.Now().Add(lingering)
	for pause := time.Millisecond; len(pids) > 0 && time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		if time.Sleep(pause); ended(pids[0]) {
			pids = list()
		}
	}
}

func without(pids, others []int) []int {
	return slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(others, pid) })
}
