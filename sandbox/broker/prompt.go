package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail/ipc"
)

// terminal returns the caller's terminal, if its input or its errors go to one.
func (c *call) terminal() *os.File {
	for _, stream := range []*os.File{c.streams[0], c.streams[2]} {
		if isTerminal(stream) {
			return stream
		}
	}
	return nil
}

func isTerminal(stream *os.File) bool {
	return stream != nil && term.IsTerminal(ipc.Descriptor(stream))
}

// promptVariables make ssh and git put their questions to the caller's terminal, which is not their own.
func (b *Broker) promptVariables(j *job) (environ.List, error) {
	if j.call.terminal() == nil {
		return nil, nil
	}
	dir := j.work + "/" + promptDir
	return b.identify(j).With("SSH_ASKPASS="+dir+"/ask", "SSH_ASKPASS_REQUIRE=force"), b.linkSelf(dir, "ask")
}

// prompt asks for a password, a user name or a word on a host's key, and prints the answer.
func prompt(ctx context.Context, j *job, c *call) (int, error) {
	// The job closes its streams when it ends, and the terminal must be put back even then.
	fd, err := unix.FcntlInt(uintptr(ipc.Descriptor(j.call.terminal())), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 0, errors.New("there is no terminal")
	}
	tty, question := os.NewFile(uintptr(fd), "terminal"), strings.Join(c.argv[1:], " ")
	defer tty.Close()
	if c.env.Get("SSH_ASKPASS_PROMPT") == "none" { // It only asks for a key to be touched.
		_, err := fmt.Fprintln(tty, question)
		return 0, err
	}
	before, err := term.MakeRaw(fd)
	if err != nil {
		return 0, err
	}
	defer func() { _ = term.Restore(fd, before) }()
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{interruptible{ctx, tty}, tty}, "")
	last := strings.LastIndexByte(question, '\n') + 1
	fmt.Fprint(editor, question[:last])
	var answer string
	if strings.HasPrefix(question, "Username") || strings.Contains(question, "(yes/no") {
		editor.SetPrompt(question[last:])
		answer, err = editor.ReadLine()
	} else {
		answer, err = editor.ReadPassword(question[last:])
	}
	if err != nil {
		return 1, nil // The question was declined.
	}
	_, err = fmt.Fprintln(c.streams[1], answer)
	return 0, err
}

// interruptible reads a byte at a time, so as to take nothing that is typed ahead, until its context ends.
type interruptible struct {
	ctx  context.Context
	file *os.File
}

func (r interruptible) Read(p []byte) (int, error) {
	const waitMilliseconds = 100
	for r.ctx.Err() == nil {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(ipc.Descriptor(r.file)), Events: unix.POLLIN}}, waitMilliseconds); ready > 0 {
			return r.file.Read(p[:1])
		}
	}
	return 0, r.ctx.Err()
}
