package supervisor

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
)

// The kernel allows a process one supervisor, and a jail inside this one needs it. So
// a Landlock jail that nests judges the same calls with ptrace instead. That is weaker:
// a second thread can change a path between the check and the call.

// Trace follows a command that the calling thread traces, and that has stopped at its start, until it ends.
func Trace(l Limits, command int) syscall.WaitStatus {
	const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_EXITKILL |
		unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC
	started := false
	return procfs.Reap(command, 0, func(thread int, status syscall.WaitStatus) {
		signal := status.StopSignal()
		switch {
		case !started:
			// If the options cannot be set, the kernel fails each supervised call, which is safe.
			started, signal, _ = true, 0, unix.PtraceSetOptions(thread, options)
		case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
			if signal = 0; l.answerTraced(thread) != nil {
				return // It stays stopped, unless it has been killed already.
			}
		case status.TrapCause() > 0 || signal == unix.SIGSTOP: // Each new thread begins with SIGSTOP.
			signal = 0
		}
		_ = unix.PtraceCont(thread, int(signal)) // It may have been killed.
	})
}

// answerTraced fails only if a call could be neither cleared nor refused.
func (l Limits) answerTraced(thread int) error {
	var info struct { // The kernel's ptrace_syscall_info.
		_      [3]uint64
		number uint64
		args   [6]uint64
	}
	err := ptrace(unix.PTRACE_GET_SYSCALL_INFO, thread, unsafe.Sizeof(info), unsafe.Pointer(&info))
	if err == nil {
		err = l.check(&call{thread: uint32(thread), number: uint32(info.number), args: info.args})
	}
	if err != nil {
		return skipCall(thread, errnoOf(err))
	}
	return nil
}

// skipCall makes the call that a thread has stopped in return an error.
func skipCall(thread int, errno unix.Errno) error {
	registers := make([]uint64, 34)
	if err := registerSet(unix.PTRACE_GETREGSET, thread, unix.NT_PRSTATUS, registers); err != nil {
		return err
	}
	const noCall = ^uint64(0)
	if runtime.GOARCH == "amd64" {
		const rax, origRax = 10, 15
		registers[rax], registers[origRax] = -uint64(errno), noCall
		return registerSet(unix.PTRACE_SETREGSET, thread, unix.NT_PRSTATUS, registers)
	}
	registers[0] = -uint64(errno)
	return errors.Join(registerSet(unix.PTRACE_SETREGSET, thread, unix.NT_PRSTATUS, registers),
		registerSet(unix.PTRACE_SETREGSET, thread, unix.NT_ARM_SYSTEM_CALL, []uint64{noCall}))
}

// registerSet reads or writes as many of the registers as the set has.
func registerSet(request, thread int, set uintptr, registers []uint64) error {
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&registers[0]))}
	vector.SetLen(8 * len(registers))
	return ptrace(request, thread, set, unsafe.Pointer(&vector))
}

func ptrace(request, thread int, address uintptr, data unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), address, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
