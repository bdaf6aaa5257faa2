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
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/state"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// Broker serves one command, from outside its jail.
type Broker struct {
	plan *plan.Plan
	// inherited is the user's environment, and env that of jailed code.
	inherited, env environ.List
	repair         *repair.Repair
	// started is by the clock of files.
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
	// jobs are found by their tokens.
	jobs    map[string]*job
	indexes map[string]indexFacts
	refused []string
	opened  []string
	// stashes counts those that this command made, and may therefore drop.
	stashes int
}

// systemGit gets a shim in its own place too, since tools put its directory first
// on PATH: lint-staged does so for node's. A git elsewhere may not bear being moved.
const systemGit = "/usr/bin/git"

// New returns the broker for a command. inherited is the user's environment, and env that of jailed code.
func New(p *plan.Plan, inherited, env environ.List) *Broker {
	return &Broker{
		plan: p, inherited: inherited, env: env, started: fileclock.Now(),
		used: make([]bool, len(p.Grant.Calls)), jobs: map[string]*job{}, indexes: map[string]indexFacts{},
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
	if err := b.installShims(made); err != nil {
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
			b.serving.Go(func() { b.serve(ctx, conn) })
		}
	})
	return nil
}

// stateDir holds the sockets and the jobs' directories. A jail shows only its own.
func (b *Broker) stateDir() string { return cmp.Or(b.plan.Lasting.Dir, b.programsDir()) }

// programsDir holds the shims.
func (b *Broker) programsDir() string { return b.plan.Grant.Where.Home.CacheDir() + "/programs" }

// installShims puts one first on PATH for each brokered program that the user has.
func (b *Broker) installShims(made []string) error {
	var programs []string
	for _, name := range grant.BrokeredPrograms {
		program, err := b.realProgram(name)
		if err != nil {
			continue
		}
		if programs = append(programs, name); program == systemGit || program == "/bin/git" {
			if info, err := os.Lstat(systemGit); err == nil && info.Mode().IsRegular() {
				b.plan.Base.StandIns = map[string]string{systemGit: b.plan.Self}
			}
		}
	}
	if b.plan.Grant.SeeksServers {
		b.env = b.env.With(envServers + "=" + listServers())
		for _, name := range portFinders {
			if _, err := b.realProgram(name); err == nil {
				programs = append(programs, name)
			}
		}
	}
	if len(made) > 0 {
		programs, b.env = append(programs, "mkdir"), b.env.With(envMade+"="+strings.Join(made, "\n"))
	}
	var targets []string
	if corepack, err := b.realProgram("corepack"); err == nil {
		programs, targets, b.env = append(programs, "corepack"), b.corepackTargets(corepack), b.env.With(envCorepack+"="+b.corepackDir())
	}
	b.shims = b.programsDir() + "/" + state.Key(slices.Concat([]string{b.plan.Self}, targets, programs)...) + "/" + shimDir
	b.plan.Base.Read, b.env = append(b.plan.Base.Read, b.shims), b.env.With("PATH="+b.shims+":"+b.env.Get("PATH"))
	if err := b.linkSelf(b.shims, programs); err != nil {
		return err
	}
	return b.linkCorepackPrograms(targets)
}

// linkSelf makes the gate's binary stand in dir under each of the names.
func (b *Broker) linkSelf(dir string, names []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Symlink(b.plan.Self, dir+"/"+name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Close ends the calls that are still running, and waits for them.
func (b *Broker) Close() {
	if b.cancel == nil {
		return // It never listened.
	}
	b.listener.Close()
	b.cancel()
	b.serving.Wait()
}
