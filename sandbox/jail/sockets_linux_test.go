package jail

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/seccomp"
)

// The addresses of the servers outside, and whether the TCP one may be reached.
const envOutside, envOpen = "JAIL_TEST_OUTSIDE", "JAIL_TEST_OPEN"

// TestSockets runs TestSocketsInside in a jail, beside servers that are not its own.
func TestSockets(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		outside, err := os.MkdirTemp("/tmp", "jail")
		must(t, err)
		defer os.RemoveAll(outside)
		var addresses []string
		for _, at := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", outside + "/shut"}, {"unix", "@" + outside}, {"unix", outside + "/listed"}} {
			server, err := net.Listen(at[0], at[1])
			must(t, err)
			defer server.Close()
			addresses = append(addresses, server.Addr().String())
		}
		spec.Sockets = addresses[3:]
		datagrams, err := net.ListenPacket("unixgram", addresses[2]+"-datagrams")
		must(t, err)
		defer datagrams.Close()
		killable := seccomp.Masked(1, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
		machines := map[string]seccomp.Filter{
			"container":  container(),
			"Linux 5.15": seccomp.Filter{}.When(seccomp.Refuse(unix.EINVAL), unix.SYS_SECCOMP, killable),
		}
		for _, c := range []struct {
			machine       string
			network, shut bool
		}{{}, {machine: "container"}, {network: true}, {"", true, true}, {"container", true, true}, {"Linux 5.15", true, true}} {
			// With the network, a shut port is as far out of reach as any other without.
			if spec.Network, spec.ShutPorts = c.network, nil; c.shut {
				spec.ShutPorts = []int{int(netip.MustParseAddrPort(addresses[0]).Port())}
			}
			var out strings.Builder
			cmd := inside(t, &spec, dir, "TestSocketsInside", &out,
				envOutside+"="+strings.Join(addresses, " "), fmt.Sprint(envOpen, "=", c.network && !c.shut))
			if err := runUnder(machines[c.machine], 0, spec, cmd); err != nil || !strings.Contains(out.String(), "--- PASS") {
				t.Errorf("%+v: %v\n%s", c, err, &out)
			}
		}
	})
}

// runUnder runs a jail as on a machine that has put this filter around it.
func runUnder(f seccomp.Filter, flags uintptr, spec Spec, cmd *exec.Cmd) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // The filter goes with the thread.
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		listener, err := f.Install(flags)
		if err == nil {
			_, err = Run(spec, cmd)
		}
		if listener > 0 {
			unix.Close(listener)
		}
		done <- err
	}()
	return <-done
}

// inside returns a command that runs one of these tests in the jail.
func inside(t *testing.T, spec *Spec, dir, test string, out io.Writer, env ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	spec.Read = append(spec.Read, self)
	cmd := exec.Command(self, "-test.run=^"+test+"$", "-test.v")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, out, out
	return cmd
}

func TestAPortStaysShutBesideAnotherSupervisor(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if spec.Backend != Namespaces {
			t.Skip("Landlock cannot start there")
		}
		server, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer server.Close()
		spec.Network, spec.ShutPorts = true, []int{server.Addr().(*net.TCPAddr).Port}
		var out strings.Builder
		cmd := inside(t, &spec, dir, "TestShutPortInside", &out, envOutside+"="+server.Addr().String())
		err = runUnder(nil, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, spec, cmd)
		if abi, _ := ll.LandlockGetABIVersion(); abi < 4 {
			if err == nil || !strings.Contains(err.Error(), "port cannot be shut") {
				t.Errorf("it was not refused: %v", err)
			}
		} else if err != nil || !strings.Contains(out.String(), "--- PASS") {
			t.Errorf("%v\n%s", err, &out)
		}
	})
}

