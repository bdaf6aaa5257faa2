package jail

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"agy-auto/sandbox/jail/spec"
)

// The init's first byte on the control socket. After started comes the wait
// status; after failed, the reason. Each byte sent to the init is a signal
// for the command, and the end of the stream ends the jail, so a jail cannot
// outlive the process that started it.
const (
	started = 'S'
	failed  = 'F'
)

// Process is a command that runs in a jail.
type Process struct {
	init    *exec.Cmd
	control *os.File
	ports   *forwarder
}

// Run is Start and then Wait.
func Run(s Spec, cmd *exec.Cmd) (Status, error) {
	p, err := Start(s, cmd)
	if err != nil {
		return Status{}, err
	}
	return p.Wait()
}

// Start runs cmd in a jail, and returns no error only if the jail is set up and the
// command has started. It honours cmd's Path, Args, Env, Dir, streams,
// ExtraFiles and context, and uses cmd up: call none of its methods afterwards.
func Start(s Spec, cmd *exec.Cmd) (*Process, error) {
	env := cmd.Environ()
	prepared, err := Prepare(s, cmd)
	if err != nil {
		return nil, err
	}
	defer prepared.Discard()
	return prepared.Start(s, env)
}

// Prepared is a jail whose init is starting, and in which nothing runs yet.
type Prepared struct {
	req  *spec.Request
	init func() (*Process, error)
	used bool
}

// Prepare is the first half of Start, for a caller that has yet to work out the
// rest of the Spec: the init takes milliseconds to start, and does so meanwhile.
// Only s's Backend, Network and Nest count. Call Discard in the end.
func Prepare(s Spec, cmd *exec.Cmd) (*Prepared, error) {
	req, err := newRequest(s, cmd)
	if err != nil {
		return nil, fmt.Errorf("jail: %w", err)
	}
	init := sync.OnceValues(func() (*Process, error) { return startInit(req, cmd) })
	go func() { _, _ = init() }() // Start reports the error.
	return &Prepared{req: req, init: init}, nil
}

// Start sets the jail up and starts the command, with env as its whole environment.
func (j *Prepared) Start(s Spec, env []string) (*Process, error) {
	req := *j.req
	if err := complete(&req, s, env); err != nil {
		return nil, fmt.Errorf("jail: %w", err)
	}
	p, err := j.init()
	if err != nil {
		return nil, fmt.Errorf("%s jail: %w", req.Backend, err)
	}
	j.used = true
	if err := p.handshake(&req); err != nil {
		p.control.Close()
		return nil, fmt.Errorf("%s jail: %w", req.Backend, errors.Join(err, p.init.Wait()))
	}
	return p, nil
}

// Discard ends the init, unless Start has given it the command.
func (j *Prepared) Discard() {
	if p, err := j.init(); err == nil && !j.used {
		p.control.Close()
		_ = p.init.Wait() // It fails for lack of a request.
	}
}

func newRequest(s Spec, cmd *exec.Cmd) (*spec.Request, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	if s.Backend == "" {
		s.Backend = Backends()[0]
	}
	if !slices.Contains(Backends(), s.Backend) {
		return nil, fmt.Errorf("this system has no %q back end", s.Backend)
	}
	dir, err := filepath.Abs(cmd.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	return &spec.Request{Spec: s, Path: cmd.Path, Dir: dir, Args: cmd.Args, TempParent: os.TempDir()}, nil
}

// complete puts in the whole Spec, which must agree with the namespaces that the init was given.
func complete(r *spec.Request, s Spec, env []string) error {
	s.Backend = cmp.Or(s.Backend, r.Backend)
	if s.Backend != r.Backend || s.Network != r.Network || s.Nest != r.Nest {
		return errors.New("it was prepared with another back end, network or nesting")
	}
	for _, path := range slices.Concat(s.Read, s.Write, s.Protected, s.Hidden, s.Sockets, s.Scratch) {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("path %q is not absolute", path)
		}
	}
	s.Ports = slices.Compact(slices.Sorted(slices.Values(s.Ports)))
	r.Spec, r.Env = s, (&exec.Cmd{Env: append([]string{}, env...)}).Environ() // The last of each name counts.
	return nil
}

func startInit(req *spec.Request, cmd *exec.Cmd) (*Process, error) {
	ours, theirs, err := SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &Process{init: cmd, control: ours}
	cmd.Args = []string{initName, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.ExtraFiles = append(slices.Clip(cmd.ExtraFiles), theirs)
	cmd.Env, cmd.Dir = []string{"GOMAXPROCS=1"}, "/"
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return p.Signal(syscall.SIGKILL) }
	}
	if err = prepareInit(req, cmd); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) handshake(req *spec.Request) error {
	if _, err := p.control.Write(req.Encode()); err != nil {
		return err
	}
	answer, listeners, err := ReceiveFiles(p.control)
	if err != nil {
		return fmt.Errorf("its init did not answer: %w", err)
	}
	if answer != started {
		reason, _ := io.ReadAll(p.control)
		return errors.New(string(reason))
	}
	p.ports, err = forward(listeners)
	return err
}

// Signal sends sig to the command's process group. SIGKILL ends the whole jail.
func (p *Process) Signal(sig syscall.Signal) error {
	if _, err := p.control.Write([]byte{byte(sig)}); err != nil {
		return os.ErrProcessDone
	}
	return nil
}

// Wait returns once the command and all that it started are gone. A command
// that fails is no error; one whose context ended is.
func (p *Process) Wait() (Status, error) {
	defer p.control.Close()
	defer p.ports.close()
	var word [4]byte
	_, lost := io.ReadFull(p.control, word[:])
	err := p.init.Wait()
	if lost != nil {
		return Status{Code: -1}, fmt.Errorf("jail: its init ended early: %w", errors.Join(err, lost))
	}
	return statusOf(syscall.WaitStatus(binary.BigEndian.Uint32(word[:]))), err
}
