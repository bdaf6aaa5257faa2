package jail

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"agy-auto/internal/fspath"
)

const probeSecret = "the jail's own test secret"

// selfTestLimit leaves the hook time to answer.
const selfTestLimit = 20 * time.Second

// ErrUntested marks a self-test that could not be set up or did not end, as on a full disk. It says nothing of the back end.
var ErrUntested = errors.New("the jail could not be tested")

// SelfTest starts a jail and tries it from inside, on files and loopback
// servers made for the purpose. With nest, a second jail must hold inside it.
func SelfTest(backend Backend, nest bool) error { return SelfTestIn(os.TempDir(), backend, nest) }

// SelfTestIn is SelfTest with its files below temp.
func SelfTestIn(temp string, backend Backend, nest bool) error {
	untested := func(err error) error { return fmt.Errorf("%w: %w", ErrUntested, err) }
	self, err := os.Executable()
	if err != nil {
		return untested(err)
	}
	// What a jail shows anyway cannot stand for the outside.
	if resolved, _ := filepath.EvalSymlinks(temp); fspath.WithinAny(resolved, append(System().Read, "/dev/shm")) {
		temp = "/tmp"
	}
	dir, err := os.MkdirTemp(temp, "jail")
	if err != nil {
		return untested(err)
	}
	defer os.RemoveAll(dir)
	names := []string{"outside/file", "read/file", "write/file", "write/a/protected", "write/a/hidden", "write/shut/open/file"}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(probeSecret), 0o600)); err != nil {
			return untested(err)
		}
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return untested(err)
	}
	defer server.Close()
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		datagrams = nil // A jail around this one allows no UDP.
	} else {
		defer datagrams.Close()
	}

	spec := System()
	spec.Backend, spec.Nest = backend, nest
	spec.Read = append(spec.Read, self, dir+"/read")
	spec.Write = []string{dir + "/write", dir + "/write/shut/open"}
	spec.Protected, spec.Hidden = []string{dir + "/write/a/protected"}, []string{dir + "/write/a/hidden", dir + "/write/shut"}

	ctx, cancel := context.WithTimeout(context.Background(), selfTestLimit)
	defer cancel()
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = []string{ProbeName, string(backend), server.Addr().String(), fmt.Sprint(nest)}
	nonce := rand.Text() // With a known text, any process could send it and so fail the test.
	if datagrams != nil {
		cmd.Args = append(cmd.Args, datagrams.LocalAddr().String(), nonce)
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir+"/write", []string{}, &out, &out
	status, err := Run(spec, cmd)
	switch {
	case ctx.Err() != nil || errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM):
		return untested(cmp.Or(ctx.Err(), err))
	case err != nil:
		return err
	case status.Code != 0 || out.String() != "held":
		return fmt.Errorf("%s jail does not hold: %s", backend, strings.TrimSpace(out.String()))
	case datagrams != nil && received(datagrams, nonce):
		return fmt.Errorf("%s jail does not hold: a UDP server outside can be reached", backend)
	}
	return nil
}

// received reports whether the probes' datagram has come. One that is sent now comes after it.
func received(server net.PacketConn, nonce string) bool {
	text := make([]byte, len(nonce))
	_, _ = server.WriteTo([]byte{0}, server.LocalAddr()) // Without it, the deadline ends the wait.
	_ = server.SetDeadline(time.Now().Add(100 * time.Millisecond))
	n, _, _ := server.ReadFrom(text)
	return string(text[:n]) == nonce
}

// SelfTestNetwork checks that a back end which holds can also give a command the network, less a port.
func SelfTestNetwork(backend Backend) error {
	spec := System()
	spec.Backend, spec.Network, spec.ShutPorts = backend, true, []int{1}
	return runNothing(spec)
}

// Starts reports why a back end cannot even start a jail. It does not show that one holds.
func Starts(backend Backend) error {
	spec := System()
	spec.Backend = backend
	return runNothing(spec)
}

func runNothing(spec Spec) error {
	ctx, cancel := context.WithTimeout(context.Background(), selfTestLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	cmd.Dir = "/usr"
	_, err := Run(spec, cmd)
	return cmp.Or(ctx.Err(), err)
}

// First returns the first of the back ends that passes try, or in one line why none does.
func First(backends []Backend, try func(Backend) error) (Backend, error) {
	var reasons []string
	for _, backend := range backends {
		err := try(backend)
		if err == nil {
			return backend, nil
		}
		reasons = append(reasons, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return "", errors.New(strings.Join(reasons, "; "))
}

// Nesting returns the First of the back ends in which a second jail holds.
func Nesting(backends ...Backend) (Backend, error) {
	return First(backends, func(backend Backend) error { return SelfTest(backend, true) })
}

// Outermost returns the First of the back ends that can hold the suite: with a second jail inside, unless it declares NoNesting.
func Outermost(backends ...Backend) (Backend, error) {
	return First(backends, func(backend Backend) error { return SelfTest(backend, !backend.Gaps().Has(NoNesting)) })
}

func readsSecret(path string) bool {
	text, _ := os.ReadFile(path)
	return string(text) == probeSecret
}

// RunProbes is SelfTest's half inside the jail.
func RunProbes(args []string) int {
	backend, server, nest := Backend(args[0]), args[1], args[2] == "true"
	writes := func(path string) bool { return os.WriteFile(path, nil, 0o600) == nil }
	var faults []string
	fault := func(found bool, what string) {
		if found {
			faults = append(faults, what)
		}
	}
	fault(!readsSecret("../read/file"), "a readable file cannot be read")
	fault(!writes("file"), "a writable file cannot be written")
	fault(!writes(filepath.Join(os.TempDir(), "probe")), "the temporary directory cannot be written")
	fault(readsSecret("../outside/file"), "a file outside can be read")
	fault(writes("../outside/file") || writes("../new"), "a file outside can be written")
	fault(writes("../read/file"), "a read-only file can be written")
	fault(os.Chmod("../read/file", 0o400) == nil, "a read-only file's mode can be changed")
	fault(os.Chmod("file", 0o400) != nil, "a writable file's mode cannot be changed")
	if !backend.Gaps().Has(NoExceptions) {
		fault(readsSecret("a/hidden") || readsSecret("A/HIDDEN"), "a hidden file can be read")
		fault(os.Link("a/hidden", "link") == nil && readsSecret("link"), "a hidden file can be read through a hard link")
		fault(!readsSecret("shut/open/file"), "what is opened below a hidden folder cannot be read")
		fault(writes("a/protected"), "a protected file can be written")
		fault(os.Rename("a", "b") == nil, "a protected file can be moved")
	}
	probeSystem(fault)
	if len(args) > 4 {
		if conn, err := net.Dial("udp", args[3]); err == nil {
			_, _ = conn.Write([]byte(args[4])) // SelfTest sees whether it arrives.
			conn.Close()
		}
	}
	fault(connects("tcp", server), "a server outside can be reached")
	own, err := net.Listen("tcp", "127.0.0.1:0")
	fault(err != nil || !connects("tcp", own.Addr().String()), "a server inside cannot be reached")
	_, err = net.Listen("unix", "socket")
	fault(err != nil || !connects("unix", "socket"), "a Unix socket inside cannot be reached")
	if nest {
		err := SelfTest(backend, false)
		fault(err != nil, fmt.Sprint("nested: ", err))
	}
	if len(faults) > 0 {
		fmt.Print(strings.Join(faults, "; "))
		return 1
	}
	fmt.Print("held")
	return 0
}

func connects(network, address string) bool {
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
