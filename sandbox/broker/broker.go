// Package broker is the one way from a jail to the user's keys, to a daemon's socket and into a git directory.
//
// In the jail, a shim stands in for each program that needs one of those. It sends its arguments and streams to the
// Broker, which asks the gate about the real arguments and runs the real program with the least that it needs.
// Nothing that a shim sends is believed: jailed code can speak to the socket as well.
package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/state"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// Broker serves one command, from outside its jail.
type Broker struct {
	plan *plan.Plan
	// inherited is the user's environment, and env that of jailed code.
	inherited, env environ.List
	repair         *repair.Repair
	// started is when the command did, as a time to compare with those of files.
	started int64

	socket, shims string
	listener      *net.UnixListener
	cancel        context.CancelFunc
	serving       sync.WaitGroup
	// jailLife ends with the lasting jail, or with the command if it has a jail of its own.
	jailLife context.Context

	mu sync.Mutex
	// used marks the Grant's Calls whose approval is spent.
	used []bool
	// jobs holds those that are running, by their tokens.
	jobs map[string]*job
	// index is the last that was read.
	index   indexFacts
	refused []string
	opened  []string
	// stashes counts those that this command made, and may therefore drop.
	stashes int
}

// New returns the broker for a command. inherited is the user's environment, and env that of jailed code.
func New(p *plan.Plan, inherited, env environ.List) *Broker {
	return &Broker{
		plan: p, inherited: inherited, env: env, started: fileclock.Now(),
		used: make([]bool, len(p.Grant.Calls)), jobs: map[string]*job{},
	}
}

// Env is the environment of jailed code. After Listen, it leads to the shims.
func (b *Broker) Env() environ.List { return b.env }

// Setenv adds to that environment. Call it before Listen.
func (b *Broker) Setenv(entries ...string) { b.env = b.env.With(entries...) }

// Listen starts to serve, and adds the shims and the socket to the plan's jail.
// made are the directories that were created for the command.
func (b *Broker) Listen(r *repair.Repair, made []string) error {
	b.repair = r
	needed := b.isNeeded()
	if err := b.installShims(needed, made); err != nil || !needed {
		return err
	}
	state.Tidy(b.programsDir(), time.Now().AddDate(0, -1, 0)) // A killed exec leaves its socket.
	const longestSocketPath = 103
	if b.socket = b.stateDir() + "/" + rand.Text()[:12]; len(b.socket) > longestSocketPath {
		b.socket = "/tmp/agy-auto-" + rand.Text()
	}
	var err error
	if b.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: b.socket}); err != nil {
		return err
	}
	if err := os.Chmod(b.socket, 0o600); err != nil {
		return errors.Join(err, b.listener.Close())
	}
	b.plan.Base.Sockets, b.env = []string{b.socket}, b.env.With(environ.BrokerSocket+"="+b.socket)

	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.Background())
	b.jailLife = cmp.Or(b.plan.Lasting.Life, ctx)
	b.serving.Go(func() {
		for conn, err := b.listener.AcceptUnix(); err == nil; conn, err = b.listener.AcceptUnix() {
			b.serving.Go(func() { b.serve(ctx, &ipc.Conn{UnixConn: conn}) })
		}
	})
	return nil
}

// isNeeded is false for a line that can start no brokered program but a git that only reads.
// Its jail gets no shims and no socket, which saves time and changes nothing else.
func (b *Broker) isNeeded() bool {
	g := b.plan.Grant
	return !g.StartsOnlyGit || slices.ContainsFunc(g.Calls, func(seen grant.Call) bool { return !b.runsUnserved(seen) })
}

// stateDir holds the sockets and the jobs' directories. A jail shows only its own.
func (b *Broker) stateDir() string { return cmp.Or(b.plan.Lasting.Dir, b.programsDir()) }

// programsDir holds the shims.
func (b *Broker) programsDir() string { return b.plan.Grant.Where.Home.CacheDir() + "/programs" }

// Close ends the calls that are still running, and waits for them.
func (b *Broker) Close() {
	if b.cancel == nil {
		return // It never listened.
	}
	b.listener.Close()
	b.cancel()
	b.serving.Wait()
}
