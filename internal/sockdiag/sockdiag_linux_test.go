package sockdiag

import (
	"encoding/binary"
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

// A kernel without tcp_diag ends the list at once, with ENOENT.
func TestAListThatFailedIsNotAnEmptyOne(t *testing.T) {
	for status, want := range map[int32]error{0: nil, -int32(unix.ENOENT): unix.ENOENT} {
		fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			t.Fatal(err)
		}
		done, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{Len: unix.NLMSG_HDRLEN + 4, Type: unix.NLMSG_DONE})
		if _, err := unix.Write(fds[1], binary.NativeEndian.AppendUint32(done, uint32(status))); err != nil {
			t.Fatal(err)
		}
		if _, err := read(fds[0], nil); !errors.Is(err, want) {
			t.Errorf("status %d: %v, want %v", status, err, want)
		}
		unix.Close(fds[0])
		unix.Close(fds[1])
	}
}
