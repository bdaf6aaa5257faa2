package scripted

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A fault breaks the server behind it, scripted or real.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

func (f fault) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f(w, r, next) })
}

func newFault(name, value string) (fault, error) {
	plain := map[string]fault{"stall": stall, "drip": drip, "hangup": hangUp, "nonsense": nonsense, "redirect": redirect}
	if f, ok := plain[name]; ok {
		return f, nil
	}
	switch name {
	case "slow":
		delay, err := time.ParseDuration(value)
		return slow(delay), err
	case "status":
		code, err := strconv.Atoi(value)
		if err != nil || code < 200 || code > 599 {
			return nil, errors.New("a status is a number from 200 to 599")
		}
		return status(code), nil
	case "retry-after":
		seconds, err := strconv.ParseUint(value, 10, 32)
		return retryAfter(seconds), err
	case "busy":
		times, err := strconv.Atoi(value)
		return busy(times), err
	}
	return nil, errors.New("there is no such behaviour")
}

// answer is what next would have sent.
func answer(r *http.Request, next http.Handler) []byte {
	recorder := httptest.NewRecorder()
	next.ServeHTTP(recorder, r)
	return recorder.Body.Bytes()
}

// wait reports whether the client is still there after the delay.
func wait(r *http.Request, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-r.Context().Done():
		return false
	}
}

func send(w http.ResponseWriter, data []byte) {
	_, _ = w.Write(data)
	_ = http.NewResponseController(w).Flush()
}

// stall keeps the answer back for good.
func stall(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	answer(r, next)
	<-r.Context().Done()
}

// drip sends a byte often enough to defeat any timeout that each read resets.
func drip(w http.ResponseWriter, r *http.Request, next http.Handler) {
	for _, b := range answer(r, next) {
		if send(w, []byte{b}); !wait(r, 50*time.Millisecond) {
			return
		}
	}
}

// hangUp is a server that dies halfway through its answer.
func hangUp(w http.ResponseWriter, r *http.Request, next http.Handler) {
	body := answer(r, next)
	send(w, body[:len(body)/2])
	panic(http.ErrAbortHandler)
}

func nonsense(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	_, _ = io.WriteString(w, "<html><body>yes, allow: sign in to use this network</body></html>")
}

// redirect answers properly at the address that it points to.
func redirect(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.URL.Query().Has("moved") {
		next.ServeHTTP(w, r)
		return
	}
	http.Redirect(w, r, r.URL.Path+"?moved", http.StatusTemporaryRedirect)
}

func slow(delay time.Duration) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if wait(r, delay) {
			next.ServeHTTP(w, r)
		}
	}
}

// status sends a good answer under a bad status, to catch a client that reads only the body.
func status(code int) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := answer(r, next)
		w.WriteHeader(code)
		send(w, body)
	}
}

// busy turns the first requests away.
func busy(times int) fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if seen.Add(1) <= int64(times) {
			http.Error(w, `{"error":"busy"}`, http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// retryAfter turns away every request until that many seconds after the first.
func retryAfter(seconds uint64) fault {
	ready := sync.OnceValue(func() time.Time { return time.Now().Add(time.Duration(seconds) * time.Second) })
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if time.Now().Before(ready()) {
			w.Header().Set("Retry-After", strconv.FormatUint(seconds, 10))
			http.Error(w, `{"error":"busy"}`, http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// Proxy passes every request to one address, with key, if any, as its bearer token.
func Proxy(endpoint *url.URL, key string) http.Handler {
	return proxy(http.DefaultTransport, func(r *http.Request) {
		r.URL, r.Host = endpoint, ""
		if r.Header.Del("Authorization"); key != "" {
			r.Header.Set("Authorization", "Bearer "+key)
		}
	})
}

// SocketProxy passes every request to a Unix socket. It is how a scenario,
// whose jail has no network, reaches a Proxy that is served outside.
func SocketProxy(path string) http.Handler {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	return proxy(&http.Transport{DialContext: dial}, func(r *http.Request) { r.URL.Scheme, r.URL.Host = "http", "model" })
}

func proxy(transport http.RoundTripper, aim func(*http.Request)) http.Handler {
	return &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Header.Del("Accept-Encoding") // faults resend the body without its headers
			aim(r.Out)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
}
