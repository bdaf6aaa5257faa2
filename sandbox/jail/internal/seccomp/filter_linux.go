// Package seccomp builds and installs system call filters.
package seccomp

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Filter is a seccomp program: a list of cases, of which the first that fits a
// system call decides. What none fits is allowed.
type Filter []unix.SockFilter

// Offsets in the kernel's seccomp_data, on a little-endian machine.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// Refuse is the action that fails a call.
func Refuse(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, yes, no int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(yes), Jf: uint8(no)}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// On gives the same answer to each of the calls.
func (f Filter) On(action uint32, calls ...uint32) Filter {
	f = append(f, load(numberOffset))
	for i, call := range calls {
		f = append(f, jump(unix.BPF_JEQ, call, len(calls)-i, 0))
	}
	return append(f, jump(unix.BPF_JA, 1, 0, 0), answer(action))
}

// Argument tests the low 32 bits of a system call's argument, under a mask.
type Argument struct{ index, mask, value uint32 }

// Masked holds if the masked bits of an argument have the value.
func Masked(index, mask, value uint32) Argument { return Argument{index, mask, value} }

// Arg holds if an argument has the value.
func Arg(index, value uint32) Argument { return Argument{index, ^uint32(0), value} }

// When answers a call if all the tests of its arguments hold.
func (f Filter) When(action, call uint32, tests ...Argument) Filter {
	f = append(f, load(numberOffset), jump(unix.BPF_JEQ, call, 0, 3*len(tests)+1))
	for i, t := range tests {
		f = append(f, load(argsOffset+8*t.index),
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.mask},
			jump(unix.BPF_JEQ, t.value, 0, 3*(len(tests)-1-i)+1))
	}
	return append(f, answer(action))
}

// Base refuses what no namespace or Landlock rule covers: typing into a
// terminal, the user's kernel keyring, a virtual machine's host, another process's resource
// limits, and io_uring, whose operations a filter cannot see.
func Base() Filter {
	return Filter{}.
		When(Refuse(unix.EPERM), unix.SYS_IOCTL, Arg(1, unix.TIOCSTI)).
		When(Refuse(unix.EPERM), unix.SYS_IOCTL, Arg(1, unix.TIOCLINUX)).
		When(Refuse(unix.EAFNOSUPPORT), unix.SYS_SOCKET, Arg(0, unix.AF_VSOCK)).
		When(unix.SECCOMP_RET_ALLOW, unix.SYS_PRLIMIT64, Arg(0, 0)).
		On(Refuse(unix.EPERM), unix.SYS_PRLIMIT64).
		On(Refuse(unix.ENOSYS), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP)
}

// Install binds the calling thread and all that it starts. Calls of another
// instruction set have other numbers, so they are all refused.
func (f Filter) Install(flags uintptr) (listener int, err error) {
	var arch uint32
	switch runtime.GOARCH {
	case "amd64":
		arch = unix.AUDIT_ARCH_X86_64
	case "arm64":
		arch = unix.AUDIT_ARCH_AARCH64
	default:
		return 0, fmt.Errorf("no system call filter for %s", runtime.GOARCH)
	}
	const x32Bit = 1 << 30
	program := append(Filter{
		load(archOffset), jump(unix.BPF_JEQ, arch, 0, 2),
		load(numberOffset), jump(unix.BPF_JGE, x32Bit, 0, 1),
		answer(Refuse(unix.ENOSYS)),
	}, f...)
	program = append(program, answer(unix.SECCOMP_RET_ALLOW))
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}
