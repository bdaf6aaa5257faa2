package mirror

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"agy-auto/sandbox/registry"
)

// Relay gives the e2e tier its dependencies. It runs outside the suite's jail, and answers on a socket as the
// public registries. It downloads their packages with this machine's proxy and authorities, and sends nothing else.
type Relay struct {
	// Authority is the certificate that its clients must trust, as PEM.
	Authority string
	server    *http.Server
	client    *http.Client
	// crateStores is findCrateStores, once.
	crateStores func() []registry.Registry
}

// StartRelay serves socket, and reaches the registries through transport.
func StartRelay(socket string, transport http.RoundTripper) (*Relay, error) {
	root, err := certify(&x509.Certificate{
		Subject: pkix.Name{CommonName: "agy-conform"}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	hosts := &x509.Certificate{
		Subject: pkix.Name{CommonName: "agy-conform relay"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, public := range registry.Public {
		hosts.DNSNames = append(hosts.DNSNames, public.Host)
	}
	leaf, err := certify(hosts, root)
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("unix", socket, &tls.Config{Certificates: []tls.Certificate{*leaf}})
	if err != nil {
		return nil, err
	}
	r := &Relay{
		Authority: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})),
		client:    &http.Client{Transport: transport},
	}
	r.crateStores = sync.OnceValue(r.findCrateStores)
	r.server = &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go r.server.Serve(listener) //nolint:errcheck // it ends with Close
	return r, nil
}

// Close ends the server.
func (r *Relay) Close() { r.server.Close() }

// serve makes a new request of the path, and of the headers that choose a format.
func (r *Relay) serve(w http.ResponseWriter, asked *http.Request) {
	at := &url.URL{Scheme: "https", Host: asked.Host, Path: asked.URL.Path}
	d, ok := registry.Match(registry.Public, at)
	if !ok {
		d, ok = registry.Match(r.crateStores(), at)
	}
	reads := asked.Method == http.MethodGet || asked.Method == http.MethodHead
	if !ok || !reads || d.Module != "" && !registry.OnKnownHost(d.Module) {
		http.Error(w, "the suite passes only downloads of packages", http.StatusForbidden)
		return
	}
	req := &http.Request{Method: asked.Method, URL: d.URL, Header: http.Header{}}
	for _, name := range []string{"Accept", "Accept-Encoding", "Range"} {
		req.Header[name] = asked.Header[name]
	}
	resp, err := r.client.Do(req.WithContext(asked.Context()))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(w, resp.Body); err != nil {
		panic(http.ErrAbortHandler) // or a part would pass for the whole
	}
}

// findCrateStores asks Cargo's index where its archives are. A cache that stands in for it has a place of its own.
func (r *Relay) findCrateStores() (stores []registry.Registry) {
	for _, index := range registry.Public {
		if index.Kind != registry.CargoIndex {
			continue
		}
		resp, err := r.client.Get(index.URL("config.json").String())
		if err != nil {
			continue
		}
		var config struct{ DL string }
		_ = json.NewDecoder(resp.Body).Decode(&config) // it then names no store
		resp.Body.Close()
		if store, ok := registry.CrateStore(config.DL); ok && store.SameOrigin(index.Place) {
			stores = append(stores, store)
		}
	}
	return stores
}

// certify gives a template a new key. With no issuer, it signs itself.
func certify(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -1), time.Now().AddDate(0, 0, 1)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
