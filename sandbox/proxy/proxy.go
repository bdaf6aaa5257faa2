// Package proxy is the way out of a jail to the hosts that the policy allows:
// an HTTP proxy on the loopback that refuses every other name.
package proxy

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"agy-auto/sandbox/jail"
)

// maxHeader is the longest request head that is read.
const maxHeader = 64 << 10

// Proxy serves CONNECT and plain HTTP requests, one for each connection.
type Proxy struct {
	listener net.Listener
	allowed  func(host, port string) bool
	// upstream picks the user's own proxy for a request, if there is one.
	upstream func(*http.Request) (*url.URL, error)

	mu      sync.Mutex
	refused []string
}

// Start serves the hosts that allowed accepts. It is given them in lower case.
func Start(allowed func(host, port string) bool) (*Proxy, error) {
	return start(allowed, http.ProxyFromEnvironment)
}

func start(allowed func(host, port string) bool, upstream func(*http.Request) (*url.URL, error)) (*Proxy, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // It is of no use on the loopback, and slow to set up.
	listener, err := config.Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, allowed: allowed, upstream: upstream}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go p.serve(conn)
		}
	}()
	return p, nil
}

// Close stops taking connections.
func (p *Proxy) Close() error { return p.listener.Close() }

// Port is the proxy's port on 127.0.0.1.
func (p *Proxy) Port() int { return p.listener.Addr().(*net.TCPAddr).Port }

// Environment returns the variables that lead programs to the proxy.
func (p *Proxy) Environment() (env []string) {
	address := "http://" + p.listener.Addr().String()
	for _, v := range [][2]string{{"http_proxy", address}, {"https_proxy", address}, {"all_proxy", address}, {"no_proxy", "localhost,127.0.0.1,::1"}} {
		env = append(env, v[0]+"="+v[1], strings.ToUpper(v[0])+"="+v[1])
	}
	return append(env, "NODE_USE_ENV_PROXY=1")
}

// Refused lists the first hosts that were asked for in vain. A nil Proxy has none.
func (p *Proxy) Refused() []string {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

func (p *Proxy) refuse(host string) {
	const most, longestName = 16, 253
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < most && len(host) <= longestName && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	limit := &io.LimitedReader{R: client, N: maxHeader}
	from := bufio.NewReader(limit)
	req, err := http.ReadRequest(from)
	if err != nil {
		return
	}
	limit.N = 1<<63 - 1
	fail := func(status int, why any) {
		fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nConnection: close\r\n\r\nagy-auto: %v\n", status, http.StatusText(status), why)
	}
	host, port := strings.ToLower(req.URL.Hostname()), cmp.Or(req.URL.Port(), "80")
	target := net.JoinHostPort(host, port)
	if !p.allowed(host, port) || req.Method != http.MethodConnect && req.URL.Scheme != "http" {
		p.refuse(host)
		fail(http.StatusForbidden, target+" is not in [fast_allow] allowed_domains")
		return
	}
	if req.Method == http.MethodConnect {
		err = p.tunnel(client, from, target)
	} else {
		err = p.relay(client, req)
	}
	if err != nil {
		fail(http.StatusBadGateway, err)
	}
}

func (p *Proxy) relay(client net.Conn, req *http.Request) error {
	req.RequestURI, req.Host = "", req.URL.Host
	req.Header.Del("Proxy-Connection")
	transport := &http.Transport{Proxy: p.upstream, DisableKeepAlives: true, DisableCompression: true}
	if via, err := p.upstream(req); err == nil && via == nil {
		transport.DialContext = dial
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	resp.Close = true
	_ = resp.Write(client) // It is too late for another answer.
	return nil
}

func (p *Proxy) tunnel(client net.Conn, from io.Reader, target string) error {
	via, err := p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: target}})
	if err != nil {
		return err
	}
	var server net.Conn
	if via == nil {
		server, err = dial(context.Background(), "tcp", target)
	} else {
		server, err = askUpstream(via, target)
	}
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Fprint(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	jail.Splice(client, from, server)
	return nil
}

// askUpstream asks the user's proxy for a tunnel. The client speaks only once it
// stands, or its next words could be a request of its own to that proxy.
func askUpstream(via *url.URL, target string) (net.Conn, error) {
	if via.Scheme != "http" {
		return nil, fmt.Errorf("cannot pass through a %s proxy", via.Scheme)
	}
	server, err := net.DialTimeout("tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")), dialTimeout)
	if err != nil {
		return nil, err
	}
	login := ""
	if password, _ := via.User.Password(); via.User != nil {
		login = "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)) + "\r\n"
	}
	fmt.Fprintf(server, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", target, login)
	// A byte at a time, so that nothing of the tunnel's own is read.
	resp, err := http.ReadResponse(bufio.NewReader(byteReader{server}), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // The body is the tunnel.
	if err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New("the machine's proxy answered " + resp.Status)
	}
	if err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(1, len(p))])
}

const dialTimeout = 30 * time.Second

// dial refuses a name that leads back to this machine or to a cloud's metadata
// service. An address that the policy spells out is the user's own choice.
func dial(ctx context.Context, network, target string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	if _, err := netip.ParseAddrPort(target); err != nil {
		dialer.Control = func(_, address string, _ syscall.RawConn) error { return checkAddress(address) }
	}
	return dialer.DialContext(ctx, network, target)
}

func checkAddress(address string) error {
	at, err := netip.ParseAddrPort(address)
	if err == nil && !at.Addr().Unmap().IsGlobalUnicast() {
		return errors.New("the name leads to a local address; use [confine] loopback_ports for a local server")
	}
	return err
}
