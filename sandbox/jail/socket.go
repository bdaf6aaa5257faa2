package jail

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// maxFiles is the most descriptors that Linux passes in one message.
const maxFiles = 253

func adopt(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "socket")
}

// SendFiles sends one byte, and copies of the descriptors with it.
func SendFiles(socket *os.File, tag byte, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	return os.NewSyscallError("sendmsg", syscall.Sendmsg(int(socket.Fd()), []byte{tag}, rights, nil, 0))
}

// ReceiveFiles takes what SendFiles sent.
func ReceiveFiles(socket *os.File) (tag byte, files []*os.File, err error) {
	data, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(4*maxFiles))
	var n, rightsLen int
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		n, rightsLen, _, _, err = syscall.Recvmsg(int(socket.Fd()), data, rights, msgCloexec)
	}
	if err != nil {
		return 0, nil, os.NewSyscallError("recvmsg", err)
	}
	if n == 0 {
		return 0, nil, io.EOF
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:rightsLen])
	for i := range messages {
		fds, _ := syscall.ParseUnixRights(&messages[i]) // Other kinds of message hold no files.
		for _, fd := range fds {
			files = append(files, adopt(fd))
		}
	}
	return data[0], files, err
}
