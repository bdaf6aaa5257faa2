package forward

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Loopback joins a lasting jail's loopback to the machine's. Ports that the jail listens on are forwarded
// inwards. Only those that a command was given lead outwards.
type Loopback struct {
	inside Sockets
	used   atomic.Bool
	// changed wakes the goroutine that looks for the jail's servers.
	changed, closed chan struct{}

	mu       sync.Mutex
	outward  map[int]*outwardPort
	inward   map[int]func()
	reserved map[int]bool
	// clashing are the jail's ports that the machine has taken. onClash is told of each once.
	clashing map[int]bool
	onClash  func(port int)
}

// outwardPort is open for as long as a command that was given it has a process left.
type outwardPort struct {
	// targets has the machine's port for each of those commands. The latest answers.
	targets []int
	stop    func()
}

const (
	// firstOrdinaryPort is above those that the machine's own services are known by.
	firstOrdinaryPort = 1024
	// maxInward bounds how many of the machine's ports jailed code can take.
	maxInward = 128
)

// NewLoopback needs a way to make sockets inside the jail.
func NewLoopback(inside Sockets, onClash func(port int)) *Loopback {
	l := &Loopback{
		inside: inside, changed: make(chan struct{}, 1), closed: make(chan struct{}),
		outward: map[int]*outwardPort{}, inward: map[int]func(){}, reserved: map[int]bool{},
		clashing: map[int]bool{}, onClash: onClash,
	}
	go l.follow()
	return l
}

// Open leads ports of the jail's loopback to the machine's, until release is called.
func (l *Loopback) Open(routes map[int]int) (release func(), err error) {
	var opened []int
	release = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, port := range opened {
			out := l.outward[port]
			i := slices.Index(out.targets, routes[port])
			if out.targets = slices.Delete(out.targets, i, i+1); len(out.targets) == 0 {
				out.stop()
				delete(l.outward, port)
			}
		}
		if len(l.inward)+len(l.clashing) > 0 {
			l.Refresh() // A server may have ended with the command.
		}
	}
	for port, target := range routes {
		switch err := l.open(port, target); {
		case err == nil:
			opened = append(opened, port)
		case !errors.Is(err, syscall.EADDRINUSE): // Otherwise a server of the jail's own answers there.
			release()
			return nil, fmt.Errorf("port %d: %w", port, err)
		}
	}
	return release, nil
}

func (l *Loopback) open(port, target int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outward[port] == nil {
		listeners, err := l.inside.Listen(port)
		if err != nil {
			return err
		}
		stop, err := serve(listeners, l.dialOutside)
		if err != nil {
			return err
		}
		l.outward[port] = &outwardPort{stop: stop}
		l.withdraw(port) // Forwarded both ways, a connection would go round for ever.
	}
	l.outward[port].targets = append(l.outward[port].targets, target)
	return nil
}

func (l *Loopback) dialOutside(port int) (net.Conn, error) {
	l.mu.Lock()
	out := l.outward[port]
	if out == nil {
		l.mu.Unlock()
		return nil, net.ErrClosed
	}
	target := out.targets[len(out.targets)-1]
	l.mu.Unlock()
	return Sockets(Local).dial(target)
}

func (l *Loopback) withdraw(port int) {
	if stop := l.inward[port]; stop != nil {
		stop()
		delete(l.inward, port)
	}
}

// Reserve keeps ports from being forwarded inwards.
func (l *Loopback) Reserve(ports []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, port := range ports {
		l.reserved[port] = true
		l.withdraw(port)
	}
}

// Reserved lists those ports.
func (l *Loopback) Reserved() []int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.reserved))
}

// Refresh says that one of the jail's servers may be starting or ending.
func (l *Loopback) Refresh() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// follow looks several times after each Refresh, which comes before the call of listen has been made.
func (l *Loopback) follow() {
	const first, last = 2 * time.Millisecond, time.Second
	var due <-chan time.Time
	for wait := first; ; {
		select {
		case <-l.closed:
			return
		case <-l.changed:
			if due == nil || wait > first {
				wait, due = first, time.After(first)
			}
		case <-due:
			l.Update()
			if wait, due = 4*wait, nil; wait < last {
				due = time.After(wait)
			}
		}
	}
}

// Update forwards the ports that the jail listens on now.
func (l *Loopback) Update() {
	l.mu.Lock()
	defer l.mu.Unlock()
	listening, err := listeningPorts(l.inside)
	if err != nil {
		return // The jail has ended.
	}
	for port := range l.inward {
		if !slices.Contains(listening, port) {
			l.withdraw(port)
		}
	}
	maps.DeleteFunc(l.clashing, func(port int, _ bool) bool { return !slices.Contains(listening, port) || l.inward[port] != nil })
	for _, port := range listening {
		taken := l.reserved[port] || l.outward[port] != nil || l.inward[port] != nil
		if taken || port < firstOrdinaryPort || len(l.inward) >= maxInward {
			continue
		}
		// A port that is not free stays the machine's. The jail's server still answers inside.
		if listeners, err := Sockets(Local).Listen(port); err == nil {
			if stop, err := serve(listeners, l.dialInside); err == nil {
				l.inward[port] = stop
			}
		} else if errors.Is(err, syscall.EADDRINUSE) && !l.clashing[port] {
			l.clashing[port] = true
			l.onClash(port)
		}
	}
}

// Serve is Outwards for listeners on another jail's loopback, but only the ports of routes lead to the machine.
// The others lead to this jail's servers, whoever takes the machine's port of that number later.
func (l *Loopback) Serve(sockets []*os.File, routes map[int]int) (stop func(), err error) {
	return serve(sockets, func(port int) (net.Conn, error) {
		if target, ok := routes[port]; ok {
			return Sockets(Local).dial(target)
		}
		return l.dialInside(port)
	})
}

func (l *Loopback) dialInside(port int) (net.Conn, error) {
	l.used.Store(true)
	conn, err := l.inside.dial(port)
	if err != nil {
		l.Refresh()
	}
	return conn, err
}

// Forwarded lists the ports that lead inwards.
func (l *Loopback) Forwarded() []int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.inward))
}

// Visited reports whether one of them has carried a connection since the last call.
func (l *Loopback) Visited() bool { return l.used.Swap(false) }

// Close gives the machine's ports back. Call it once, after the jail has ended.
func (l *Loopback) Close() {
	close(l.closed)
	l.mu.Lock()
	defer l.mu.Unlock()
	for port := range l.inward {
		l.withdraw(port)
	}
}
