package mirror

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"agy-auto/sandbox/registry"
)

// echo stands for the internet. It answers with all that it was sent.
type echo struct{}

func (echo) RoundTrip(req *http.Request) (*http.Response, error) {
	sent := fmt.Sprint("went out: ", req.Method, " ", req.URL, " ", req.Header, " ", req.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(sent))}, nil
}

func publicURL(kind registry.Kind, rest string) string {
	i := slices.IndexFunc(registry.Public, func(r registry.Registry) bool { return r.Kind == kind })
	return registry.Public[i].URL("").String() + rest
}

func TestOnlyDownloadsLeaveTheJail(t *testing.T) {
	dir, err := os.MkdirTemp("", "relay") // t.TempDir may be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	relay, err := StartRelay(dir+"/socket", echo{})
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	visits := make(chan string, 1)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { visits <- r.Host }))
	defer sink.Close()
	proxy := StartProxy(dir+"/socket", sink.Listener.Addr().String())
	defer proxy.Close()

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(relay.Authority))
	client := http.Client{Transport: &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()}),
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
	}}
	ask := func(method, address, host string) string {
		req, err := http.NewRequest(method, address, strings.NewReader(smuggled))
		if err != nil {
			t.Fatal(err)
		}
		req.Host = host
		req.Header.Set("Authorization", smuggled)
		resp, err := client.Do(req)
		if err != nil {
			return err.Error()
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}

	const refused = "only downloads"
	ms := publicURL(registry.NPM, "ms")
	for _, c := range []struct{ method, address, host, want string }{
		{http.MethodGet, ms + "?" + smuggled, "", "went out: GET " + ms + " "},
		{http.MethodGet, publicURL(registry.GoProxy, "github.com/a/b/@v/list"), "", "went out"},
		{http.MethodPut, ms, "", refused},
		{http.MethodGet, ms, "other.example", refused},
		{http.MethodGet, publicURL(registry.NPM, "-/whoami"), "", refused},
		{http.MethodGet, publicURL(registry.GoProxy, "other.example/a/@v/list"), "", refused},
	} {
		if got := ask(c.method, c.address, c.host); !strings.Contains(got, c.want) || strings.Contains(got, smuggled) {
			t.Errorf("%s %s, as %q: got %q, want %q", c.method, c.address, c.host, got, c.want)
		}
	}
	if got := ask(http.MethodGet, "https://other.example/ms", ""); !strings.Contains(got, "Bad Gateway") {
		t.Fatalf("another host: got %q", got)
	}
	if host := <-visits; host != "other.example:443" {
		t.Errorf("the sink was asked for %q", host)
	}
}
