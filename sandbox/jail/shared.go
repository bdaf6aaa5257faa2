package jail

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/jail/spec"
)

// Shared is a jail that outlasts its commands. Each has a Spec of its own, which no other can borrow.
// They share the loopback and the list of processes, as far as the back end has its own, and can signal each other.
type Shared struct {
	backend Backend
	dir     string
	done    chan struct{}
	// loopback is nil if the back end has none of its own.
	loopback *forward.Loopback

	// asking is held from a request to the zygote until its answer.
	asking sync.Mutex
	zygote *ipc.Conn

	mu sync.Mutex
	// spare was started ahead for the next command, which spares that the wait.
	spare *spare
	// mounted holds the Layers of each Overlay that the zygote has mounted.
	mounted []string
	// clashes wait for TakeClashes.
	clashes chan int
}

// spare is an init that has no command yet.
type spare struct {
	network spec.Net
	init    func() (*sharedInit, error)
}

type sharedInit struct {
	id      int
	control *ipc.Conn
}

// StartShared starts a jail with nothing in it. It keeps files of its own in dir, which jailed code must not reach.
// The jail's own processes hold tether open until the last of them is gone. Jailed code does not get it.
func StartShared(backend Backend, dir string, tether *os.File) (*Shared, error) {
	ours, theirs, err := ipc.Pair()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Args: []string{ZygoteName, string(backend), dir}, ExtraFiles: []*os.File{theirs, tether}}
	if err = asHelper(cmd); err == nil {
		err = isolate(&Spec{Backend: backend, Network: true}, cmd.SysProcAttr)
	}
	if err == nil {
		err = cmd.Start()
	}
	if theirs.Close(); err != nil {
		ours.Close()
		return nil, fmt.Errorf("%s jail: %w", backend, err)
	}
	s := &Shared{backend: backend, dir: dir, zygote: ours, done: make(chan struct{}), clashes: make(chan int, maxClashes)}
	if !backend.Gaps().Has(NoPrivateLoopback) {
		s.loopback = forward.NewLoopback(s.socket, s.noteClash)
	}
	go func() {
		_ = cmd.Wait() // However it ended, the jail is over.
		close(s.done)
	}()
	if _, err := s.answer(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s jail: %w", backend, err)
	}
	return s, nil
}

func (s *Shared) ask(kind ipc.Kind, value any, files ...*os.File) (ipc.Message, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	if err := s.zygote.Send(kind, value, files...); err != nil {
		return ipc.Message{}, err
	}
	return s.answer()
}

func (s *Shared) answer() (ipc.Message, error) {
	m, err := s.zygote.Receive()
	if err == nil && m.Kind == zygoteFailed {
		err = m.Err()
	}
	return m, err
}

var errNoSocket = errors.New("no socket on the jail's loopback")

func (s *Shared) socket(kind forward.SocketKind) (*os.File, error) {
	m, err := s.ask(zygoteSocket, kind)
	if err != nil || len(m.Files) != 1 {
		return nil, errors.Join(errNoSocket, err)
	}
	return m.Files[0], nil
}

func (s *Shared) spawn(network spec.Net) (*sharedInit, error) {
	ours, theirs, err := ipc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	started := &sharedInit{control: ours}
	m, err := s.ask(zygoteSpawn, network, theirs)
	if err == nil {
		err = m.Decode(&started.id)
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return started, nil
}

// Prepare starts the init of the next command ahead of it, on the guess that it has this Spec's Network and Privileged.
func (s *Shared) Prepare(like Spec) {
	network := like.Net()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil {
		next := &spare{network, sync.OnceValues(func() (*sharedInit, error) { return s.spawn(network) })}
		s.spare = next
		go func() { _, _ = next.init() }() // Start reports the error.
	}
}

// mount has the zygote mount the overlays that it lacks, so that no later command pays for them.
func (s *Shared) mount(overlays []Overlay) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range overlays {
		if o.Draft || slices.Contains(s.mounted, o.Layers) {
			continue
		}
		s.dropSpare() // It has a copy of the mounts as they were.
		if _, err := s.ask(zygoteMount, o); err != nil {
			return err
		}
		s.mounted = append(s.mounted, o.Layers)
	}
	return nil
}

// dropSpare is for a caller that holds mu.
func (s *Shared) dropSpare() {
	if s.spare != nil {
		if started, err := s.spare.init(); err == nil {
			started.control.Close()
		}
	}
	s.spare = nil
}

func (s *Shared) takeInit(network spec.Net) (*sharedInit, error) {
	s.mu.Lock()
	ready := s.spare
	if ready == nil || ready.network != network {
		s.mu.Unlock()
		return s.spawn(network)
	}
	s.spare = nil
	s.mu.Unlock()
	return ready.init()
}

// Command is what to run in a Shared jail.
type Command struct {
	Path, Dir string
	Args, Env []string
	// Streams stay the caller's to close.
	Streams [3]*os.File
	Caller  Caller
}

