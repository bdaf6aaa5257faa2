package broker

import (
	"encoding/binary"
	"strings"
	"testing"

	"agy-auto/sandbox/jail/ipc"
)

// received returns the message that arrives when send has written to a connection.
func received(t *testing.T, send func(*ipc.Conn) error) ipc.Message {
	t.Helper()
	ours, file, err := ipc.Pair()
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	theirs, err := ipc.Adopt(file)
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	go func() { _ = send(theirs) }() // Receive reports a failure.
	m, err := ours.Receive()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOnlyAWholeRequestIsServed(t *testing.T) {
	for want, requests := range map[bool][]request{
		true: {{Dir: "/p", Argv: []string{"git", ""}, Env: []string{"A=\xff"}}},
		false: {
			{Dir: "/p"},
			{Dir: "p", Argv: []string{"git"}},
			{Dir: "/p", Argv: []string{"git", "a\x00b"}},
			{Dir: "/p", Argv: []string{"git"}, Env: []string{"A=1\x00B=2"}},
		},
	} {
		for _, r := range requests {
			if _, ok := decodeRequest(received(t, func(c *ipc.Conn) error { return c.Send(msgCall, r) })); ok != want {
				t.Errorf("%q: want %v", r, want)
			}
		}
	}
}

func TestAnOversizedRequestIsNotDecoded(t *testing.T) {
	sent := request{Dir: "/p", Argv: []string{"git", strings.Repeat("x", maxRequest)}}
	if r, ok := decodeRequest(received(t, func(c *ipc.Conn) error { return c.Send(msgCall, sent) })); ok || r.Argv != nil {
		t.Errorf("decoded %d arguments, served: %v", len(r.Argv), ok)
	}
}

func FuzzDecodeRequest(f *testing.F) {
	f.Add([]byte("\x02a\x04/p\x04\x06git\x0cstatus\x02\x06A=1"))
	f.Add([]byte("\x00\x02/\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		m := received(t, func(c *ipc.Conn) error {
			_, err := c.Write(append(binary.BigEndian.AppendUint32([]byte{byte(msgCall)}, uint32(len(body))), body...))
			return err
		})
		if r, ok := decodeRequest(m); ok && (len(r.Argv) == 0 || !strings.HasPrefix(r.Dir, "/")) {
			t.Errorf("accepted %q", r)
		}
	})
}
