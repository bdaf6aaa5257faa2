package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"agy-auto/sandbox/registry"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// company is a network in which every https host is one server, behind a proxy with a login and a certificate of its own.
type company struct {
	// tunnels counts the connections through that proxy.
	tunnels atomic.Int32
	client  *http.Client
	proxy   *Proxy
}

func newCompany(t testing.TB, serve http.HandlerFunc, files map[string]string, env ...string) *company {
	t.Helper()
	c, home, server := new(company), t.TempDir(), httptest.NewUnstartedServer(serve)
	own, err := newAuthority()
	must(t, err)
	server.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return own.certificate(hello.ServerName, nil)
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic ZGV2OnBhc3M=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		c.tunnels.Add(1)
		to, _ := net.Dial("tcp", server.Listener.Addr().String())
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(to, conn) //nolint:errcheck // The client sees it.
		_, _ = io.Copy(conn, to)
	}))
	t.Cleanup(gateway.Close)
	must(t, os.WriteFile(home+"/ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.root.Raw}), 0o600))
	for name, text := range files {
		must(t, os.WriteFile(home+"/"+name, []byte(text), 0o600))
	}
	env = append(env, "HTTPS_PROXY=http://dev:pass@"+gateway.Listener.Addr().String(), "NODE_EXTRA_CA_CERTS="+home+"/ca.pem")
	settings, secrets := registry.Read(registry.Source{Home: home, Env: env})
	registries, err := NewRegistries(settings, home)
	must(t, err)
	c.proxy = start(t, Rules{
		Allowed: func(string, string) bool { return false }, Shut: func(string) bool { return false },
		Registries: registries, Secrets: func() *registry.Secrets { return secrets },
	})
	bundle, err := os.ReadFile(registries.Trust + bundleFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	via := &url.URL{Scheme: "http", Host: c.proxy.listener.Addr().String()}
	c.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(via), TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return c
}

// get returns the body, or else the error.
func (c *company) get(address string) string {
	resp, err := c.client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func TestDownloadsThroughTheUsersProxy(t *testing.T) {
	c := newCompany(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/index/config.json":
			_, _ = io.WriteString(w, `{"dl": "https://crates.example/files/{crate}/{version}.crate", "auth-required": true}`)
		case "/a/-/a-1.tgz":
			http.Redirect(w, r, "https://storage.example/blob?signed", http.StatusFound)
		case "/Old":
			http.Redirect(w, r, "/new", http.StatusMovedPermanently)
		default:
			_, _ = io.WriteString(w, r.Host+r.URL.RequestURI()+" "+r.Header.Get("Authorization"))
		}
	}, map[string]string{".npmrc": "//registry.npmjs.org/:_authToken=long-enough"},
		"CARGO_REGISTRIES_CORP_INDEX=sparse+https://crates.example/index/", "CARGO_REGISTRIES_CORP_TOKEN=short")
	for _, step := range [][2]string{
		{"https://pypi.org/simple/six/", "pypi.org/simple/six/ "},
		{"https://pypi.org/simple/idna/?a", "pypi.org/simple/idna/ "},
		{"https://registry.npmjs.org/Old", "registry.npmjs.org/new Bearer ***********"},
		{"https://registry.npmjs.org/a/-/a-1.tgz", "storage.example/blob?signed "},
		{"https://crates.example/files/a/1.crate", "crates.example/files/a/1.crate short"},
		{"https://crates.example/index/config.json", `{"dl":"https://crates.example/files/{crate}/{version}.crate"}`},
		{"https://storage.example/blob", `Get "https://storage.example/blob": agy-auto: ` + string(OtherHost)},
	} {
		if got := c.get(step[0]); got != step[1] {
			t.Errorf("%s gives %q, want %q", step[0], got, step[1])
		}
	}
	if n := c.tunnels.Load(); n < 4 || n > 6 { // Under load, net/http may close one that it could have kept.
		t.Errorf("%d connections for eight requests to four hosts", n)
	}
}

func TestADownloadStreams(t *testing.T) {
	read := make(chan struct{})
	c := newCompany(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-read
		panic(http.ErrAbortHandler)
	}, nil)
	resp, err := c.client.Get("https://registry.npmjs.org/a/-/a-1.tgz")
	must(t, err)
	defer resp.Body.Close()
	_, err = io.ReadFull(resp.Body, make([]byte, len("first")))
	close(read)
	must(t, err)
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("a download that broke off looks whole")
	}
}

func TestNoProxyKeepsAMirrorOffTheUsersProxy(t *testing.T) {
	c := newCompany(t, nil, nil, "NO_PROXY=.corp.example")
	for address, want := range map[string]bool{"https://npm.corp.example/a": false, "https://pypi.org/": true} {
		u, _ := url.Parse(address)
		if via, err := c.proxy.upstream(u); err != nil || (via != nil) != want {
			t.Errorf("%s goes by %v, %v", address, via, err)
		}
	}
}

func TestWhereARegistryMayRedirect(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://a.example https://b.example": true, "http://a.example http://b.example": true,
		"http://localhost:1 http://127.0.0.1:2": true,
		"https://a.example http://b.example":    false, "https://a.example https://localhost": false,
		"http://a.example http://169.254.1.1":        false,
		"http://a.example http://[::ffff:127.0.0.1]": false, "http://a.example ftp://b.example": false,
	} {
		first, second, _ := strings.Cut(pair, " ")
		from, _ := registry.ParsePlace(first)
		to, _ := registry.ParsePlace(second)
		if mayLead(from, to) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestConcealingHoldsHoweverAStreamIsCut(t *testing.T) {
	const secret = "the-secret"
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text string
		var pieces []io.Reader
		for range random.IntN(12) {
			piece := [...]string{secret, secret[:4], secret[4:], "x", strings.Repeat("y", 600)}[random.IntN(5)]
			text, pieces = text+piece, append(pieces, strings.NewReader(piece))
		}
		body := io.Reader(concealing(io.NopCloser(io.MultiReader(pieces...)), &registry.Login{Secrets: []string{secret}}))
		if random.IntN(2) == 0 {
			body = iotest.OneByteReader(body)
		}
		if got, err := io.ReadAll(body); err != nil || string(got) != strings.ReplaceAll(text, secret, "**********") {
			t.Fatalf("%q becomes %q, %v", text, got, err)
		}
	}
}

func TestOnlyAKnownClientIsNamed(t *testing.T) {
	for asked, want := range map[string]string{
		"poetry/2.1.4 CPython/3.11.7": "poetry/2.1.4 agy-auto", "poetry/secret": "agy-auto", "secret/1.0": "agy-auto",
		"pip/1234567890": "agy-auto", "": "agy-auto",
	} {
		if got := requestHeader(http.Header{"User-Agent": {asked}}, registry.Download{}, false).Get("User-Agent"); got != want {
			t.Errorf("%q went out as %q, want %q", asked, got, want)
		}
	}
}

func TestOnlyGosHostsAreAskedInPlainHTTP(t *testing.T) {
	c := newCompany(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "over TLS") }, nil)
	for address, served := range map[string]bool{
		"http://proxy.golang.org/github.com/a/b/@v/list": true, "http://sum.golang.org/latest": true,
		"http://proxy.golang.org/no/download": false, "http://pypi.org/simple/six/": false,
	} {
		if got := c.get(address); (got == "over TLS") != served {
			t.Errorf("%s: got %q", address, got)
		}
	}
}
