package holder

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"agy-auto/sandbox"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/finder"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// Name is the argv[0] under which the gate's binary runs Main.
const Name = "agy-jail-holder"

// Idle is how long a jail lasts without a command in the foreground, or a connection to one of its ports.
// It is a variable for the sake of tests.
var Idle = 2 * time.Hour

// holder supervises the commands of one lasting jail. It holds no verdicts: each command brings its own Grant.
type holder struct {
	place    Place
	identity string
	host     sandbox.Host
	// ctx ends with the holder, and its cause says why.
	ctx     context.Context
	end     context.CancelCauseFunc
	serving sync.WaitGroup
	// starting is held from the plan of a command until it is among the commands.
	starting sync.Mutex
	pauses   pauses

	mu sync.Mutex
	// jail is started by the first command, whose policy picks the back end.
	jail        *jail.Shared
	backend     jail.Backend
	projects    []string
	policyFiles []string
	commands    map[*command]bool
	// agents holds the pids of the programs that have sent commands, and that still run.
	agents map[int]bool
	idle   *time.Timer
	// notes are for the agent, and wait for the end of the next command.
	notes []string
	// wake has the watch look at the commands again.
	wake chan struct{}
}

// Main is the holder's main function. Its argument is its Place, whose lock and socket it inherits.
func Main(args []string, load grant.Loader) int {
	if len(args) != 1 || jail.SealDescriptors(3) != nil {
		return 1
	}
	lock, socket := os.NewFile(3, "lock"), os.NewFile(4, "socket")
	defer lock.Close()
	listener, err := net.FileListener(socket)
	if socket.Close(); err != nil {
		return 1
	}
	h := &holder{
		place: Place(args[0]), identity: identity(),
		commands: map[*command]bool{}, agents: map[int]bool{}, wake: make(chan struct{}, 1),
	}
	err = h.hold(listener.(*net.UnixListener), lock, load)
	if errors.Join(err, Remove(string(h.place))) != nil {
		return 1
	}
	return 0
}

func (h *holder) hold(listener *net.UnixListener, lock *os.File, load grant.Loader) error {
	if err := os.MkdirAll(h.place.Temp(), 0o700); err != nil {
		return err
	}
	watchdog, err := repair.StartWatchdog(repair.HolderFiles{Dir: string(h.place), Lock: lock})
	if err != nil {
		return err
	}
	defer watchdog.Close()
	h.ctx, h.end = context.WithCancelCause(context.Background())
	lasting := plan.Lasting{
		Dir: string(h.place), Temp: h.place.Temp(), Finder: finder.NewLive(), Memory: &sync.Map{}, Life: h.ctx, Tether: watchdog.Tether,
	}
	defer lasting.Finder.Close()
	h.host = sandbox.Host{Load: load, Watchdog: watchdog, Lasting: lasting, Checkpoints: checkpoint.Trackers{Watch: true}}
	defer h.host.ReleaseCaches()
	h.place.markEmpty(true)
	h.idle = time.AfterFunc(Idle, h.endIfIdle)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go h.place.clearAbandoned()
	go h.watch()
	h.serving.Go(func() { h.accept(listener) })
	select {
	case <-signals:
		h.end(errors.New("its holder was told to end"))
	case <-watchdog.Done():
		h.end(errors.New("its watchdog was killed"))
	case <-h.ctx.Done():
	}
	listener.Close()
	h.closeJail()
	return nil
}

func (h *holder) accept(listener *net.UnixListener) {
	for {
		stream, err := listener.AcceptUnix()
		if err != nil {
			h.end(err)
			return
		}
		h.serving.Go(func() { h.serve(&ipc.Conn{UnixConn: stream}) })
	}
}

// closeJail kills all that runs, and waits for each command's last check. One that is held up, as by a
// reader of its output that has stalled, is left to the watchdog.
func (h *holder) closeJail() {
	h.mu.Lock()
	shared := h.jail
	h.mu.Unlock()
	if shared != nil {
		shared.Close()
	}
	served := make(chan struct{})
	go func() {
		h.serving.Wait()
		close(served)
	}()
	select {
	case <-served:
	case <-time.After(patience / 4):
	}
}

func (h *holder) serve(conn *ipc.Conn) {
	defer conn.Close()
	agent, err := h.agentOf(conn)
	if err != nil {
		return
	}
	var theirs string
	switch m, err := conn.Receive(); {
	case err != nil:
	case m.Kind == msgStop:
		h.end(errors.New("`agy-auto stop` was run"))
	case m.Kind == msgDescribe:
		_ = conn.Send(msgInfo, h.describe()) // The caller may be gone.
	case m.Kind == msgPause:
		h.pause(conn)
	case m.Kind == msgContenders:
		h.serveContenders(conn, m)
	case m.Kind == msgSave:
		h.save(conn, m, agent)
	case m.Kind != msgHello || m.Decode(&theirs) != nil:
	case theirs != h.identity:
		h.end(errors.New("the gate has been replaced"))
	default:
		h.follow(agent)
		h.pauses.hurry()
		h.run(conn)
	}
}

func (h *holder) describe() Info {
	h.mu.Lock()
	defer h.mu.Unlock()
	info := Info{PID: os.Getpid(), Projects: h.projects, Commands: len(h.commands)}
	if h.jail != nil {
		info.Ports = h.jail.Forwarded()
	}
	return info
}

func (h *holder) knows(agent int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.agents[agent]
}

// follow ends the holder with the last of the agents that have used it.
func (h *holder) follow(agent int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.agents[agent] {
		return
	}
	h.agents[agent] = true
	go func() {
		awaitExit(agent)
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(h.agents, agent); len(h.agents) == 0 {
			h.end(errors.New("the agent that used it has ended"))
		}
	}()
}

func (h *holder) endIfIdle() {
	h.mu.Lock()
	defer h.mu.Unlock()
	attended := slices.ContainsFunc(slices.Collect(maps.Keys(h.commands)), func(c *command) bool { return !c.background.Load() })
	if attended || h.jail != nil && h.jail.Visited() {
		h.idle.Reset(Idle)
		return
	}
	h.end(errors.New("it was idle"))
}

// errEnding means that the holder takes no more commands. The caller starts another.
var errEnding = errors.New("the holder is ending")

// jailFor returns the jail, which it starts if this is the first command.
func (h *holder) jailFor(backend jail.Backend, pol *grant.Policy, projects []string) (*jail.Shared, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.jail != nil && backend != h.backend {
		h.end(errors.New("the policy names another back end"))
	}
	if h.ctx.Err() != nil {
		return nil, errEnding
	}
	if h.idle.Reset(Idle); h.jail != nil {
		return h.jail, nil
	}
	shared, err := jail.StartShared(backend, string(h.place), h.host.Watchdog.Tether)
	if err != nil {
		h.end(err)
		return nil, err
	}
	h.jail, h.backend, h.projects, h.policyFiles = shared, backend, projects, pol.Files
	go func() {
		<-shared.Done()
		h.end(errors.New("its first process was killed"))
	}()
	return shared, nil
}

// note keeps sentences for the agent that no command is there to print.
func (h *holder) note(notes ...string) {
	const most = 20
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notes = append(h.notes, notes...)
	h.notes = h.notes[:min(len(h.notes), most)]
}

func (h *holder) takeNotes() (notes []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	notes, h.notes = append(h.host.Monitor.Notes(), h.notes...), nil
	return notes
}
