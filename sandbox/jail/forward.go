package jail

import (
	"context"
	"io"
	"net"
	"os"
)

// forwarder serves listeners that were opened on a jail's own loopback, by
// connecting to the same port of the machine's.
type forwarder struct{ close context.CancelFunc }

func forward(sockets []*os.File) (*forwarder, error) {
	ctx, cancel := context.WithCancel(context.Background())
	for _, socket := range sockets {
		l, err := net.FileListener(socket)
		socket.Close()
		if err != nil {
			cancel()
			return nil, err
		}
		context.AfterFunc(ctx, func() { l.Close() })
		go relay(l)
	}
	return &forwarder{close: cancel}, nil
}

func relay(l net.Listener) {
	for {
		inside, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			_, port, _ := net.SplitHostPort(l.Addr().String())
			for _, host := range []string{"127.0.0.1", "::1"} {
				if outside, err := net.Dial("tcp", net.JoinHostPort(host, port)); err == nil {
					defer outside.Close()
					Splice(inside, inside, outside)
					return
				}
			}
		}()
	}
}

// Splice copies both ways between two connections until both have finished
// sending. What a sends is read through fromA, which may hold a buffer.
func Splice(a net.Conn, fromA io.Reader, b net.Conn) {
	pour := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // Either way the stream is over.
		if tcp, ok := to.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}
	done := make(chan struct{})
	go func() {
		pour(a, b)
		close(done)
	}()
	pour(b, fromA)
	<-done
}
