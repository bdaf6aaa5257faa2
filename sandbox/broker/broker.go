// Package broker runs git and gh for jailed code, with rights that the jail itself lacks.
package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// Broker answers the shims that stand for git and gh in the jail, where .git is
// read-only and there are no keys. It runs a vetted call outside that jail.
// One Broker serves one command.
type Broker struct {
	plan *plan.Plan
	// inherited is the user's environment, and env that of jailed code.
	inherited, env environ.List
	repair         *repair.Repair

	listener *net.UnixListener
	shims    string
	cancel   context.CancelFunc
	serving  sync.WaitGroup

	mu sync.Mutex
	// tokens lead from a vetted program's own requests to its call.
	tokens  map[string]*gitCall
	indexes map[string]indexFacts
	refused []string
	// stashes counts those that this command made, and may therefore drop.
	stashes int
}

// systemGit gets a shim in its own place too, since tools put its directory first
// on PATH: lint-staged does so for node's. A git elsewhere may not bear being moved.
const systemGit = "/usr/bin/git"

// notStarted is a shim's exit code when the broker could not start its program.
const notStarted = 125

// New returns the broker for a command. inherited is the user's environment, and env that of jailed code.
func New(p *plan.Plan, inherited, env environ.List) *Broker {
	return &Broker{plan: p, inherited: inherited, env: env}
}

// Env is the environment of jailed code. After Listen, it leads to the shims.
func (b *Broker) Env() environ.List { return b.env }

// Setenv adds to that environment. Call it before Listen.
func (b *Broker) Setenv(entries ...string) { b.env = b.env.With(entries...) }

// Listen starts to serve, and adds the shims and the socket to the plan's jail.
// made are the directories that were created for the command.
func (b *Broker) Listen(r *repair.Repair, made []string) error {
	b.repair = r
	programs := slices.DeleteFunc([]string{"git", "gh"}, func(name string) bool {
		_, err := b.realProgram(name)
		return err != nil
	})
	if len(made) > 0 {
		programs, b.env = append(programs, "mkdir"), b.env.With(envMade+"="+strings.Join(made, "\n"))
	}
	b.shims = grant.CacheDir(b.plan.Grant.Where.Home) + "/programs/" + state.Key(append(programs, b.plan.Self)...) + "/" + shimDir
	if err := b.linkSelf(b.shims, programs); err != nil {
		return err
	}
	state.Tidy(grant.CacheDir(b.plan.Grant.Where.Home)+"/programs", time.Now().AddDate(0, -1, 0)) // A killed exec leaves its socket.
	const longestSocketPath = 103
	socket := cmp.Or(b.plan.Lasting.Dir, grant.CacheDir(b.plan.Grant.Where.Home)+"/programs") + "/" + rand.Text()[:12]
	if len(socket) > longestSocketPath {
		socket = "/tmp/agy-auto-" + rand.Text()
	}
	var err error
	if b.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket}); err != nil {
		return err
	}
	if err := os.Chmod(socket, 0o600); err != nil {
		return errors.Join(err, b.listener.Close())
	}
	b.plan.Base.Read, b.plan.Base.Sockets = append(b.plan.Base.Read, b.shims), []string{socket}
	if git, _ := b.realProgram("git"); git == systemGit || git == "/bin/git" {
		if info, err := os.Lstat(systemGit); err == nil && info.Mode().IsRegular() {
			b.plan.Base.StandIns = map[string]string{systemGit: b.plan.Self}
		}
	}
	b.env = b.env.With("PATH="+b.shims+":"+b.env.Get("PATH"), environ.BrokerSocket+"="+socket)

	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.Background())
	b.tokens, b.indexes = map[string]*gitCall{}, map[string]indexFacts{}
	b.serving.Go(func() {
		for conn, err := b.listener.AcceptUnix(); err == nil; conn, err = b.listener.AcceptUnix() {
			b.serving.Go(func() { b.serve(ctx, conn) })
		}
	})
	return nil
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
	b.listener.Close()
	b.cancel()
	b.serving.Wait()
}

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
	go func() {
		_, _ = socket.Read(make([]byte, 1)) // It returns when the shim has gone.
		cancel()
	}()
	code, err := b.answer(ctx, &c)
	answer := []byte{done, byte(code)}
	if errors.Is(err, errRunLocally) {
		answer = []byte{runLocally, 0}
	} else if err != nil {
		fmt.Fprintf(c.streams[2], "agy-auto: %s: %v\n", c.argv[0], err)
		if answer[1] = notStarted; errors.Is(err, errGuarded) {
			answer[1] = 1 // The jail is sound; this is a failure of the call's own.
		}
	}
	_, _ = socket.Write(answer)
}

// errRunLocally tells a shim to run the real program where it is.
var errRunLocally = errors.New("not the broker's to run")

func (b *Broker) answer(ctx context.Context, c *call) (code int, err error) {
	b.mu.Lock()
	parent := b.tokens[c.env.Get(environ.BrokerToken)]
	b.mu.Unlock()
	switch {
	case c.role == hookDir && parent != nil:
		return parent.runHook(ctx, c)
	case c.role == driverDir && parent != nil:
		return parent.runDriver(ctx, c)
	case c.role == signerDir && parent != nil:
		return parent.sign(ctx, c)
	case c.role == shimDir && c.argv[0] == "git":
		code, err = b.git(ctx, c)
	case c.role == shimDir && c.argv[0] == "gh":
		code, err = b.gh(ctx, c)
	default:
		return 0, errors.New("only git may ask for this")
	}
	if errors.Is(err, errRunLocally) && c.env.Get(environ.BrokerToken) != "" {
		// The caller is outside the jail, so what was not vetted must go back in.
		program, err := b.realProgram(c.argv[0])
		if err != nil {
			return 0, err
		}
		return b.runJailed(ctx, b.plan.Spec(), c.command(program, c.argv[1:], b.env))
	}
	return code, err
}

func (c *call) command(program string, args []string, env environ.List) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.streams[0], c.streams[1], c.streams[2]
	cmd.Dir, cmd.Env = c.dir, env
	return cmd
}

// issue gives a program that the broker starts its token, until release is called.
func (b *Broker) issue(g *gitCall) (env environ.List, release func()) {
	token := rand.Text()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokens[token] = g
	return environ.List{environ.BrokerToken + "=" + token, environ.BrokerSocket + "=" + b.plan.Base.Sockets[0]}, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.tokens, token)
	}
}

func (b *Broker) gh(ctx context.Context, c *call) (int, error) {
	if !fspath.WithinAny(c.dir, b.plan.Grant.Where.Projects) || b.plan.Policy.Vet(b.plan.Grant, c.dir, c.argv) != grant.Remote {
		return 0, b.refuse(c.argv)
	}
	program, err := b.realProgram("gh")
	if err != nil {
		return 0, err
	}
	token, release := b.issue(nil)
	defer release()
	// gh's own calls of git come back here.
	env := b.inherited.With("PATH="+b.shims+":"+b.trustedPath(), "GH_PAGER=cat", "GH_PROMPT_DISABLED=1").With(token...)
	return runOutside(ctx, c.command(program, c.argv[1:], env))
}

// refuse notes a call for the hint, and leaves it to its shim.
func (b *Broker) refuse(argv []string) error {
	const most = 16
	name := fmt.Sprintf("`%.40s`", strings.Join(argv[:min(2, len(argv))], " "))
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.refused) < most && !slices.Contains(b.refused, name) {
		b.refused = append(b.refused, name)
	}
	return errRunLocally
}

// Refused names the calls that were not served.
func (b *Broker) Refused() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refused)
}
