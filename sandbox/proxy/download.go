package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"agy-auto/sandbox/registry"
)

// download answers a request to a registry. What goes out is a new one, made of the few parts that were judged.
func (p *Proxy) download(c *client, req *http.Request) *http.Response {
	d, ok := p.match(req.URL)
	if reads := req.Method == http.MethodGet || req.Method == http.MethodHead; !ok || !reads {
		if strings.HasSuffix(req.URL.Path, "/api/v1/dependencies") {
			return failure(req, http.StatusNotFound, string(NotADownload)) // Bundler only tries this, and does as well without.
		}
		at := registry.Origin(req.URL)
		return p.refuse(req, Refusal{NotADownload, at.Host, at.Port, req.Method + " " + req.URL.Host + req.URL.Path})
	}
	for _, module := range []string{d.SumDB, d.Module} {
		if !p.mayFetchModule(module) {
			host, _, _ := strings.Cut(module, "/")
			return p.refuse(req, Refusal{UnknownModule, host, "443", module})
		}
	}
	login := p.login(d.URL)
	if login == nil && d.Kind == registry.Crates {
		login = p.loginOfIndex(d.Place)
	}
	if login != nil && !c.isUsers() {
		return failure(req, http.StatusForbidden, "this proxy is another user's")
	}
	resp, err := p.follow(req, d, login)
	if err != nil {
		return failure(req, http.StatusBadGateway, conceal(err.Error(), login))
	}
	if resp.StatusCode >= http.StatusBadRequest && login != nil {
		discard(resp) // An error page may quote the request in any encoding.
		return failure(req, resp.StatusCode, "the registry answered "+http.StatusText(resp.StatusCode)+", with the user's login")
	}
	passed := &http.Response{
		StatusCode: resp.StatusCode, Request: req, Header: responseHeader(resp.Header, login),
		ContentLength: resp.ContentLength, Body: concealing(resp.Body, login),
	}
	if d.Kind == registry.CargoIndex && strings.HasSuffix(d.URL.Path, "/config.json") && login != nil {
		waiveCargoLogin(passed)
	}
	return passed
}

func (p *Proxy) mayFetchModule(module string) bool {
	host, _, _ := strings.Cut(module, "/")
	return module == "" || registry.OnKnownHost(module) || p.rules.Registries.OwnModule(module) ||
		p.rules.Allowed(host, "443") || p.rules.NamesModule(module)
}

// login returns the user's for a URL, or nil. No secret is read for a URL that needs none.
func (p *Proxy) login(u *url.URL) *registry.Login {
	at := registry.Origin(u)
	at.Path = u.Path
	if !slices.ContainsFunc(p.rules.Registries.Private, func(private registry.Place) bool { return private.Holds(at) }) {
		return nil
	}
	return p.rules.Secrets().Login(u)
}

// loginOfIndex returns the login of the Cargo mirror on the same server, which keeps its crates beside its index.
func (p *Proxy) loginOfIndex(store registry.Place) *registry.Login {
	if index := p.rules.Registries.indexOf(store); index.SameOrigin(store) {
		return p.login(index.URL(""))
	}
	return nil
}

const maxRedirects = 5

// follow fetches a Download. A redirect to another package path goes to the client, whose next request is judged by itself.
// One from a file to the registry's storage is followed here, without the login, so that the jail never reaches that host.
func (p *Proxy) follow(req *http.Request, d registry.Download, login *registry.Login) (*http.Response, error) {
	at, named := d.URL, slices.ContainsFunc(p.rules.Registries.Mirrors, func(m registry.Registry) bool { return m.SameOrigin(d.Place) })
	header := requestHeader(req.Header, d, login != nil)
	for range maxRedirects + 1 {
		mayBeLocal := named && (d.Loopback() || d.SameOrigin(registry.Origin(at)))
		resp, err := p.fetch(p.ctx, req.Method, at, header.Clone(), login, mayBeLocal)
		if err != nil {
			return nil, err
		}
		location := resp.Header.Get("Location")
		if resp.Header.Del("Location"); resp.StatusCode/100 != 3 || location == "" {
			return resp, nil
		}
		discard(resp)
		if at, err = at.Parse(location); err != nil {
			return nil, errors.New("the registry's redirect has no valid address")
		}
		if next, ok := p.match(at); ok && at.RawQuery == "" {
			moved := http.Header{"Location": {next.URL.String()}}
			return &http.Response{StatusCode: resp.StatusCode, Header: moved, Body: http.NoBody}, nil
		}
		to := registry.Origin(at)
		if !d.File || !mayLead(d.Place, to) || p.rules.Shut(to.Port) {
			return nil, fmt.Errorf("the registry's redirect to %s is not followed", to.Host)
		}
		login, at.User = nil, nil
	}
	return nil, errors.New("the registry redirects too often")
}

// discard reads a short body to its end, so that its connection can be used again.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, maxHeader) // Otherwise the connection is closed.
	resp.Body.Close()
}

// mayLead reports whether a registry may send a download to another place: not from TLS to none, nor to this machine or its link.
func mayLead(from, to registry.Place) bool {
	if staysPlain := to.Scheme == "http" && from.Scheme == "http"; to.Scheme != "https" && !staysPlain {
		return false
	}
	if to.Loopback() {
		return from.Loopback()
	}
	ip, err := netip.ParseAddr(to.Host)
	return err != nil || ip.Unmap().IsGlobalUnicast()
}

// fetch makes one request. named says that the user chose the host, which may therefore be this machine.
func (p *Proxy) fetch(
	ctx context.Context, method string, at *url.URL, header http.Header, login *registry.Login, named bool,
) (*http.Response, error) {
	via, err := p.upstream(at)
	if err != nil {
		return nil, errors.New("the user's proxy has no valid address")
	}
	if login != nil {
		header.Set(login.Header, login.Value)
	}
	transport, guarded := p.rules.Registries.transports()
	if via == nil && !named {
		transport = guarded
	}
	req := &http.Request{Method: method, URL: at, Header: header}
	resp, err := transport.RoundTrip(req.WithContext(context.WithValue(ctx, viaKey{}, via)))
	if err == nil && login != nil && resp.Header.Get("Content-Encoding") != "" && method != http.MethodHead {
		resp.Body.Close()
		return nil, errors.New("the registry's answer has an encoding that could hide the user's login")
	}
	return resp, err
}

// waiveCargoLogin keeps cargo from looking for a token, which the jail does not have.
func waiveCargoLogin(resp *http.Response) {
	var config map[string]any
	if resp.StatusCode != http.StatusOK || resp.Request.Method == http.MethodHead {
		return
	}
	defer resp.Body.Close()
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxHeader)).Decode(&config) // If it is no JSON, cargo gets "null" and says so.
	delete(config, "auth-required")
	data, _ := json.Marshal(config) // It has just been JSON.
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
}
