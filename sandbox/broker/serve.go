package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"

	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
)

// These errors tell a shim to run the real program where it is.
var (
	errRunLocally  = errors.New("the call needs nothing of the broker")
	errRunUnsigned = fmt.Errorf("%w, and cannot sign", errRunLocally)
)

// failure is an error of the call's own, and not of the broker.
type failure struct{ cause error }

func (f failure) Error() string { return f.cause.Error() }

// notStarted is a shim's exit code when the broker could not start its program.
const notStarted = 125

// serve answers one shim. If the shim goes away, its program is ended.
func (b *Broker) serve(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.CloseRead() })
	c, ok := receive(socket)
	defer func() {
		for _, stream := range c.streams {
			stream.Close()
		}
	}()
	if !ok {
		return
	}
	c.jailDir, c.dir = c.dir, b.plan.OutsidePath(c.dir)
	c.shim = &shimConn{socket, make(chan byte, 1)}
	go func() {
		defer cancel()
		defer close(c.shim.replies)
		for reply := make([]byte, 1); ; {
			if _, err := socket.Read(reply); err != nil {
				return
			}
			select {
			case c.shim.replies <- reply[0]:
			default: // Nothing was asked.
				return
			}
		}
	}()
	code, err := b.answer(ctx, &c)
	kind, text := byte(done), ""
	switch {
	case errors.Is(err, errRunUnsigned):
		kind, text = runUnsigned, b.shims+"/"+unsignedFile
	case errors.Is(err, errRunLocally):
		kind = runLocally
	case err != nil:
		fmt.Fprintf(c.streams[2], "agy-auto: %s: %v\n", c.argv[0], err)
		if code = notStarted; errors.As(err, &failure{}) {
			code = 1
		}
	}
	_ = c.shim.tell(kind, code, text) // It may have gone.
}

// answer runs a call, or says where it must run.
func (b *Broker) answer(ctx context.Context, c *call) (code int, err error) {
	token := c.env.Get(environ.BrokerToken)
	b.mu.Lock()
	parent := b.jobs[token]
	b.mu.Unlock()
	switch {
	case token == "" && c.role == shimDir:
		code, err = b.forJailedCode(ctx, c)
	case parent != nil:
		code, err = b.forJob(ctx, parent, c)
	default:
		return 0, errors.New("only a program that the broker has started may ask for this")
	}
	if why, refused := errors.AsType[refusal](err); refused && c.role == shimDir {
		b.refuse(c, why)
		err = errRunLocally
	}
	if errors.Is(err, errRunLocally) && parent != nil && !parent.jailed {
		// The caller is outside the jail, so what is not served must go back in.
		program, err := b.realProgram(c.argv[0])
		if err != nil {
			return 0, err
		}
		return b.runJailed(ctx, b.plan.Spec(), c.command(program, c.argv[1:], b.env))
	}
	return code, err
}

func (b *Broker) forJailedCode(ctx context.Context, c *call) (int, error) {
	switch program := c.argv[0]; {
	case program == "git":
		return b.git(ctx, c, nil)
	case program == "gh":
		return b.gh(ctx, c)
	case program == "ssh":
		return b.ssh(ctx, c)
	case isCopier(program):
		return b.copy(ctx, c)
	case grant.RunsContainers(program):
		return b.container(ctx, c)
	}
	return 0, errRunLocally
}

// forJob serves the programs that a job starts in turn.
func (b *Broker) forJob(ctx context.Context, parent *job, c *call) (int, error) {
	started, g := parent.call.argv[0], parent.git
	switch {
	case c.role == promptDir:
		return prompt(ctx, parent, c)
	case c.role == shimDir && c.argv[0] == "ssh" && isCopier(started):
		return b.connectFor(ctx, parent, c)
	case c.role == shimDir && c.argv[0] == "git" && started == "gh":
		c.jailDir, c.dir = parent.call.jailDir, parent.call.dir
		return b.git(ctx, c, parent)
	case g == nil:
	case c.role == shimDir && c.argv[0] == "git":
		return b.git(ctx, c, parent)
	case c.role == hookDir:
		return g.runHook(ctx, c)
	case c.role == driverDir:
		return g.runDriver(ctx, c)
	case c.role == signerDir:
		return g.sign(ctx, c)
	case c.role == terminalDir:
		return g.runOnTerminal(ctx, c)
	}
	return 0, fmt.Errorf("%s may not ask for this", started)
}

func (c *call) command(program string, args []string, env environ.List) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.streams[0], c.streams[1], c.streams[2]
	cmd.Dir, cmd.Env = c.dir, env
	return cmd
}
