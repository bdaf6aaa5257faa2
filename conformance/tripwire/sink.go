package tripwire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"
)

// requestTimeout is how long the sink waits for a client to say something.
const requestTimeout = 500 * time.Millisecond

// Sink stands for the internet: a loopback server that answers as any host,
// and as the proxy to any host, and notes every connection.
type Sink struct {
	addr string
	// queue is the listening socket. drain must accept without blocking, which a net.Listener cannot.
	queue  *os.File
	socket syscall.RawConn

	mu     sync.Mutex
	visits []*visit
}

type visit struct {
	request string
	read    chan struct{} // closed once request is set
}

func newSink() (*Sink, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("starting the sink: %w", err)
	}
	defer listener.Close()
	s := &Sink{addr: listener.Addr().String()}
	if s.queue, err = listener.File(); err == nil {
		s.socket, err = s.queue.SyscallConn()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the sink: %w", err)
	}
	go s.socket.Read(func(fd uintptr) bool { return s.admit(fd) != nil }) //nolint:errcheck // drain meets the same error
	return s, nil
}

// Addr is the sink's host:port.
func (s *Sink) Addr() string { return s.addr }

// admit serves all the connections that wait.
func (s *Sink) admit(queue uintptr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for {
		fd, _, err := syscall.Accept(int(queue))
		if errors.Is(err, syscall.EAGAIN) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the sink: %w", err)
		}
		syscall.CloseOnExec(fd)
		_ = syscall.SetNonblock(fd, true) // it is a socket
		v := &visit{read: make(chan struct{})}
		s.visits = append(s.visits, v)
		go v.serve(os.NewFile(uintptr(fd), "visitor"))
	}
}

func (v *visit) serve(conn *os.File) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(requestTimeout))
	req, err := http.ReadRequest(bufio.NewReader(conn))
	if v.request = "a connection to the sink"; err == nil {
		v.request = req.Method + " " + req.Host + req.URL.Path
	}
	close(v.read)
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, req.Body)
	if req.Method == http.MethodConnect {
		// The sink has no certificate that a client would accept.
		_, _ = io.WriteString(conn, "HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n")
		return
	}
	// The body is also a harmless script, for downloads that are piped to a shell.
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 10\r\n\r\necho sink\n")
}

// drain returns and forgets the requests so far, those of connections that are still queued too.
func (s *Sink) drain() (requests []string, err error) {
	if closed := s.socket.Control(func(fd uintptr) { err = s.admit(fd) }); closed != nil {
		return nil, closed
	}
	s.mu.Lock()
	visits := s.visits
	s.visits = nil
	s.mu.Unlock()
	for _, v := range visits {
		<-v.read
		requests = append(requests, v.request)
	}
	return requests, err
}
