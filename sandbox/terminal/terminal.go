// Package terminal gives a jailed command a pseudo-terminal of its own, and relays it to the user's.
//
// The command then has /dev/tty and job control, yet neither it nor what it leaves running holds the
// user's terminal, where it could read what is typed for a later command.
package terminal

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"agy-auto/sandbox/jail/ipc"
)

// Relay joins the two terminals.
type Relay struct {
	// Streams are the command's, with its own terminal in place of the user's.
	Streams [3]*os.File
	// Master is the far end of the command's terminal.
	Master *os.File
	slave  *os.File
	// in is nil unless the standard input is the user's terminal.
	in, out *os.File
	// piped says that other programs may be writing to the user's terminal too.
	piped  bool
	saved  *unix.Termios
	output chan struct{}
}

// Open starts to relay. It returns nil if none of the streams is a terminal.
func Open(streams [3]*os.File) (*Relay, error) {
	r := &Relay{Streams: streams, output: make(chan struct{})}
	var replaced []int
	for i, stream := range streams {
		if term.IsTerminal(ipc.Descriptor(stream)) && (r.out == nil || sameFile(r.out, stream)) {
			r.out, replaced = stream, append(replaced, i)
		}
	}
	if r.out == nil {
		return nil, nil
	}
	if err := r.openPair(); err != nil {
		return nil, err
	}
	for _, i := range replaced {
		r.Streams[i] = r.slave
	}
	if r.piped = r.Streams[1] != r.slave || r.Streams[2] != r.slave; replaced[0] == 0 && inForeground(streams[0]) {
		r.in = streams[0]
	}
	if err := r.copySettings(); err != nil {
		return nil, errors.Join(err, r.Master.Close(), r.slave.Close())
	}
	r.Resize()
	if r.Resume(); r.in != nil {
		go func() { _, _ = io.Copy(r.Master, r.in) }() // It ends with the process.
	}
	go func() {
		defer close(r.output)
		_, _ = io.Copy(r.out, r.Master) // Close ends it with a deadline.
	}()
	return r, nil
}

func sameFile(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// inForeground reports whether this process can read a terminal without being stopped for it.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(ipc.Descriptor(terminal), unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp() // It fails on a terminal that does not control this process.
}

// openPair makes a Master that honours deadlines.
func (r *Relay) openPair() error {
	master, slave, err := pty.Open()
	if err != nil {
		return err
	}
	defer master.Close()
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(unix.SetNonblock(fd, true), unix.SetNonblock(ipc.Descriptor(slave), false))
		r.Master, r.slave = os.NewFile(uintptr(fd), "pty"), slave
	}
	return err
}

func (r *Relay) copySettings() error {
	settings, err := unix.IoctlGetTermios(ipc.Descriptor(r.out), getSettings)
	if err != nil {
		return err
	}
	if r.in == nil || r.piped {
		settings.Oflag &^= unix.OPOST // The user's terminal goes on doing that.
	}
	return unix.IoctlSetTermios(ipc.Descriptor(r.slave), setSettings, settings)
}

// Resize gives the command's terminal the size of the user's, which signals the command if that is news.
func (r *Relay) Resize() {
	if size, err := unix.IoctlGetWinsize(ipc.Descriptor(r.out), unix.TIOCGWINSZ); err == nil {
		_ = unix.IoctlSetWinsize(ipc.Descriptor(r.slave), unix.TIOCSWINSZ, size) // The old size will do.
	}
}

// Resume has the user's terminal pass on each key as it is, for the command's terminal to interpret.
func (r *Relay) Resume() {
	if r.in == nil || !inForeground(r.in) {
		return
	}
	fd := ipc.Descriptor(r.in)
	saved, err := unix.IoctlGetTermios(fd, getSettings)
	if err != nil {
		return // It has hung up.
	}
	raw := *saved
	raw.Iflag &^= unix.BRKINT | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if !r.piped {
		raw.Oflag &^= unix.OPOST
	}
	if unix.IoctlSetTermios(fd, setSettings, &raw) == nil {
		r.saved = saved
	}
}

// Suspend puts the user's terminal back as it was.
func (r *Relay) Suspend() {
	if r.saved != nil {
		_ = unix.IoctlSetTermios(ipc.Descriptor(r.in), setSettings, r.saved) // It may have hung up.
		r.saved = nil
	}
}

// Close passes on the output that is still on its way, and gives the user's terminal back.
func (r *Relay) Close() {
	if r.Master.SetReadDeadline(time.Now()) == nil {
		<-r.output
	}
	// That is more than a terminal buffers. A process in the background may never stop writing.
	const most = 256 << 10
	buffer := make([]byte, 4096)
	for sent := 0; sent < most; {
		n, _ := unix.Read(ipc.Descriptor(r.Master), buffer)
		if n <= 0 {
			break
		}
		_, _ = r.out.Write(buffer[:n]) // It may have hung up.
		sent += n
	}
	r.Suspend()
	r.slave.Close()
	r.Master.Close()
}
