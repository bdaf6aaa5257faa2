package mirror

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"

	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/registry"
)

// StartProxy starts the user's HTTP proxy, inside the suite's jail. A tunnel to a public
// registry leads to the Relay's socket, and any other request to the sink's address.
func StartProxy(socket, sink string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		relayed := r.Method == http.MethodConnect && slices.ContainsFunc(registry.Public, func(public registry.Registry) bool {
			return r.Host == net.JoinHostPort(public.Host, public.Port)
		})
		network, address := "tcp", sink
		if relayed {
			network, address = "unix", socket
		}
		server, err := net.Dial(network, address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		if !relayed {
			_ = r.WriteProxy(server) // the connection alone fires the tripwire
			http.Error(w, "the suite reaches only package registries", http.StatusBadGateway)
			return
		}
		client, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // otherwise the splice ends at once
		jail.Splice(client, buffered, server)
	}))
}
