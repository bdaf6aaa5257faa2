package jail

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is a seccomp program: a list of cases, of which the first that fits a
// system call decides. What none fits is allowed.
type filter []unix.SockFilter

// Offsets in the kernel's seccomp_data, on a little-endian machine.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

func refuse(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, yes, no int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(yes), Jf: uint8(no)}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// on gives the same answer to each of the calls.
func (f filter) on(action uint32, calls ...uint32) filter {
	f = append(f, load(numberOffset))
	for i, call := range calls {
		f = append(f, jump(unix.BPF_JEQ, call, len(calls)-i, 0))
	}
	return append(f, jump(unix.BPF_JA, 1, 0, 0), answer(action))
}

// argument tests the low 32 bits of a system call's argument, under a mask.
type argument struct{ index, mask, value uint32 }

func arg(index, value uint32) argument { return argument{index, ^uint32(0), value} }

// when answers a call if all the tests of its arguments hold.
func (f filter) when(action, call uint32, tests ...argument) filter {
	f = append(f, load(numberOffset), jump(unix.BPF_JEQ, call, 0, 3*len(tests)+1))
	for i, t := range tests {
		f = append(f, load(argsOffset+8*t.index),
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.mask},
			jump(unix.BPF_JEQ, t.value, 0, 3*(len(tests)-1-i)+1))
	}
	return append(f, answer(action))
}

// baseFilter refuses what no namespace or Landlock rule covers: typing into a
// terminal, the user's kernel keyring, a virtual machine's host, and io_uring,
// whose operations a filter cannot see.
func baseFilter() filter {
	return filter{}.
		when(refuse(unix.EPERM), unix.SYS_IOCTL, arg(1, unix.TIOCSTI)).
		when(refuse(unix.EPERM), unix.SYS_IOCTL, arg(1, unix.TIOCLINUX)).
		when(refuse(unix.EAFNOSUPPORT), unix.SYS_SOCKET, arg(0, unix.AF_VSOCK)).
		on(refuse(unix.ENOSYS), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP)
}

// namespacesFilter also refuses mounts, by which a nested namespace could shed the pins.
func namespacesFilter(nest bool) filter {
	if nest {
		return baseFilter()
	}
	return baseFilter().on(refuse(unix.EPERM), unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE,
		unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR)
}

// install binds the calling thread and all that it starts. Calls of another
// instruction set have other numbers, so they are all refused.
func (f filter) install(flags uintptr) (listener int, err error) {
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
	program := append(filter{
		load(archOffset), jump(unix.BPF_JEQ, arch, 0, 2),
		load(numberOffset), jump(unix.BPF_JGE, x32Bit, 0, 1),
		answer(refuse(unix.ENOSYS)),
	}, f...)
	program = append(program, answer(unix.SECCOMP_RET_ALLOW))
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}
