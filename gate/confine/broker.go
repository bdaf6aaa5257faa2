package confine

import (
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

	"agy-auto/gate/policy"
	"agy-auto/gate/state"
)

// Clearance is what the gate would let a call of git or gh do as a command of its own.
type Clearance int

// The clearances.
const (
	// Jailed calls get no more than the code that made them.
	Jailed Clearance = iota
	// Reads is for a call that only reads the project's repository.
	Reads
	// Careful is for a call that writes to the git directory, and that the gate
	// would confine for the working files that it may touch. Those stay as
	// protected as they are from unknown code.
	Careful
	// Changes is for a call that writes to the project's git directory.
	Changes
	// Remote is for a call that needs the network and the user's keys.
	Remote
)

// Vet judges argv, run in dir, as the gate would judge it alone. It passes over
// the repository's hooks and drivers: the broker sends those back into the jail.
type Vet func(scope *policy.Scope, g Grant, dir string, argv []string) Clearance

// broker answers the shims that stand for git and gh in the jail, where .git is
// read-only and there are no keys. It runs a vetted call outside that jail.
type broker struct {
	listener *net.UnixListener
	shims    string
	cancel   context.CancelFunc
	serving  sync.WaitGroup

	mu sync.Mutex
	// tickets lead from a vetted program's own requests to its call.
	tickets map[string]*gitCall
	indexes map[string]indexFacts
	refused []string
	// stashes counts those that this command made, and may therefore drop.
	stashes int
	// checkouts counts the calls that are writing working files, and checkedOut holds what earlier ones left there.
	checkouts  int
	checkedOut map[string]workingFile
}

// systemGit gets a shim in its own place too, since tools put its directory first
// on PATH: lint-staged does so for node's. A git elsewhere may not bear being moved.
const systemGit = "/usr/bin/git"

func (s *session) listen() error {
	b := &s.broker
	programs := slices.DeleteFunc([]string{"git", "gh"}, func(name string) bool {
		_, err := s.realProgram(name)
		return err != nil
	})
	if len(s.made.directories) > 0 {
		programs, s.env = append(programs, "mkdir"), s.env.with(envMade+"="+strings.Join(s.made.directories, "\n"))
	}
	b.shims = CacheDir(s.Home) + "/programs/" + state.Key(append(programs, s.self)...) + "/" + shimDir
	if err := s.linkSelf(b.shims, programs); err != nil {
		return err
	}
	state.Tidy(CacheDir(s.Home)+"/programs", time.Now().AddDate(0, -1, 0)) // A killed exec leaves its socket.
	const longestSocketPath = 103
	socket := CacheDir(s.Home) + "/programs/" + rand.Text()[:12]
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
	s.base.Read, s.base.Sockets = append(s.base.Read, b.shims), []string{socket}
	if git, _ := s.realProgram("git"); git == systemGit || git == "/bin/git" {
		if info, err := os.Lstat(systemGit); err == nil && info.Mode().IsRegular() {
			s.base.StandIns = map[string]string{systemGit: s.self}
		}
	}
	s.env = s.env.with("PATH="+b.shims+":"+s.env.get("PATH"), envBroker+"="+socket)

	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.Background())
	b.tickets, b.indexes, b.checkedOut = map[string]*gitCall{}, map[string]indexFacts{}, map[string]workingFile{}
	b.serving.Go(func() {
		for conn, err := b.listener.AcceptUnix(); err == nil; conn, err = b.listener.AcceptUnix() {
			b.serving.Go(func() { s.serve(ctx, conn) })
		}
	})
	return nil
}

// linkSelf makes the gate's binary stand in dir under each of the names.
func (s *session) linkSelf(dir string, names []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Symlink(s.self, dir+"/"+name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// close ends the calls that are still running, and waits for them.
func (b *broker) close() {
	b.listener.Close()
	b.cancel()
	b.serving.Wait()
}

func (s *session) serve(ctx context.Context, conn *net.UnixConn) {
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
	code, err := s.answer(ctx, &c)
	answer := []byte{done, byte(code)}
	if errors.Is(err, errYourself) {
		answer = []byte{yourself, 0}
	} else if err != nil {
		fmt.Fprintf(c.streams[2], "agy-auto: %s: %v\n", c.argv[0], err)
		if answer[1] = NotStarted; errors.Is(err, errBarred) {
			answer[1] = 1 // The jail is sound; this is a failure of the call's own.
		}
	}
	_, _ = socket.Write(answer)
}

// errYourself tells a shim to run the real program where it is.
var errYourself = errors.New("not the broker's to run")

func (s *session) answer(ctx context.Context, c *call) (code int, err error) {
	s.broker.mu.Lock()
	parent := s.broker.tickets[c.env.get(envTicket)]
	s.broker.mu.Unlock()
	switch {
	case c.role == hookDir && parent != nil:
		return parent.runHook(ctx, c)
	case c.role == driverDir && parent != nil:
		return parent.runDriver(ctx, c)
	case c.role == signerDir && parent != nil:
		return parent.sign(ctx, c)
	case c.role == shimDir && c.argv[0] == "git":
		code, err = s.git(ctx, c)
	case c.role == shimDir && c.argv[0] == "gh":
		code, err = s.gh(ctx, c)
	default:
		return 0, errors.New("only git may ask for this")
	}
	if errors.Is(err, errYourself) && c.env.get(envTicket) != "" {
		// The caller is outside the jail, so what was not vetted must go back in.
		program, err := s.realProgram(c.argv[0])
		if err != nil {
			return 0, err
		}
		return runJailed(ctx, s.spec(), c.command(program, c.argv[1:], s.env))
	}
	return code, err
}

func (c *call) command(program string, args []string, env environment) *exec.Cmd {
	cmd := c.streams.attach(exec.Command(program, args...))
	cmd.Dir, cmd.Env = c.dir, env
	return cmd
}

// issue gives a program that the broker starts its ticket, until release is called.
func (s *session) issue(g *gitCall) (env environment, release func()) {
	b, ticket := &s.broker, rand.Text()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tickets[ticket] = g
	return environment{envTicket + "=" + ticket, envBroker + "=" + s.base.Sockets[0]}, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.tickets, ticket)
	}
}

func (s *session) gh(ctx context.Context, c *call) (int, error) {
	if !within(c.dir, s.Projects) || s.vet(s.scope, s.Grant, c.dir, c.argv) != Remote {
		return 0, s.broker.refuse(c.argv)
	}
	program, err := s.realProgram("gh")
	if err != nil {
		return 0, err
	}
	ticket, release := s.issue(nil)
	defer release()
	// gh's own calls of git come back here.
	env := s.inherited.with("PATH="+s.broker.shims+":"+s.trustedPath(), "GH_PAGER=cat", "GH_PROMPT_DISABLED=1").with(ticket...)
	return runFree(ctx, c.command(program, c.argv[1:], env))
}

// refuse notes a call for the hint, and leaves it to its shim.
func (b *broker) refuse(argv []string) error {
	const most = 16
	name := fmt.Sprintf("`%.40s`", strings.Join(argv[:min(2, len(argv))], " "))
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.refused) < most && !slices.Contains(b.refused, name) {
		b.refused = append(b.refused, name)
	}
	return errYourself
}

func (b *broker) refusedCalls() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refused)
}
