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
	return slices.DeleteFunc(all, func(pid int) bool { return slices.Contains(w.kept, pid) })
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

// outlast waits a while for the processes that are not among known to end, and
// with kill, ends them.
func (w *worker) outlast(known []int, kill bool) {
	deadline := time.Now().Add(lingering)
	for pause := 200 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		strays := slices.DeleteFunc(w.processes(), func(pid int) bool { return slices.Contains(known, pid) })
		if !kill {
			strays = slices.DeleteFunc(strays, awaitsCommands)
		}
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			if kill {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
			}
		}
		time.Sleep(pause)
	}
}
