package text

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadHead(t *testing.T) {
	file := t.TempDir() + "/file"
	for _, size := range []int{0, 1, 99, 100, 101, 5000} {
		if err := os.WriteFile(file, []byte(strings.Repeat("x", size)), 0o600); err != nil {
			t.Fatal(err)
		}
		if data, whole, err := ReadHead(file, 100); err != nil || len(data) != min(size, 100) || whole != (size <= 100) {
			t.Errorf("of %d bytes, got %d, %t, %v", size, len(data), whole, err)
		}
		if data, whole, err := ReadWhole(file, 100); err != nil || whole != (size <= 100) || whole && len(data) != size || !whole && len(data) != 0 {
			t.Errorf("of %d bytes, ReadWhole got %d, %t, %v", size, len(data), whole, err)
		}
	}
}

func TestAFileThatClaimsNoSize(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	want, _ := os.ReadFile("/proc/version")
	if got, err := ReadFile("/proc/version"); err != nil || len(got) == 0 || string(got) != string(want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAPipeIsRefusedAtOnce(t *testing.T) {
	pipe := t.TempDir() + "/pipe"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(pipe); !errors.Is(err, errNotRegular) {
		t.Errorf("got %v", err)
	}
}

// /proc/kmsg is such a file, and a read of it waits. No test may use up the kernel's messages, so this one looks at the mode.
func TestAFileThatClaimsNoSizeIsReadWithoutWaiting(t *testing.T) {
	name := t.TempDir() + "/empty"
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	f, _, err := OpenRegular(name)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if flags, err := unix.FcntlInt(f.Fd(), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK == 0 {
		t.Errorf("flags %#x, %v", flags, err)
	}
}
