package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"agy-auto/sandbox/registry"
)

// link is the network between the machine and a mock registry. The zero value is the bare loopback.
type link struct {
	roundTrip time.Duration
	// rate is in bytes a second, for each request.
	rate int
}

// ServeHTTP sends as many bytes as the package's name says.
func (l link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(strings.Split(r.URL.Path, "/")[1])
	w.Header().Set("Content-Length", strconv.Itoa(size))
	start := time.Now().Add(l.roundTrip)
	for sent := 0; sent < size; sent += len(zeros) {
		if l.rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(sent) * time.Second / time.Duration(l.rate))))
		}
		_, _ = w.Write(zeros[:min(len(zeros), size-sent)]) // The client reports a failure.
	}
}

var zeros [256 << 10]byte

// BenchmarkDownload fetches the same files directly and through the proxy, in turns, and reports the ratio of the times.
// Each turn is a new client with up to 16 connections, as a package manager is.
func BenchmarkDownload(b *testing.B) {
	for _, network := range []struct {
		name string
		link
	}{{"loopback", link{}}, {"gigabit-10ms", link{10 * time.Millisecond, 125e6}}} {
		for _, load := range []struct{ files, size int }{{1, 64 << 20}, {500, 32 << 10}} {
			for _, token := range []string{"", "a-token-of-the-users"} {
				b.Run(fmt.Sprintf("%s/files=%d/login=%v", network.name, load.files, token != ""), func(b *testing.B) {
					address, direct, proxied := mockRegistry(b, network.link, token)
					address += "/" + strconv.Itoa(load.size) + "/-/a-1.tgz"
					var outside, inside time.Duration
					for b.Loop() {
						outside += fetchAll(b, direct, address, load.files)
						inside += fetchAll(b, proxied, address, load.files)
					}
					b.ReportMetric(float64(inside)/float64(outside), "ratio")
					b.ReportMetric(float64((inside-outside).Microseconds())/float64(b.N*load.files), "added-µs/file")
				})
			}
		}
	}
}

// mockRegistry starts an npm mirror that speaks HTTP/2, and returns a way to it and one through a proxy.
func mockRegistry(b *testing.B, serve http.Handler, token string) (address string, direct, proxied *http.Transport) {
	server := httptest.NewUnstartedServer(serve)
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	b.Cleanup(server.Close)
	settings, secrets := registry.Read(registry.Source{Home: b.TempDir(), Env: []string{
		"npm_config_registry=" + server.URL, "npm_config__authToken=" + token,
		"SSL_CERT_FILE=" + string(encodePEM([][]byte{server.Certificate().Raw})),
	}})
	registries, err := NewRegistries(settings, b.TempDir())
	must(b, err)
	p := start(b, Rules{
		Allowed: func(string, string) bool { return false }, Shut: func(string) bool { return false },
		Registries: registries, Secrets: func() *registry.Secrets { return secrets },
	})
	trusting := func(root *x509.Certificate) *http.Transport {
		roots := x509.NewCertPool()
		roots.AddCert(root)
		return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 16}
	}
	direct, proxied = trusting(server.Certificate()), trusting(registries.authority.root)
	proxied.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Port()))})
	return server.URL, direct, proxied
}

func fetchAll(b *testing.B, transport *http.Transport, address string, files int) time.Duration {
	defer transport.CloseIdleConnections()
	start, client := time.Now(), &http.Client{Transport: transport}
	var group errgroup.Group
	group.SetLimit(16)
	for range files {
		group.Go(func() error {
			resp, err := client.Get(address)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if _, err = io.Copy(io.Discard, resp.Body); resp.StatusCode != http.StatusOK {
				return fmt.Errorf("status %s", resp.Status)
			}
			return err
		})
	}
	must(b, group.Wait())
	return time.Since(start)
}

func BenchmarkNewRegistries(b *testing.B) {
	for dir := b.TempDir(); b.Loop(); {
		r, err := NewRegistries(new(registry.Settings), dir)
		must(b, err)
		r.Close()
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		p, err := Start(Rules{})
		must(b, err)
		p.Close()
	}
}
