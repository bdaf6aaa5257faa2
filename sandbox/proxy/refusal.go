package proxy

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Refusal is a request that the proxy did not pass on.
type Refusal struct {
	Kind RefusalKind
	// Host and Port are what the policy would have to allow.
	Host, Port string
	// Request is the method and the address, or the Go module.
	Request string
}

// RefusalKind says why.
type RefusalKind string

// The kinds, in the words that a client is given.
const (
	OtherHost     RefusalKind = "this host is neither a package registry nor in [fast_allow] allowed_domains"
	NotADownload  RefusalKind = "the jail can only download packages from this registry"
	UnknownModule RefusalKind = "this Go module is not on a known host, and the user's own go.mod does not name it"
)

// Refused lists the first refusals. A nil Proxy has none.
func (p *Proxy) Refused() []Refusal {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// refuse notes a refusal, and returns the answer to the request.
func (p *Proxy) refuse(req *http.Request, r Refusal) *http.Response {
	const most = 16
	r.Host, r.Request = printable(r.Host), printable(r.Request)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < most && r.Host != "" && !slices.Contains(p.refused, r) {
		p.refused = append(p.refused, r)
	}
	if r.Kind == UnknownModule {
		// Go tries each prefix of an import, and stops at any other status.
		return failure(req, http.StatusNotFound, string(r.Kind))
	}
	return failure(req, http.StatusForbidden, string(r.Kind))
}

// printable shortens and escapes text that jailed code or a server has chosen.
func printable(text string) string {
	const longest = 253
	quoted := strconv.QuoteToASCII(text[:min(len(text), longest)])
	return quoted[1 : len(quoted)-1]
}

// failure says why in each place that some tool prints: the status line, a text, or npm's JSON.
func failure(req *http.Request, status int, why string) *http.Response {
	why = "agy-auto: " + printable(why)
	body, kind := why+"\n", "text/plain; charset=utf-8"
	if strings.HasPrefix(req.UserAgent(), "npm/") || strings.HasPrefix(req.UserAgent(), "yarn/") {
		data, _ := json.Marshal(map[string]string{"error": why}) // A map of strings cannot fail.
		body, kind = string(data), "application/json"
	}
	return &http.Response{
		StatusCode: status, Status: why, Request: req, Header: http.Header{"Content-Type": {kind}},
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
}
