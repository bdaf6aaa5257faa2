package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/jail/spec"
)

// Run is Start and then Wait.
func Run(s Spec, cmd *exec.Cmd) (Status, error) {
	p, err := Start(s, cmd)
	if err != nil {
		return Status{}, err
	}
	return p.Wait()
}

// Start runs cmd in a jail of its own, and returns no error only if the jail is set up and the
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
	cmd  *exec.Cmd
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
	j := &Prepared{req: req, cmd: cmd, init: sync.OnceValues(func() (*Process, error) { return startInit(req, cmd) })}
	go func() { _, _ = j.init() }() // Start reports the error.
	return j, nil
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
	listeners, err := p.start(&req, nil)
	var closePorts func()
	if err == nil {
		closePorts, err = forward.Outwards(listeners, s.Routes())
	}
	if err != nil {
		p.control.Close()
		return nil, fmt.Errorf("%s jail: %w", req.Backend, errors.Join(err, j.cmd.Wait()))
	}
	p.reap = func(lost bool) error {
		defer closePorts()
		p.control.Close()
		if err := j.cmd.Wait(); !lost {
			return err
		}
		return fmt.Errorf("jail: its init ended early: %v", j.cmd.ProcessState)
	}
	go p.follow()
	return p, nil
}

// Discard ends the init, unless Start has given it the command.
func (j *Prepared) Discard() {
	if p, err := j.init(); err == nil && !j.used {
		p.control.Close()
		_ = j.cmd.Wait() // It fails for lack of a request.
	}
}

func newRequest(s Spec, cmd *exec.Cmd) (*spec.Request, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	if s.Backend == "" {
		s.Backend = Backends()[0]
	}
	if !Available(s.Backend) {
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
	ours, theirs, err := ipc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := newProcess(ours)
	cmd.Args = []string{InitName, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.ExtraFiles = append(slices.Clip(cmd.ExtraFiles), theirs)
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return p.Signal(syscall.SIGKILL) }
	}
	if err = asHelper(cmd); err == nil {
		err = isolate(&req.Spec, cmd.SysProcAttr)
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return p, nil
}

// asHelper makes cmd start this binary. In a session of its own it has no terminal to type into,
// and no process group that it shares with the caller.
func asHelper(cmd *exec.Cmd) (err error) {
	cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{"GOMAXPROCS=1"}, "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Path, err = Self()
	return err
}
