package namespaces

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const procFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// wholeProc is the second /proc in a jail of root's that may nest.
const wholeProc = "/dev/.proc"

// addProc mounts a /proc that shows only the jail's processes.
//
// The kernel lets the machine's root change its settings there even with no
// capability, and under any name. So root gets a read-only /proc, as does a
// jail inside one of root's.
func (b *builder) addProc(nest, insideRoots bool) {
	const proc = newRoot + "/proc"
	b.mountPoint("/proc", true)
	isRoot := isMachineRoot()
	// Inside root's a writable one is refused, and each refusal is a line in the kernel's log.
	b.do("mount", "/proc", func() error { return mountProc(proc, (nest || !isRoot) && !insideRoots) })
	if nest && isRoot {
		b.coverSettings(proc)
	}
}

// coverSettings leaves only the processes' own entries writable, which a nested
// jail needs to map its user. The kernel allows a new /proc only as open as a
// whole one that is in view, so a second, read-only one is kept for that.
func (b *builder) coverSettings(proc string) {
	const whole = newRoot + wholeProc
	// With a cgroup namespace, root could mount and change the cgroup that it runs in.
	b.do("limit", "cgroup namespaces", func() error {
		return os.WriteFile(proc+"/sys/user/max_cgroup_namespaces", []byte("0"), 0)
	})
	b.mountPoint(wholeProc, true)
	b.mount("proc", whole, "proc", procFlags|unix.MS_RDONLY, "")
	var entries []os.DirEntry
	b.do("list", proc, func() (err error) {
		entries, err = os.ReadDir(proc)
		return err
	})
	for _, e := range entries {
		name := "/" + e.Name()
		if e.IsDir() && name != "/1" || e.Type().IsRegular() && ownerMayWrite(e) {
			b.mount(whole+name, proc+name, "", unix.MS_BIND, "")
		}
	}
}

func ownerMayWrite(e os.DirEntry) bool {
	info, err := e.Info()
	return err != nil || info.Mode()&0o200 != 0
}

func isMachineRoot() bool { return unix.Access("/proc/sys/kernel/core_pattern", unix.W_OK) == nil }

func insideRootsJail() bool { return unix.Access(wholeProc, unix.F_OK) == nil }

func mountProc(target string, tryWritable bool) error {
	if tryWritable {
		if err := unix.Mount("proc", target, "proc", procFlags, ""); !errors.Is(err, unix.EPERM) {
			return err
		}
	}
	return unix.Mount("proc", target, "proc", procFlags|unix.MS_RDONLY, "")
}
