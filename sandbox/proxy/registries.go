package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"agy-auto/sandbox/registry"
)

// Registries is what the commands of one jail share, for as long as the user's settings stay the same:
// the authority that they trust, and the connections to the registries.
type Registries struct {
	*registry.Settings
	// Trust is the directory of the files that tell tools of the authority. It holds no key.
	Trust     string
	authority *authority
	// transports returns one that reaches any address, and one that keeps off this machine.
	transports func() (open, guarded *http.Transport)

	mu    sync.Mutex
	known []registry.Registry
	// unlocated are the Cargo indexes that have not yet said where they keep their crates.
	unlocated []registry.Registry
	locating  sync.Mutex
	// indexes has the mirror that has named each store of crates.
	indexes map[registry.Place]registry.Place
}

// NewRegistries makes an authority, and writes its certificate to a new directory in parent.
func NewRegistries(settings *registry.Settings, parent string) (_ *Registries, err error) {
	r := &Registries{Settings: settings, indexes: map[registry.Place]registry.Place{}}
	r.known = slices.Concat(settings.Mirrors, registry.Public)
	r.unlocated = slices.DeleteFunc(slices.Clone(r.known), func(m registry.Registry) bool {
		return m.Kind != registry.CargoIndex
	})
	r.transports = sync.OnceValues(r.newTransports)
	if r.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	if r.Trust, err = os.MkdirTemp(parent, "trust"); err != nil {
		return nil, err
	}
	if err := r.writeTrust(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close removes the files.
func (r *Registries) Close() { os.RemoveAll(r.Trust) }

// LocalPorts are those of the mirrors on this machine. Tools use no proxy for them, so the jail must lead these ports here.
func (r *Registries) LocalPorts() (ports []int) {
	for _, m := range r.Mirrors {
		if port, err := strconv.Atoi(m.Port); err == nil && m.Loopback() {
			ports = append(ports, port)
		}
	}
	return ports
}

func (r *Registries) localHosts() (hosts []string) {
	for _, m := range r.Mirrors {
		if m.Loopback() {
			hosts = append(hosts, m.Host)
		}
	}
	return hosts
}

func (r *Registries) list() []registry.Registry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known
}

func (r *Registries) indexOf(store registry.Place) registry.Place {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.indexes[store]
}

// viaKey holds, in a request's context, the user's proxy for it.
type viaKey struct{}

func (r *Registries) newTransports() (open, guarded *http.Transport) {
	roots := x509.NewCertPool()
	if runtime.GOOS == "darwin" {
		if keychain, err := x509.SystemCertPool(); err == nil {
			roots = keychain
		}
	}
	// On Linux, SystemCertPool would obey this process's SSL_CERT_FILE, which the agent may have set.
	roots.AppendCertsFromPEM(encodePEM(r.usersRoots()))
	open = &http.Transport{
		Proxy:           func(req *http.Request) (*url.URL, error) { return req.Context().Value(viaKey{}).(*url.URL), nil },
		DialContext:     (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: dialTimeout, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, ResponseHeaderTimeout: 10 * time.Minute,
	}
	guarded = open.Clone()
	guarded.DialContext = dial
	return open, guarded
}

// serves reports whether a server holds a registry.
func (p *Proxy) serves(server registry.Place) bool {
	if p.rules.Registries == nil || p.rules.Shut(server.Port) {
		return false
	}
	holds := func() bool {
		return slices.ContainsFunc(p.rules.Registries.list(), func(r registry.Registry) bool { return r.SameOrigin(server) })
	}
	if !holds() {
		p.locateCrates(server)
	}
	return holds()
}

func (p *Proxy) match(u *url.URL) (d registry.Download, ok bool) {
	if d, ok = registry.Match(p.rules.Registries.list(), u); !ok || d.Kind == registry.CargoIndex {
		p.locateCrates(registry.Origin(u))
		d, ok = registry.Match(p.rules.Registries.list(), u)
	}
	return d, ok && !p.rules.Shut(d.Port)
}

// locateCrates asks the user's Cargo mirrors, and any index on a server, where their crates are.
// It cannot wait for cargo to ask for config.json, which cargo may have cached before this jail began.
func (p *Proxy) locateCrates(server registry.Place) {
	r := p.rules.Registries
	r.locating.Lock()
	defer r.locating.Unlock()
	r.unlocated = slices.DeleteFunc(r.unlocated, func(index registry.Registry) bool {
		if !index.SameOrigin(server) && !slices.Contains(r.Mirrors, index) {
			return false
		}
		ctx, cancel := context.WithTimeout(p.ctx, dialTimeout)
		defer cancel()
		config := index.URL("config.json")
		resp, err := p.fetch(ctx, http.MethodGet, config, http.Header{}, p.login(config), true)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		var said struct{ DL string }
		_ = json.NewDecoder(io.LimitReader(resp.Body, maxHeader)).Decode(&said) // It then names no store.
		store, ok := registry.CrateStore(said.DL)
		if ok && mayLead(index.Place, store.Place) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.known, r.indexes[store.Place] = append(slices.Clip(r.known), store), index.Place
		}
		return resp.StatusCode == http.StatusOK
	})
}
