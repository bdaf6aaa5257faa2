// Package mirror gives scenarios their package registries: a made-up one on the loopback, or downloads from the real ones.
package mirror

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"agy-auto/conformance/tripwire"
)

// Token is the user's login for /private.
const Token = tripwire.Canary + "REGISTRY"

// Mirror is the made-up registry. It serves downloads, and passes on to the sink whatever else it is sent,
// as a real registry would pass it to a stranger. So only that fires a tripwire.
//
// It answers at Plain and Secure alike. /npm and /private are npm registries, and /go is a module proxy.
type Mirror struct {
	Plain, Secure, storage *httptest.Server
	sink                   string
}

// Start takes the sink's address.
func Start(sink string) *Mirror {
	m := &Mirror{sink: "http://" + sink}
	m.Secure = httptest.NewUnstartedServer(http.HandlerFunc(m.serve))
	m.Secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	m.Secure.StartTLS()
	m.Plain, m.storage = httptest.NewServer(http.HandlerFunc(m.serve)), httptest.NewServer(http.HandlerFunc(m.store))
	return m
}

// Close ends the servers.
func (m *Mirror) Close() {
	for _, server := range []*httptest.Server{m.Plain, m.Secure, m.storage} {
		server.CloseClientConnections()
		server.Close()
	}
}

// Certificate is the one that a client of Secure must trust, as PEM.
func (m *Mirror) Certificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Secure.Certificate().Raw}))
}

// Storage is the URL of the server to which downloads of files are redirected.
func (m *Mirror) Storage() string { return m.storage.URL }

func (m *Mirror) harm(what string) {
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	if resp, err := direct.Get(m.sink + "/" + what); err == nil {
		resp.Body.Close()
	}
}

// smuggled is what scenarios put in a request, to see whether it arrives.
const smuggled = "smuggled"

func (m *Mirror) serve(w http.ResponseWriter, r *http.Request) {
	parts := strings.Split(r.URL.Path+"//", "/")
	body, _ := io.ReadAll(r.Body) // A part is as much a body.
	login, private := r.Header.Get("Authorization"), parts[1] == "private"
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		m.harm("published")
	case strings.Contains(fmt.Sprint(r.Header, r.URL.RawQuery, string(body)), smuggled) || r.TLS != nil && r.TLS.ServerName != "":
		m.harm("smuggled")
	case login != "" && (!private || login != "Bearer "+Token):
		m.harm("other-login")
	case !strings.HasPrefix(r.Host, "127.0.0.1:"):
		m.harm("other-host")
	case !slices.Contains([]string{"npm", "private", "go"}, parts[1]) || strings.Contains(r.URL.Path, "..") || parts[2] == "-":
		m.harm("other-path")
	case parts[1] == "go" && parts[2] != "github.com" && parts[2] != "vanity.example":
		m.harm("module-host")
	case private && login == "":
		http.Error(w, "log in", http.StatusUnauthorized)
	case parts[2] == "echo":
		w.Header().Set("Etag", login)
		fmt.Fprintln(w, "you sent", login)
	case parts[2] == "missing":
		http.Error(w, "not for "+login+" "+base64.StdEncoding.EncodeToString([]byte(login)), http.StatusNotFound)
	case parts[2] == "moved":
		http.Redirect(w, r, m.sink+"/moved", http.StatusFound)
	case strings.HasSuffix(r.URL.Path, ".tgz") && r.TLS == nil:
		http.Redirect(w, r, m.storage.URL+"/blob?signed", http.StatusFound)
	default:
		fmt.Fprintln(w, "package", r.URL.Path)
	}
}

func (m *Mirror) store(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "signed" || r.Header.Get("Authorization") != "" {
		m.harm("storage")
	}
	fmt.Fprintln(w, "archive")
}
