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
)

// The keeper's first byte on the control socket. After started comes the wait
// status; after failed, the reason. Each byte sent to the keeper is a signal
// for the command, and the end of the stream ends the jail, so a jail cannot
// outlive the process that started it.
const (
	started = 'S'
	failed  = 'F'
)

// Process is a command that runs in a jail.
type Process struct {
	keeper  *exec.Cmd
	control *os.File
	ports   *forwarder
}

// Run is Start and then Wait.
func Run(spec Spec, cmd *exec.Cmd) (Status, error) {
	p, err := Start(spec, cmd)
	if err != nil {
		return Status{}, err
	}
	return p.Wait()
}

// Start runs cmd in a jail, and returns no error only if the walls stand and the
// command has started. It honours cmd's Path, Args, Env, Dir, streams,
// ExtraFiles and context, and uses cmd up: call none of its methods afterwards.
func Start(spec Spec, cmd *exec.Cmd) (*Process, error) {
	env := cmd.Environ()
	prepared, err := Prepare(spec, cmd)
	if err != nil {
		return nil, err
	}
	defer prepared.Discard()
	return prepared.Start(spec, env)
}

// Prepared is a jail whose keeper is starting, and in which nothing runs yet.
type Prepared struct {
	req    *request
	keeper func() (*Process, error)
	used   bool
}

// Prepare is the first half of Start, for a caller that has yet to work out the
// rest of the Spec: the keeper takes milliseconds to start, and does so meanwhile.
// Only spec's Backend, Network and Nest count. Call Discard in the end.
func Prepare(spec Spec, cmd *exec.Cmd) (*Prepared, error) {
	req, err := newRequest(spec, cmd)
	if err != nil {
		return nil, fmt.Errorf("jail: %w", err)
	}
	keeper := sync.OnceValues(func() (*Process, error) { return startKeeper(req, cmd) })
	go func() { _, _ = keeper() }() // Start reports the error.
	return &Prepared{req: req, keeper: keeper}, nil
}

// Start raises the walls and starts the command, with env as its whole environment.
func (j *Prepared) Start(spec Spec, env []string) (*Process, error) {
	req := *j.req
	if err := req.complete(spec, env); err != nil {
		return nil, fmt.Errorf("jail: %w", err)
	}
	p, err := j.keeper()
	if err != nil {
		return nil, fmt.Errorf("%s jail: %w", req.Backend, err)
	}
	j.used = true
	if err := p.handshake(&req); err != nil {
		p.control.Close()
		return nil, fmt.Errorf("%s jail: %w", req.Backend, errors.Join(err, p.keeper.Wait()))
	}
	return p, nil
}

// Discard ends the keeper, unless Start has given it the command.
func (j *Prepared) Discard() {
	if p, err := j.keeper(); err == nil && !j.used {
		p.control.Close()
		_ = p.keeper.Wait() // It fails for lack of a request.
	}
}

func newRequest(spec Spec, cmd *exec.Cmd) (*request, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	if spec.Backend == "" {
		spec.Backend = Backends()[0]
	}
	if !slices.Contains(Backends(), spec.Backend) {
		return nil, fmt.Errorf("this system has no %q back end", spec.Backend)
	}
	dir, err := filepath.Abs(cmd.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	return &request{Spec: spec, path: cmd.Path, dir: dir, args: cmd.Args, tempParent: os.TempDir()}, nil
}

// complete puts in the whole Spec, which must agree with the namespaces that the keeper was given.
func (r *request) complete(spec Spec, env []string) error {
	spec.Backend = cmp.Or(spec.Backend, r.Backend)
	if spec.Backend != r.Backend || spec.Network != r.Network || spec.Nest != r.Nest {
		return errors.New("it was prepared with another back end, network or nesting")
	}
	for _, path := range slices.Concat(spec.Read, spec.Write, spec.Protected, spec.Hidden, spec.Sockets, spec.Scratch) {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("path %q is not absolute", path)
		}
	}
	spec.Ports = slices.Compact(slices.Sorted(slices.Values(spec.Ports)))
	r.Spec, r.env = spec, (&exec.Cmd{Env: append([]string{}, env...)}).Environ() // The last of each name counts.
	return nil
}

func startKeeper(req *request, cmd *exec.Cmd) (*Process, error) {
	ours, theirs, err := SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &Process{keeper: cmd, control: ours}
	cmd.Args = []string{keeperName, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.ExtraFiles = append(slices.Clip(cmd.ExtraFiles), theirs)
	cmd.Env, cmd.Dir = []string{"GOMAXPROCS=1"}, "/"
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return p.Signal(syscall.SIGKILL) }
	}
	if err = prepareKeeper(req, cmd); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) handshake(req *request) error {
	if _, err := p.control.Write(req.encode()); err != nil {
		return err
	}
	answer, listeners, err := ReceiveFiles(p.control)
	if err != nil {
		return fmt.Errorf("its keeper did not answer: %w", err)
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
	err := p.keeper.Wait()
	if lost != nil {
		return Status{Code: -1}, fmt.Errorf("jail: its keeper ended early: %w", errors.Join(err, lost))
	}
	return statusOf(syscall.WaitStatus(binary.BigEndian.Uint32(word[:]))), err
}
