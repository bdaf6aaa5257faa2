// Package ipc carries typed messages and open files between the processes that make up a jail.
package ipc

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
)

const (
	// maxFiles is the most descriptors that Linux passes in one message.
	maxFiles = 253
	maxBody  = 64 << 20
	// A message starts with its Kind and the size of its body.
	headerSize = 5
)

// Kind says what a message means. Each protocol has its own.
type Kind byte

// Message is what Send sent. Its Files are the receiver's to close.
type Message struct {
	Kind  Kind
	Files []*os.File
	body  []byte
}

// Conn is one end of a Unix stream. Any goroutine may send; one at a time may receive.
type Conn struct {
	*net.UnixConn
	sending sync.Mutex
}

// Pair returns a Conn, and its other end for a child process.
func Pair() (*Conn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := Adopt(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// Adopt makes a Conn of a socket, and closes the file.
func Adopt(socket *os.File) (*Conn, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	stream, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(syscall.EAFNOSUPPORT, conn.Close())
	}
	return &Conn{UnixConn: stream}, nil
}

// Send sends a value, which may be nil, and copies of the files.
func (c *Conn) Send(kind Kind, value any, files ...*os.File) error {
	data := encode(append(make([]byte, 0, 512), byte(kind), 0, 0, 0, 0), value)
	binary.BigEndian.PutUint32(data[1:], uint32(len(data)-headerSize))
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = Descriptor(file)
		}
		rights = syscall.UnixRights(fds...)
	}
	defer runtime.KeepAlive(files)
	c.sending.Lock()
	defer c.sending.Unlock()
	n, _, err := c.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = c.Write(data[n:])
	}
	return err
}

// Descriptor is File.Fd, but leaves the file's blocking mode alone, which other processes share. It is -1 for a closed file.
func Descriptor(file *os.File) int {
	fd := -1
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(open uintptr) { fd = int(open) })
	}
	return fd
}

// Receive waits for the next message.
func (c *Conn) Receive() (m Message, err error) {
	header, rights := make([]byte, headerSize), make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsLen, _, _, err := c.ReadMsgUnix(header, rights)
	if err != nil {
		return m, err
	}
	m.Files = filesOf(rights[:rightsLen])
	if _, err = io.ReadFull(c, header[n:]); err == nil {
		m.Kind = Kind(header[0])
		m.body, err = c.readBody(binary.BigEndian.Uint32(header[1:]))
	}
	if err != nil {
		CloseAll(m.Files)
		return Message{}, err
	}
	return m, nil
}

func (c *Conn) readBody(size uint32) ([]byte, error) {
	if size > maxBody {
		return nil, errMalformed
	}
	body := make([]byte, size)
	_, err := io.ReadFull(c, body)
	return body, err
}

func filesOf(rights []byte) (files []*os.File) {
	messages, _ := syscall.ParseSocketControlMessage(rights) // The kernel wrote them.
	for i := range messages {
		fds, _ := syscall.ParseUnixRights(&messages[i]) // Other kinds of message hold no files.
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files
}

// Size is that of the encoded value. Decoded, a list of empty strings takes 16 times as much.
func (m Message) Size() int { return len(m.body) }

// Err is the error whose text a message holds.
func (m Message) Err() error {
	var reason string
	if err := m.Decode(&reason); err != nil {
		return err
	}
	return errors.New(reason)
}

// CloseAll closes files.
func CloseAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
