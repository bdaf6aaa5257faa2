// Package remedy says what keeps a Linux machine from the namespaces jail, and how to mend that once.
package remedy

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

// Remedy is an obstacle, with what removes it.
type Remedy struct {
	Cause string
	// Fix may have several lines. A command has one to itself.
	Fix string
	// Applied says that the fix is in place, but only for the installed programs.
	Applied bool
}

// Text gives each cause, and below it its fix.
func Text(remedies []Remedy) string {
	var lines []string
	for _, r := range remedies {
		lines = append(lines, "User namespaces cannot be used: "+r.Cause+".", r.Fix)
	}
	return strings.Join(lines, "\n")
}

// machine is what the causes are told apart by.
type machine struct {
	files fs.FS
	// filtered says that a seccomp filter refuses to make a user namespace.
	filtered bool
	uid      int
	// store is the resolved folder of the installed programs, and self the running one.
	store, self string
}

// Find returns each obstacle for which there is evidence. Call it only when the namespaces jail has failed.
func Find(home agy.Home) []Remedy {
	if runtime.GOOS != "linux" {
		return nil
	}
	m := machine{files: os.DirFS("/"), filtered: filtered(), uid: os.Getuid()}
	m.store, _ = fspath.Resolve("/", home.GateDir(), true) // A home that cannot be resolved fails long before.
	m.self, _ = os.Executable()
	return m.remedies()
}

func (m machine) remedies() []Remedy {
	var major, minor int
	_, unknown := fmt.Sscanf(m.read("proc/sys/kernel/osrelease"), "%d.%d", &major, &minor)
	switch version := m.read("proc/version"); {
	// gVisor makes up a version, which older releases mark only by this date.
	case strings.Contains(version, "gvisor") || strings.Contains(version, "Sun Jan 10 15:06:54 PST 2016"):
		return []Remedy{{
			Cause: "this is gVisor, whose imitation of Linux lacks what the jail needs",
			Fix:   "Start the container with another runtime, such as `--runtime runc`, or use a virtual machine.",
		}}
	case unknown == nil && (major < 5 || major == 5 && minor < 12):
		return []Remedy{{
			Cause: fmt.Sprintf("Linux %d.%d is too old", major, minor),
			Fix:   "Boot Linux 5.12 or later; on Windows, that takes WSL 2 and `wsl --update`.",
		}}
	case m.exists("proc/self/ns/mnt") && !m.exists("proc/self/ns/user"):
		return []Remedy{{Cause: "this kernel was built without user namespaces", Fix: "Boot one with CONFIG_USER_NS."}}
	}
	return slices.Concat(m.confinement(), m.sysctls(), m.appArmor())
}

// confinement is about what was put around this process: a container, a service or another sandbox.
func (m machine) confinement() []Remedy {
	if !m.inContainer() {
		if !m.filtered || m.sysctl(debianSwitch) == "0" { // That gives the same error as a filter.
			return nil
		}
		return []Remedy{{
			Cause: "a seccomp filter around this process refuses user namespaces",
			Fix:   "Start it outside that sandbox; in a systemd unit, take out RestrictNamespaces= and SystemCallFilter=.",
		}}
	}
	var causes, flags []string
	add := func(found bool, cause, option string) {
		if found {
			causes, flags = append(causes, cause), append(flags, "--security-opt "+option)
		}
	}
	add(m.filtered, "its seccomp profile refuses user namespaces", "seccomp=unconfined")
	add(strings.HasSuffix(m.label(), "(enforce)"), "its AppArmor profile refuses mounts", "apparmor=unconfined")
	add(strings.Contains(m.label(), ":container_t:"), "its SELinux label refuses mounts", "label=disable")
	unmask := "systempaths=unconfined"
	if m.exists("run/.containerenv") {
		unmask = "unmask=ALL"
	}
	add(m.procIsMasked(), "parts of its /proc are masked", unmask)
	if len(causes) == 0 {
		return nil
	}
	return []Remedy{{
		Cause: "this is a container, and " + strings.Join(causes, ", and "),
		Fix: "Start it as a user other than root, with these options (runArgs in devcontainer.json). " +
			"They loosen the container's own isolation:\n" + strings.Join(flags, " "),
	}}
}

func (m machine) inContainer() bool {
	// Kubernetes leaves no marker file.
	return m.exists(".dockerenv") || m.exists("run/.containerenv") || m.exists("run/secrets/kubernetes.io")
}

// procIsMasked matters because the kernel mounts a new /proc only where a whole one is in view.
func (m machine) procIsMasked() bool {
	const mountPoint = 4
	for line := range strings.Lines(m.read("proc/self/mountinfo")) {
		if f := strings.Fields(line); len(f) > mountPoint && path.Dir(f[mountPoint]) == "/proc" {
			return true
		}
	}
	return false
}

const debianSwitch = "kernel.unprivileged_userns_clone"

func (m machine) sysctls() []Remedy {
	var off, wanted []string
	add := func(name, value string) {
		if m.sysctl(name) == "0" {
			off, wanted = append(off, name+" is 0"), append(wanted, name+"="+value)
		}
	}
	add(debianSwitch, "1")
	for _, kind := range []string{"user", "mnt", "pid", "ipc", "net"} {
		add("user.max_"+kind+"_namespaces", "15000")
	}
	if len(off) == 0 {
		return nil
	}
	return []Remedy{m.setSysctls("the sysctl "+strings.Join(off, ", and "), wanted...)}
}

func (m machine) setSysctls(cause string, settings ...string) Remedy {
	// The name sorts last, so it overrides the file that made the present setting.
	const file = "/etc/sysctl.d/zz-agy-auto.conf"
	fix := "Allow user namespaces to every program"
	if m.inContainer() {
		fix += ", on the container's host"
	}
	return Remedy{Cause: cause, Fix: fmt.Sprintf("%s:\nprintf '%%s\\n' %s | sudo tee -a %s && sudo sysctl -p %[3]s",
		fix, strings.Join(settings, " "), file)}
}

// label is this process's AppArmor profile or SELinux context.
func (m machine) label() string { return m.read("proc/self/attr/current") }

func (m machine) sysctl(name string) string {
	return m.read("proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// read gives nothing for a file that this system lacks or hides.
func (m machine) read(name string) string {
	data, _ := fs.ReadFile(m.files, name)
	return strings.Trim(string(data), " \n\x00")
}

func (m machine) exists(name string) bool {
	_, err := fs.Lstat(m.files, name)
	return err == nil
}
