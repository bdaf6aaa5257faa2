package jail

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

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
		self, err := os.Executable()
		must(t, err)
		spec.Read, spec.Sockets = append(spec.Read, self), addresses[3:]
		datagrams, err := net.ListenPacket("unixgram", addresses[2]+"-datagrams")
		must(t, err)
		defer datagrams.Close()
		killable := seccomp.Masked(1, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
		machines := map[string]seccomp.Filter{
			"container":  seccomp.Filter{}.On(seccomp.Refuse(unix.EPERM), unix.SYS_PIDFD_GETFD),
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
			cmd := exec.Command(self, "-test.run=^TestSocketsInside$", "-test.v")
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{envOutside + "=" + strings.Join(addresses, " ")}, &out, &out
			cmd.Env = append(cmd.Env, fmt.Sprint(envOpen, "=", c.network && !c.shut))
			done := make(chan error)
			go func() {
				runtime.LockOSThread() // The filter goes with the thread.
				if f := machines[c.machine]; f != nil {
					_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
					if _, err := f.Install(0); err != nil {
						done <- err
						return
					}
				}
				_, err := Run(spec, cmd)
				done <- err
			}()
			if err := <-done; err != nil || !strings.Contains(out.String(), "--- PASS") {
				t.Errorf("%+v: %v\n%s", c, err, &out)
			}
		}
	})
}

func TestSocketsInside(t *testing.T) {
	outside := strings.Fields(os.Getenv(envOutside))
	if len(outside) == 0 {
		t.Skip("TestSockets runs this")
	}
	reaches := func(network, address string, want bool) {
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
	open := os.Getenv(envOpen) == "true"
	reaches("tcp", outside[0], open)
	reaches("unix", outside[1], false)
	reaches("unix", outside[2], false)
	reaches("unix", outside[3], true)
	os.Remove("link")
	must(t, os.Symlink(outside[1], "link"))
	reaches("unix", "link", false)
	for _, at := range [][2]string{{"tcp", ":0"}, {"unix", "own"}, {"unix", outside[2] + "-own"}} {
		server, err := net.Listen(at[0], at[1])
		must(t, err)
		reaches(at[0], server.Addr().String(), true)
		reaches(at[0], server.Addr().String(), true) // By now the init knows it.
		server.Close()
	}

	reaches("tcp", outside[0], open)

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
