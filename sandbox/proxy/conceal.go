package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"agy-auto/sandbox/registry"
)

// shortestSecret is the length below which a password is likelier to be in a package by chance than by an echo.
const shortestSecret = 8

// concealer overwrites a login in a stream, with as many bytes, so that lengths hold.
type concealer struct {
	io.ReadCloser
	secrets [][]byte
	// held has been read and not yet passed on. Its end may be the start of a secret.
	held    []byte
	longest int
	err     error
}

func concealing(body io.ReadCloser, login *registry.Login) io.ReadCloser {
	if login == nil {
		return body
	}
	c := &concealer{ReadCloser: body}
	for _, secret := range login.Secrets {
		for _, spelling := range slices.Compact([]string{secret, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`)}) {
			if len(secret) >= shortestSecret {
				c.secrets, c.longest = append(c.secrets, []byte(spelling)), max(c.longest, len(spelling))
			}
		}
	}
	return c
}

func (c *concealer) Read(p []byte) (int, error) {
	for len(c.held) <= c.longest && c.err == nil && len(p) > 0 {
		var n int
		n, c.err = c.ReadCloser.Read(p)
		c.held = append(c.held, p[:n]...)
		for _, secret := range c.secrets {
			for rest := c.held; ; {
				i := bytes.Index(rest, secret)
				if i < 0 {
					break
				}
				rest = rest[i+copy(rest[i:], bytes.Repeat([]byte("*"), len(secret))):]
			}
		}
	}
	ready := len(c.held)
	if !errors.Is(c.err, io.EOF) {
		ready = max(0, ready-c.longest)
	}
	n := copy(p, c.held[:ready])
	if c.held = append(c.held[:0], c.held[n:]...); n == 0 {
		return 0, c.err
	}
	return n, nil
}

func conceal(text string, login *registry.Login) string {
	concealed, _ := io.ReadAll(concealing(io.NopCloser(strings.NewReader(text)), login)) // A string does not fail.
	return string(concealed)
}