// Start is like the function Start, but what the command leaves running lives on. Release the Process in the end.
func (s *Shared) Start(sp Spec, c Command) (*Process, error) {
	req, err := newRequest(Spec{Backend: s.backend, Network: sp.Network}, &exec.Cmd{Path: c.Path, Args: c.Args, Dir: c.Dir})
	if err == nil {
		req.Shared, req.TempParent, req.Caller = s.dir, s.dir, c.Caller
		err = complete(req, sp, c.Env)
	}
	if err != nil {
		return nil, fmt.Errorf("jail: %w", err)
	}
	p, err := s.start(req, c.Streams)
	if errors.Is(err, errNoInit) { // Jailed code can see the spare, and kill it.
		p, err = s.start(req, c.Streams)
	}
	if err != nil {
		return nil, fmt.Errorf("%s jail: %w", s.backend, err)
	}
	return p, nil
}

func (s *Shared) start(req *spec.Request, streams [3]*os.File) (*Process, error) {
	s.Reserve(req.ShutPorts...)
	if err := s.mount(req.Overlays); err != nil {
		return nil, err
	}
	started, err := s.takeInit(req.Net())
	if err != nil {
		return nil, err
	}
	p := newProcess(started.control)
	var closers []func()
	p.reap = func(lost bool) error {
		if lost {
			if _, err := s.ask(zygoteKill, started.id); err != nil {
				<-s.done // The zygote is ending, and kills what is left before it does.
			}
		}
		for _, closer := range closers {
			closer()
		}
		removeMountPoints(&req.Spec)
		return nil
	}
	own := *req // A second try must not take the Ports that are added here for granted ones.
	var openPorts func() error
	switch {
	case s.loopback == nil || req.Network:
	case req.Privileged:
		closers = append(closers, s.bridgeLoopback(p, &own))
	default:
		p.listening = s.loopback.Refresh
		openPorts = func() error {
			closePorts, err := s.loopback.Open(req.Routes())
			if err == nil {
				closers = append(closers, closePorts)
			}
			return err
		}
	}
	var closePorts func()
	listeners, err := p.start(&own, openPorts, streams[:]...)
	if err == nil {
		closePorts, err = s.serve(listeners, req.Routes())
	}
	if err != nil {
		p.Release()
		return nil, errors.Join(err, p.reap(true))
	}
	closers = append(closers, closePorts)
	go p.follow()
	go func() {
		select {
		case <-s.done: // Without a process namespace, the inits outlive a zygote that was killed.
			_ = p.control.CloseWrite() // It may be closed already.
		case <-p.gone:
		}
	}()
	return p, nil
}

func (s *Shared) serve(listeners []*os.File, routes map[int]int) (stop func(), err error) {
	if s.loopback == nil {
		return forward.Outwards(listeners, routes)
	}
	return s.loopback.Serve(listeners, routes)
}

// bridgeLoopback is for a command with a loopback of its own. It gets a listener there for each of the jail's servers,
// and its own servers are forwarded to the machine.
func (s *Shared) bridgeLoopback(p *Process, req *spec.Request) (leave func()) {
	req.Ports = slices.Compact(slices.Sorted(slices.Values(append(s.Forwarded(), req.Ports...))))
	own := forward.NewLoopback(p.socket, s.noteClash)
	own.Reserve(slices.AppendSeq(s.loopback.Reserved(), maps.Keys(req.Routes())))
	p.listening = own.Refresh
	return own.Close
}

// removeMountPoints removes the empty files that the Spec's sockets were mounted on in the lasting /tmp.
func removeMountPoints(s *Spec) {
	for _, socket := range s.Sockets {
		if name, ok := strings.CutPrefix(socket, "/tmp/"); ok && s.Temp != "" && filepath.Base(name) == name {
			os.Remove(s.Temp + "/" + name)
		}
	}
}

// Reserve keeps ports of the machine from ever leading to the jail's servers.
func (s *Shared) Reserve(ports ...int) {
	if s.loopback != nil {
		s.loopback.Reserve(ports)
	}
}

// Forwarded lists the ports of the machine's loopback that lead to the jail's servers.
func (s *Shared) Forwarded() []int {
	if s.loopback == nil {
		return nil
	}
	return s.loopback.Forwarded()
}

// maxClashes is as many as are worth telling at once.
const maxClashes = 8

func (s *Shared) noteClash(port int) {
	select {
	case s.clashes <- port:
	default:
	}
}

// TakeClashes lists the ports that were found taken on the machine since the last call, and so are not forwarded.
// That includes those of the servers that a command which has just ended has left running.
func (s *Shared) TakeClashes(ended *Process) (ports []int) {
	if s.loopback != nil && !ended.IsGone() {
		s.loopback.Update()
	}
	for {
		select {
		case port := <-s.clashes:
			ports = append(ports, port)
		default:
			return ports
		}
	}
}

// Backend is the one that it was started with.
func (s *Shared) Backend() Backend { return s.backend }

// Visited reports whether one of those has carried a connection since the last call.
func (s *Shared) Visited() bool { return s.loopback != nil && s.loopback.Visited() }

// Done is closed when the jail has ended.
func (s *Shared) Done() <-chan struct{} { return s.done }

// Close kills all that runs in the jail, and returns when it is gone.
func (s *Shared) Close() {
	s.zygote.Close()
	<-s.done
	if s.loopback != nil {
		s.loopback.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropSpare()
}
