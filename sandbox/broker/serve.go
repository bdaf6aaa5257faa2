package broker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail/ipc"
)

// runLocally tells a shim to become the real program, with further variables.
type runLocally struct{ env []string }

func (*runLocally) Error() string { return "the call needs nothing of the broker" }

var errRunLocally = &runLocally{}

// failure is an error of the call's own, and not of the broker.
type failure string

func (f failure) Error() string { return string(f) }

// notStarted is a shim's exit code when the broker could not start its program.
const notStarted = 125

// serve answers one shim. If the shim goes away, its program is ended.
func (b *Broker) serve(ctx context.Context, conn *ipc.Conn) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.CloseRead() })
	m, err := conn.Receive()
	defer ipc.CloseAll(m.Files)
	r, ok := decodeRequest(m)
	if err != nil || !ok || len(m.Files) != 3 {
		return
	}
	c := &call{
		role: r.Role, dir: b.plan.OutsidePath(r.Dir), jailDir: r.Dir, argv: r.Argv, env: r.Env,
		streams: [3]*os.File(m.Files), shim: conn, fetched: make(chan bool, 1),
	}
	go func() {
		defer cancel()
		c.follow()
	}()
	code, err := b.answer(ctx, c)
	if local, ok := errors.AsType[*runLocally](err); ok {
		_ = conn.Send(msgRunLocally, local.env) // The shim may have gone.
		return
	}
	if err != nil {
		fmt.Fprintf(c.streams[2], "agy-auto: %s: %v\n", c.argv[0], err)
		code = notStarted
		if _, isOwn := errors.AsType[failure](err); isOwn {
			code = 1
		}
	}
	_ = conn.Send(msgExited, code) // The shim may have gone.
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
	if _, local := errors.AsType[*runLocally](err); local && parent != nil && !parent.jailed {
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
		return g.helpers.runHook(ctx, c)
	case c.role == driverDir:
		return g.helpers.runDriver(ctx, c)
	case c.role == signerDir:
		return g.helpers.sign(ctx, c)
	case c.role == terminalDir:
		return g.helpers.runOnTerminal(ctx, c)
	}
	return 0, fmt.Errorf("%s may not ask for this", started)
}
