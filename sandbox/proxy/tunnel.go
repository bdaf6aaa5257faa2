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
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/registry"
)

// usersProxy is the one that the user's variables or tools name.
func (p *Proxy) usersProxy() func(*url.URL) (*url.URL, error) {
	if p.rules.Registries == nil {
		return httpproxy.FromEnvironment().ProxyFunc()
	}
	own := p.rules.Registries.Proxy
	if p.rules.Registries.LoginForProxy {
		own = p.rules.Secrets().Proxy
	}
	return (&httpproxy.Config{HTTPProxy: own.HTTP, HTTPSProxy: own.HTTPS, NoProxy: own.Except}).ProxyFunc()
}

// relay passes a plain request to an allowed host.
func (p *Proxy) relay(c *client, req *http.Request) {
	req.RequestURI, req.Host = "", req.URL.Host
	req.Header.Del("Proxy-Connection")
	via, err := p.upstream(req.URL)
	transport := &http.Transport{Proxy: http.ProxyURL(via), DisableKeepAlives: true, DisableCompression: true}
	if via == nil {
		transport.DialContext = dial
	}
	var resp *http.Response
	if err == nil {
		resp, err = transport.RoundTrip(req) //nolint:bodyclose // It is closed below.
	}
	if err != nil {
		resp = failure(req, http.StatusBadGateway, err.Error())
	}
	defer resp.Body.Close()
	resp.Close = true
	_ = c.respond(resp) // It is too late for another answer.
}

// tunnel joins a client to an allowed host.
func (p *Proxy) tunnel(c *client, req *http.Request, to registry.Place) {
	var server net.Conn
	target := net.JoinHostPort(to.Host, to.Port)
	via, err := p.upstream(to.URL(""))
	if via != nil {
		server, err = askUpstream(via, target)
	} else if err == nil {
		server, err = dial(p.ctx, "tcp", target)
	}
	if err != nil {
		_ = c.respond(failure(req, http.StatusBadGateway, err.Error())) //nolint:bodyclose // respond closes it.
		return
	}
	defer server.Close()
	c.establish()
	jail.Splice(c.Conn, c.from, server)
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
