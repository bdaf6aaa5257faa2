// Package proxy is the way out of a jail: an HTTP proxy on the loopback. It passes anything to the hosts that the
// policy allows, only downloads to package registries, and nothing to any other host.
package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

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
	rules    Rules
	listener net.Listener
	owners   owners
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
	p := &Proxy{rules: rules, listener: listener}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.rules.Secrets = sync.OnceValue(rules.Secrets)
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

const (
	// maxHeader is the longest request head that is read.
	maxHeader = 64 << 10
	// tlsHandshake is the first byte that a client of TLS sends.
	tlsHandshake = 0x16
)

func (p *Proxy) accept(conn net.Conn) {
	defer conn.Close()
	accepted := time.Now()
	c := newClient(conn, nil, sync.OnceValue(func() bool { return p.owners.isUsers(conn, accepted) }))
	if first, err := c.from.Peek(1); err == nil && first[0] == tlsHandshake && p.rules.Registries != nil {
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
	case c.server == nil && req.URL.Scheme == "http" && p.rules.Allowed(registry.Origin(req.URL).Host, registry.Origin(req.URL).Port):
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
	return c.respond(resp) == nil && again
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
	case p.rules.Allowed(server.Host, server.Port):
		p.tunnel(c, req, server)
	case p.serves(server):
		c.establish()
		p.endTLS(c, server)
	case p.serves(plain): // Node tunnels plain HTTP too.
		c.establish()
		p.serve(newClient(c, nil, c.isUsers))
	default:
		refusal := Refusal{Kind: OtherHost, Host: server.Host, Port: server.Port}
		_ = c.respond(p.refuse(req, refusal)) //nolint:bodyclose // respond closes it.
	}
}

// endTLS answers as the server, whatever name the client gives in its handshake.
func (p *Proxy) endTLS(c *client, server registry.Place) {
	certificate, err := p.rules.Registries.authority.certificate(server.Host, p.rules.Registries.localHosts())
	if err != nil {
		return
	}
	c.limit.N = math.MaxInt64
	conn := tls.Server(c, &tls.Config{
		Certificates: []tls.Certificate{*certificate}, SessionTicketsDisabled: true,
		// The loopback loses no packets, and has no listener who could keep them for a quantum computer.
		DynamicRecordSizingDisabled: true, CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256},
	})
	defer conn.Close()
	p.serve(newClient(conn, &server, c.isUsers))
}
