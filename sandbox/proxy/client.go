package proxy

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"agy-auto/sandbox/registry"
)

// client is a connection from the jail.
type client struct {
	net.Conn
	limit io.LimitedReader
	from  *bufio.Reader
	// out is made for the first response.
	out *bufio.Writer
	// server is the one that a client who speaks TLS believes it has reached. Its Host is empty if it came to a diverted port.
	server *registry.Place
	// isUsers reports whether the other end belongs to this user.
	isUsers func() bool
}

func newClient(conn net.Conn, server *registry.Place, isUsers func() bool) *client {
	c := &client{Conn: conn, limit: io.LimitedReader{R: conn, N: maxHeader}, server: server, isUsers: isUsers}
	c.from = bufio.NewReader(&c.limit)
	return c
}

func (c *client) Read(p []byte) (int, error) { return c.from.Read(p) }

func (c *client) establish() {
	_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n") // The next read fails too.
}

// respond streams a response.
func (c *client) respond(resp *http.Response) error {
	resp.ProtoMajor, resp.ProtoMinor = 1, 1
	if resp.StatusCode == http.StatusNotModified || resp.StatusCode == http.StatusNoContent {
		resp.ContentLength = 0 // A client reads no body after these, whatever the head says.
	} else if resp.ContentLength < 0 {
		resp.TransferEncoding = []string{"chunked"}
	}
	if c.out == nil {
		c.out = bufio.NewWriterSize(c, 64<<10)
	}
	resp.Body = &flushing{ReadCloser: resp.Body, out: c.out, holdsHead: resp.ContentLength >= 0}
	if err := resp.Write(struct{ io.Writer }{c.out}); err != nil { // Its ReadFrom would not bear a Flush meanwhile.
		return err
	}
	return c.out.Flush()
}

// flushing is a body that sends what has been written before it waits for more.
type flushing struct {
	io.ReadCloser
	out *bufio.Writer
	// holdsHead sends the head with the body's first part. A stream's may not come until the client has seen the head.
	holdsHead bool
}

func (f *flushing) Read(p []byte) (int, error) {
	if !f.holdsHead {
		if err := f.out.Flush(); err != nil {
			return 0, err
		}
	}
	f.holdsHead = false
	return f.ReadCloser.Read(p)
}
