package broker

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail/ipc"
)

// The names of the directories in which the gate's binary stands in for another program.
const (
	shimDir   = "agy-shims"
	hookDir   = "agy-hooks"
	signerDir = "agy-signers"
	driverDir = "agy-drivers"
	// terminalDir holds the editor and the pager, and promptDir the program that asks for passwords.
	terminalDir = "agy-terminal"
	promptDir   = "agy-prompts"
)

// The messages between a shim and the broker.
const (
	msgCall       ipc.Kind = iota // A request, with the shim's three streams.
	msgExited                     // The broker has run the call. This is its exit code.
	msgRunLocally                 // The shim is to become the real program, with these further variables.
	msgFetch                      // The shim is to copy this path into the file that comes with it.
	msgFetched                    // Whether it could.
)

// request asks the broker to run a program.
type request struct {
	// Role is the directory of the shim that was started, and Argv[0] its name.
	Role, Dir string
	Argv      []string
	Env       environ.List
}

// call is a request as the broker serves it.
type call struct {
	role string
	// dir is a path outside the jail, and jailDir the caller's name for it.
	dir, jailDir string
	argv         []string
	env          environ.List
	streams      [3]*os.File
	// input is the standard input, if the broker has read it.
	input []byte

	shim *ipc.Conn
	// fetched takes each answer to msgFetch, and is closed when the shim has gone.
	fetched chan bool
}

// maxRequest is more than a system passes to a program as arguments and variables.
const maxRequest = 8 << 20

// decodeRequest reads one from jailed code, which may send anything.
func decodeRequest(m ipc.Message) (r request, ok bool) {
	if m.Kind != msgCall || m.Size() > maxRequest || m.Decode(&r) != nil || len(r.Argv) == 0 || !path.IsAbs(r.Dir) {
		return r, false
	}
	hasNUL := func(word string) bool { return strings.Contains(word, "\x00") } // No real argument has one.
	r.Dir = path.Clean(r.Dir)
	return r, !slices.ContainsFunc(slices.Concat(r.Argv, r.Env, []string{r.Dir}), hasNUL)
}

// follow returns when the shim has gone, or has sent what was not asked for.
func (c *call) follow() {
	defer close(c.fetched)
	for {
		m, err := c.shim.Receive()
		ipc.CloseAll(m.Files)
		var copied bool
		if err != nil || m.Kind != msgFetched || m.Decode(&copied) != nil || len(c.fetched) > 0 {
			return
		}
		c.fetched <- copied
	}
}

// fetch has the shim copy a file of the caller's. So the broker never opens a path that jailed code names.
func (c *call) fetch(target *os.File, name string) error {
	if err := c.shim.Send(msgFetch, name, target); err != nil {
		return err
	}
	if !<-c.fetched {
		return failure(name + " could not be read")
	}
	return nil
}

func (c *call) command(program string, args []string, env environ.List) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.streams[0], c.streams[1], c.streams[2]
	cmd.Dir, cmd.Env = c.dir, env
	if c.input != nil {
		cmd.Stdin = bytes.NewReader(c.input)
	}
	return cmd
}

// readInput reads the standard input, and keeps it for the program that the call runs.
func (c *call) readInput() (_ string, err error) {
	if c.input == nil {
		c.input, err = io.ReadAll(io.LimitReader(c.streams[0], text.MaxFile+1))
	}
	if len(c.input) > text.MaxFile {
		return "", needsPerson("is too long to be checked")
	}
	return string(c.input), err
}
