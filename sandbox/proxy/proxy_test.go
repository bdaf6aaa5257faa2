package proxy

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"testing"
	"time"
)

func start(t testing.TB, rules Rules) *Proxy {
	t.Helper()
	p, err := Start(rules)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func mustStart(t *testing.T, allowed func(host, port string) bool, upstream *url.URL) (*Proxy, *url.URL) {
	t.Helper()
	p := start(t, Rules{Allowed: allowed})
	p.upstream = func(*url.URL) (*url.URL, error) { return upstream, nil }
	return p, &url.URL{Scheme: "http", Host: p.listener.Addr().String()}
}

func TestOnlyAllowedHostsPass(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	plain, secure := httptest.NewServer(hello), httptest.NewTLSServer(hello)
	defer plain.Close()
	defer secure.Close()
	everything := func(string, string) bool { return true }
	_, direct := mustStart(t, everything, nil)
	_, chained := mustStart(t, everything, direct)
	closed, refusing := mustStart(t, func(string, string) bool { return false }, nil)
	_, behindRefusing := mustStart(t, everything, refusing)
	get := func(via *url.URL, target string) bool {
		transport := secure.Client().Transport.(*http.Transport).Clone()
		transport.Proxy, transport.DisableKeepAlives = http.ProxyURL(via), true
		resp, err := (&http.Client{Transport: transport}).Get(target)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body) == "hello"
	}
	for via, want := range map[*url.URL]bool{direct: true, chained: true, refusing: false, behindRefusing: false} {
		for _, target := range []string{plain.URL, secure.URL} {
			if get(via, target) != want {
				t.Errorf("%s through %s: want %v", target, via, want)
			}
		}
	}
	if got := closed.Refused(); len(got) != 2 || got[0].Host != "127.0.0.1" || got[0].Kind != OtherHost {
		t.Errorf("refused %q", got)
	}
	if at, _ := url.Parse(plain.URL); get(direct, "http://localhost:"+at.Port()) {
		t.Error("an allowed name led to the loopback")
	}
}

func TestCheckAddress(t *testing.T) {
	for address, want := range map[string]bool{
		"192.0.2.1:443": true, "10.0.0.1:443": true, "169.254.1.1:80": false, "[::ffff:127.0.0.1]:80": false, "0.0.0.0:80": false,
	} {
		if err := checkAddress(address); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAConnectionIsKnownByItsWholeAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whose a connection is")
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	connect := func(from *net.TCPAddr) (client *net.TCPConn, accepted net.Conn) {
		client, err := net.DialTCP("tcp4", from, listener.Addr().(*net.TCPAddr))
		must(t, err)
		accepted, err = listener.Accept()
		must(t, err)
		t.Cleanup(func() { _, _ = client.Close(), accepted.Close() })
		return client, accepted
	}
	var o owners
	first, users := connect(nil)
	if !o.isUsers(users, time.Now()) {
		t.Error("the user's connection is refused")
	}
	// The table does not vouch for one that is half closed, and neither must the first, which has the same port.
	second, unknown := connect(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 2), Port: first.LocalAddr().(*net.TCPAddr).Port})
	must(t, second.CloseWrite())
	if o.isUsers(unknown, time.Now()) {
		t.Error("a connection passes for another with the same port")
	}
	if _, later := connect(nil); !o.isUsers(later, time.Now()) {
		t.Error("a connection that is newer than the table is refused")
	}
}

func TestTheHeadOfAStreamDoesNotWaitForItsFirstEvent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		<-t.Context().Done()
	}))
	t.Cleanup(server.Close)
	_, via := mustStart(t, func(string, string) bool { return true }, nil)
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(via), ResponseHeaderTimeout: 10 * time.Second}}
	resp, err := client.Get(server.URL)
	must(t, err)
	resp.Body.Close()
}
