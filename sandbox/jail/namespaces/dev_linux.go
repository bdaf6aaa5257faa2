package namespaces

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/spec"
)

// addDev gives the jail the devices that every one has.
func (b *builder) addDev() {
	if around, _ := b.layout.At("/dev"); around != spec.Absent {
		b.apply(spec.Rule{Path: "/dev", Access: spec.Hidden, Dir: true})
	}
	for _, name := range spec.Devices {
		b.addDevice(name)
	}
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		b.symlink("/dev/"+name, fmt.Sprint("/proc/self/fd/", fd))
	}
	b.symlink("/dev/fd", "/proc/self/fd")
	b.symlink("/dev/ptmx", "pts/ptmx")
	b.mountPoint("/dev/pts", true)
	b.mount("devpts", newRoot+"/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620")
	b.mountPoint("/dev/shm", true)
	b.mount("tmpfs", newRoot+"/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
	b.mountPoint(maskFile, false)
	b.mountPoint(maskDir, true)
	b.mountPoint(textsDir, true)
}

func (b *builder) addDevice(path string) {
	// A read-only mount still lets a device be written, but not its mode changed. It also
	// fails `touch /dev/null`, so it is kept for those who could change the mode.
	var attr uint64
	var info unix.Stat_t
	name := strings.TrimPrefix(path, "/dev")
	if uid := os.Getuid(); uid == 0 || unix.Fstatat(b.machineDev, "."+name, &info, 0) != nil || int(info.Uid) == uid {
		attr = unix.MOUNT_ATTR_RDONLY
	}
	b.mountPoint(path, false)
	b.attach(b.copyTree(b.machineDev, name, attr), path)
}

// addConsole is for ttyname, which finds a terminal there that is not in the jail's own /dev/pts.
func (b *builder) addConsole() {
	for fd := range 3 {
		path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
		name := strings.TrimPrefix(path, "/dev")
		var stream, named unix.Stat_t
		if !strings.HasPrefix(path, "/dev/pts/") || unix.Fstat(fd, &stream) != nil || unix.Fstatat(b.machineDev, "."+name, &named, 0) != nil {
			continue
		}
		if stream.Dev == named.Dev && stream.Ino == named.Ino {
			b.mountPoint("/dev/console", false)
			b.attach(b.copyTree(b.machineDev, name, unix.MOUNT_ATTR_RDONLY), "/dev/console")
			return
		}
	}
}
