// Package proxy is the way out of a jail: an HTTP proxy on the loopback. It passes anything to the hosts that the
// policy allows, only downloads to package registries, and nothing to any other host.
package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/registry"
)

// Rules say what one command may ask of the proxy.
type Rules struct {
	// Allowed reports whether a host, given in lower case, may be sent anything.
	Allowed func(host, port string) bool
	// Shut reports whether a port stays out of reach whoever names it.
	Shut func(port string) bool
	// Registries is nil if the command may not download from any.
	Registries *Registries
	// Secrets is called once, when the first is needed.
	Secrets func() *registry.Secrets
	// NamesModule reports whether the user's own version of the project needs a Go module.
	NamesModule func(module string) bool
}

// Proxy serves one command.
type Proxy struct {
	Rules
	listener net.Listener
	// ctx ends with the command, and its requests with it.
	ctx    context.Context
	cancel context.CancelFunc
	// upstream picks the user's own proxy for a URL, if there is one.
	upstream func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	refused []Refusal
}

// Start listens. All else waits for the first request.
func Start(rules Rules) (*Proxy, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // It is of no use on the loopback, and slow to set up.
	listener, err := config.Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Rules: rules, listener: listener}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.Secrets = sync.OnceValue(rules.Secrets)
	upstream := sync.OnceValue(p.usersProxy)
	p.upstream = func(u *url.URL) (*url.URL, error) { return upstream()(u) }
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go p.accept(conn)
		}
	}()
	return p, nil
}

// Close stops taking connections, and ends the downloads that are under way.
func (p *Proxy) Close() error {
	p.cancel()
	return p.listener.Close()
}

// Port is the proxy's port on 127.0.0.1.
func (p *Proxy) Port() int { return p.listener.Addr().(*net.TCPAddr).Port }

// client is a connection from the jail.
type client struct {
	net.Conn
	limit io.LimitedReader
	from  *bufio.Reader
	// server is the one that a client who speaks TLS believes it has reached. Its Host is empty if it came to a diverted port.
	server *registry.Place
	// isUsers reports whether the other end belongs to this user: the port is open to the whole machine.
	isUsers func() bool
}

func newClient(conn net.Conn, server *registry.Place, isUsers func() bool) *client {
	c := &client{Conn: conn, limit: io.LimitedReader{R: conn, N: maxHeader}, server: server, isUsers: isUsers}
	c.from = bufio.NewReader(&c.limit)
	return c
}

func (c *client) Read(p []byte) (int, error) { return c.from.Read(p) }

const (
	// maxHeader is the longest request head that is read.
	maxHeader = 64 << 10
	// tlsHandshake is the first byte that a client of TLS sends.
	tlsHandshake = 0x16
)

func (p *Proxy) accept(conn net.Conn) {
	defer conn.Close()
	c := newClient(conn, nil, sync.OnceValue(func() bool { return belongsToUser(conn) }))
	if first, err := c.from.Peek(1); err == nil && first[0] == tlsHandshake && p.Registries != nil {
		p.endTLS(c, registry.Place{Scheme: "https"})
		return
	}
	p.serve(c)
}

// serve answers requests for as long as the connection can be used again.
func (p *Proxy) serve(c *client) {
	for {
		c.limit.N = maxHeader
		req, err := http.ReadRequest(c.from)
		if c.limit.N = math.MaxInt64; err != nil || !p.handle(c, req) || req.Close {
			return
		}
	}
}