func TestShutPortInside(t *testing.T) {
	shut := os.Getenv(envOutside)
	if shut == "" {
		t.Skip("TestAPortStaysShutBesideAnotherSupervisor runs this")
	}
	own, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	reaches(t, "tcp", own.Addr().String(), true)
	reaches(t, "tcp", shut, false)
	must(t, errors.Join(os.MkdirAll("a/b", 0o700), os.Rename("a/b", "b"), os.Remove("b")))
}

func TestAServerIsKeptToTheLoopback(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if spec.Backend != Landlock || spec.Nest {
			t.Skip("it has a loopback of its own, or a tracer")
		}
		for _, machine := range []seccomp.Filter{nil, container()} {
			var out strings.Builder
			cmd := inside(t, &spec, dir, "TestServerInside", &out, envOutside+"=none")
			if err := runUnder(machine, 0, spec, cmd); err != nil || !strings.Contains(out.String(), "--- PASS") {
				t.Errorf("container=%t: %v\n%s", machine != nil, err, &out)
			}
		}
	})
}

func TestServerInside(t *testing.T) {
	if os.Getenv(envOutside) == "" {
		t.Skip("TestAServerIsKeptToTheLoopback runs this")
	}
	for _, flags := range []int{0, unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK} {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|flags, 0)
		must(t, err)
		must(t, unix.Listen(fd, 1)) // With no address, it takes them all.
		device, err := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		closes, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		status, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if device != "lo" || closes*unix.SOCK_CLOEXEC|status&unix.O_NONBLOCK != flags {
			t.Errorf("flags %#x: device %q (%v), close on exec %d, status %#x", flags, device, err, closes, status)
		}
	}
}

// container refuses what Docker's default profile does of the calls that a supervisor makes.
func container() seccomp.Filter {
	return seccomp.Filter{}.On(seccomp.Refuse(unix.EPERM), unix.SYS_PIDFD_GETFD)
}

func reaches(t *testing.T, network, address string, want bool) {
	t.Helper()
	var dialer net.Dialer
	dialer.SetMultipathTCP(true)
	conn, err := dialer.Dial(network, address)
	if (err == nil) != want {
		t.Errorf("%s: %v", address, err)
	}
	if err == nil {
		_, err = fmt.Fprint(conn, "x")
		must(t, errors.Join(err, conn.Close()))
	}
}

func TestSocketsInside(t *testing.T) {
	outside := strings.Fields(os.Getenv(envOutside))
	if len(outside) == 0 {
		t.Skip("TestSockets runs this")
	}
	open := os.Getenv(envOpen) == "true"
	reaches(t, "tcp", outside[0], open)
	reaches(t, "unix", outside[1], false)
	reaches(t, "unix", outside[2], false)
	reaches(t, "unix", outside[3], true)
	os.Remove("link")
	must(t, os.Symlink(outside[1], "link"))
	reaches(t, "unix", "link", false)
	for _, at := range [][2]string{{"tcp", ":0"}, {"unix", "own"}, {"unix", outside[2] + "-own"}} {
		server, err := net.Listen(at[0], at[1])
		must(t, err)
		reaches(t, at[0], server.Addr().String(), true)
		reaches(t, at[0], server.Addr().String(), true) // By now the init knows it.
		server.Close()
	}

	reaches(t, "tcp", outside[0], open)

	// A datagram needs no call of connect.
	for _, kind := range []int{unix.SOCK_DGRAM, unix.SOCK_RAW} {
		pair, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
		if err == nil && unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: outside[2] + "-datagrams"}) == nil {
			t.Error("a datagram reached a socket outside")
		}
	}

	// TCP Fast Open connects without a call of connect.
	to, err := net.ResolveTCPAddr("tcp", outside[0])
	must(t, err)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	must(t, err)
	if unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, &unix.SockaddrInet4{Port: to.Port, Addr: [4]byte{127, 0, 0, 1}}) == nil && !open {
		t.Error("Fast Open reached a server outside")
	}
	if err := unix.IoctlSetPointerInt(0, unix.TIOCSTI, 0); !errors.Is(err, unix.EPERM) {
		t.Errorf("TIOCSTI: %v", err)
	}
}
