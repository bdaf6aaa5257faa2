// Package halt holds jailed processes still with ptrace.
//
// SIGSTOP would not do: shells report it, and a timer can send SIGCONT. A ptrace stop is seen by no parent, and only the
// tracer ends it. When the tracing thread ends, the kernel puts each process back as it was, with its pending signals.
package halt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
)

// patience is how long the processes have to come to a stop.
const patience = 2 * time.Second

// Jailed halts each descendant of this process that runs in a jail.
func Jailed() (release func(), err error) {
	halted, released := make(chan error), make(chan struct{})
	onDisposableThread(func() {
		err := haltAll()
		if halted <- err; err == nil {
			hold(released)
		}
	})
	return func() { close(released) }, <-halted
}

// hold waits for the release. Meanwhile it hands the threads that are killed on to their parents, which would wait for them.
func hold(released <-chan struct{}) {
	const interval = 50 * time.Millisecond
	for {
		select {
		case <-released:
			return
		case <-time.After(interval):
		}
		for _, pid := range procfs.Descendants(os.Getpid()) {
			tasks, _ := os.ReadDir(procfs.Path(pid, "task")) // It may have ended.
			for _, task := range tasks {
				tid, _ := strconv.Atoi(task.Name()) // The kernel names them.
				if tracer, _ := procfs.Field(procfs.Path(tid, "status"), "TracerPid", 10); tracer == unix.Gettid() {
					reapIfDead(tid)
				}
			}
		}
	}
}

// reapIfDead leaves a stop unreported, since collecting that would lose the signal that caused it.
func reapIfDead(tid int) {
	if status, _ := os.ReadFile(procfs.Path(tid, "status")); strings.Contains(string(status), "\nState:\tZ") {
		_, _ = unix.Wait4(tid, nil, unix.WNOHANG|unix.WALL, nil) // A leader that waits for its threads is tried again.
	}
}

// onDisposableThread starts f on a thread that ends with it. Go never ends the main one.
func onDisposableThread(f func()) {
	placed := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			close(placed)
			f()
			return
		}
		onDisposableThread(f)
		runtime.UnlockOSThread()
		close(placed)
	}()
	<-placed
}

// haltAll returns once two passes in a row have found the same threads, all at rest. One pass can miss a process whose parent ends.
func haltAll() error {
	var last []int
	settled := false
	for start := time.Now(); ; {
		p := pass{ownFilters: filters(os.Getpid())}
		p.below(os.Getpid(), false)
		if p.restless == nil && settled && slices.Equal(p.threads, last) {
			return nil
		}
		last, settled = p.threads, p.restless == nil
		if time.Since(start) > patience {
			return cmp.Or(p.restless, errors.New("processes keep starting and ending"))
		}
		if !settled {
			time.Sleep(time.Since(start) / 8)
		}
	}
}

// filters counts the seccomp filters of a process's main thread. Jailed code has more than the jail's own processes, and can shed none.
func filters(pid int) int {
	count, _ := procfs.Field(procfs.Path(pid, "status"), "Seccomp_filters", 10) // It may have ended.
	return count
}

// pass is one walk over the tree of processes.
type pass struct {
	ownFilters int
	// threads are those seen, with the main threads of the jail's own processes.
	threads []int
	// restless says why some thread may still run.
	restless error
}

func (p *pass) below(parent int, parentJailed bool) {
	for _, pid := range procfs.Children(procfs.Root, parent) {
		p.threads = append(p.threads, pid)
		jailed := parentJailed || filters(pid) > p.ownFilters
		if jailed {
			p.process(pid)
		}
		p.below(pid, jailed)
	}
}

func (p *pass) process(pid int) {
	tasks, err := os.ReadDir(procfs.Path(pid, "task"))
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name()) // The kernel names them.
		p.threads = append(p.threads, tid)
		err = cmp.Or(err, haltThread(tid))
	}
	if err != nil && (p.restless == nil || errors.Is(err, errTraced)) {
		p.restless = fmt.Errorf("a process %w", err)
	}
}

var (
	errRunning = errors.New("does not come to a stop")
	errTraced  = errors.New("is under a debugger")
)

// haltThread returns nil if the thread was at rest already. Otherwise it asks it to stop.
func haltThread(tid int) error {
	text, err := os.ReadFile(procfs.Path(tid, "status"))
	if err != nil {
		return errRunning
	}
	has := func(field string) bool { return strings.Contains(string(text), "\n"+field) }
	switch {
	case has("State:\tZ"):
		return nil
	case has("TracerPid:\t0\n"):
		return cmp.Or(seize(tid), errRunning)
	case !has("TracerPid:\t" + strconv.Itoa(unix.Gettid()) + "\n"):
		return errTraced // Halting its tracer is not enough: a timer can kill that, which frees it.
	case has("State:\tt") || waitsHarmlessly(tid):
		return nil
	}
	return errRunning
}

func seize(tid int) error {
	// This blocks for good if the process is in execve, waiting for us to collect its other threads.
	defer time.AfterFunc(patience, func() { _ = unix.Kill(tid, unix.SIGKILL) }).Stop()
	err := unix.PtraceSeize(tid)
	if err == nil {
		err = unix.PtraceInterrupt(tid)
	}
	if err != nil {
		return fmt.Errorf("cannot be traced: %w", err)
	}
	return nil
}

// waitsHarmlessly reports whether a thread that will stop on its way out of the kernel is asleep in a call that changes no name.
// The parent of a vfork sleeps so until its child, which is halted, has gone on.
func waitsHarmlessly(tid int) bool {
	const vforkOnAMD64 = 58
	text, _ := os.ReadFile(procfs.Path(tid, "syscall")) // It may have ended.
	first, _, _ := strings.Cut(string(text), " ")
	call, err := strconv.Atoi(first)
	if err != nil {
		return false
	}
	if call == unix.SYS_CLONE || call == unix.SYS_CLONE3 || call == vforkOnAMD64 && runtime.GOARCH == "amd64" {
		children, _ := os.ReadFile(procfs.Path(tid, "task/"+strconv.Itoa(tid)+"/children"))
		return len(children) > 0
	}
	return slices.Contains([]int{unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_CONNECT, unix.SYS_EXECVE, unix.SYS_EXIT_GROUP}, call)
}