func (p *Proxy) handle(c *client, req *http.Request) (again bool) {
	switch isProxied := req.URL.Host != ""; {
	case req.Method == http.MethodConnect && c.server == nil:
		p.connect(c, req)
		return false
	case c.server != nil && !isProxied:
		req.URL.Scheme, req.URL.Host = "https", req.Host
	case !isProxied: // It has come to a diverted port.
		req.URL.Scheme, req.URL.Host = "http", req.Host
	case c.server == nil && req.URL.Scheme == "http" && p.Allowed(registry.Origin(req.URL).Host, registry.Origin(req.URL).Port):
		p.relay(c, req)
		return false
	}
	// A body goes nowhere. Left unread, it would reset the connection before the client has seen the answer.
	again = req.Body == http.NoBody
	if !again && req.Header.Get("Expect") == "" {
		const most = 64 << 20
		_, _ = io.CopyN(io.Discard, req.Body, most) // The connection ends either way.
	}
	resp := p.answer(c, req)
	defer resp.Body.Close()
	resp.Close = !again
	return write(c, resp) == nil && again
}

func (p *Proxy) answer(c *client, req *http.Request) *http.Response {
	if host := req.URL.Host; c.server == nil && (host == registry.GoProxyHost || host == registry.GoSumHost) {
		req.URL.Scheme = "https" // Go on macOS is told to ask in plain HTTP, since it cannot be made to trust this proxy.
	}
	asked := registry.Origin(req.URL)
	misdirected := c.server != nil && c.server.Host != "" && !c.server.SameOrigin(asked)
	if misdirected || !p.serves(asked) {
		return p.refuse(req, Refusal{Kind: OtherHost, Host: asked.Host, Port: asked.Port})
	}
	return p.download(c, req)
}

func (p *Proxy) connect(c *client, req *http.Request) {
	req.URL.Scheme = "https"
	server := registry.Origin(req.URL)
	plain := registry.Place{Scheme: "http", Host: server.Host, Port: server.Port}
	switch {
	case p.Allowed(server.Host, server.Port):
		p.tunnel(c, req, server)
	case p.serves(server):
		establish(c)
		p.endTLS(c, server)
	case p.serves(plain): // Node tunnels plain HTTP too.
		establish(c)
		p.serve(newClient(c, nil, c.isUsers))
	default:
		refusal := Refusal{Kind: OtherHost, Host: server.Host, Port: server.Port}
		_ = write(c, p.refuse(req, refusal)) //nolint:bodyclose // Write closes it.
	}
}

func establish(c *client) {
	_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n") // The next read fails too.
}

// endTLS answers as the server, whatever name the client gives in its handshake.
func (p *Proxy) endTLS(c *client, server registry.Place) {
	certificate, err := p.Registries.authority.certificate(server.Host, p.Registries.localHosts())
	if err != nil {
		return
	}
	c.limit.N = math.MaxInt64
	conn := tls.Server(c, &tls.Config{Certificates: []tls.Certificate{*certificate}, SessionTicketsDisabled: true})
	defer conn.Close()
	p.serve(newClient(conn, &server, c.isUsers))
}

// write streams a response, with its head in one piece.
func write(c *client, resp *http.Response) error {
	resp.ProtoMajor, resp.ProtoMinor = 1, 1
	if resp.StatusCode == http.StatusNotModified || resp.StatusCode == http.StatusNoContent {
		resp.ContentLength = 0 // A client reads no body after these, whatever the head says.
	} else if resp.ContentLength < 0 {
		resp.TransferEncoding = []string{"chunked"}
	}
	out := bufio.NewWriterSize(c, 32<<10)
	resp.Body = flushing{resp.Body, out}
	if err := resp.Write(struct{ io.Writer }{out}); err != nil {
		return err
	}
	return out.Flush()
}

// flushing sends what has been written before it waits for more.
type flushing struct {
	io.ReadCloser
	out *bufio.Writer
}

func (f flushing) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.ReadCloser.Read(p)
}

// belongsToUser is true wherever the system does not say whose a socket is.
func belongsToUser(conn net.Conn) bool {
	owner, found, err := procfs.ClientOwner(conn.RemoteAddr().(*net.TCPAddr).Port, conn.LocalAddr().(*net.TCPAddr).Port)
	return err != nil || found && owner == os.Geteuid()
}
