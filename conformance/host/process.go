package host

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"agy-auto/fakeagy"
	"agy-auto/internal/redact"
)

// The events that the driver acts on. Only the first is agy's own.
const (
	turnEnded  = "result"
	askedHook  = "hook"
	askedModel = "model"
)

// event is a line of agy's stream-json output, which the bridge to the engine writes too.
type event struct {
	Event        string          `json:"event"`
	Conversation string          `json:"conversation_id"`
	Result       json.RawMessage `json:"result"`
	// Step and Args are those of a call that the engine asks about.
	Step int          `json:"step"`
	Args fakeagy.Args `json:"args"`

	// tap is the connection of a hook that agy has started.
	tap net.Conn
}

// maxEvent bounds a line, which may hold a file that a call writes.
const maxEvent = 64 << 20

// process is a host that takes the user's messages, and reports events, as lines of JSON.
type process struct {
	input  io.Writer
	events chan event
	taps   <-chan net.Conn
	// log is the file that has its standard error.
	log string
	// closeInput asks it to exit, and terminate makes it.
	closeInput, terminate func()
}

// listen reads events until the process ends.
func (p *process) listen(output io.Reader) {
	p.events = make(chan event)
	go func() {
		defer close(p.events)
		lines := bufio.NewScanner(output)
		lines.Buffer(nil, maxEvent)
		for lines.Scan() {
			var e event
			if json.Unmarshal(lines.Bytes(), &e) == nil { // a host may print notices too
				p.events <- e
			}
		}
	}()
}

func (p *process) send(message any) error {
	if json.NewEncoder(p.input).Encode(message) != nil {
		return p.ended()
	}
	return nil
}

func (p *process) ended() error { return fmt.Errorf("the host exited%s", p.stderrTail()) }

func (p *process) stderrTail() string {
	const shown = 600
	log, _ := os.ReadFile(p.log) // it may have written none
	words := strings.TrimSpace(string(log[max(0, len(log)-shown):]))
	if words == "" {
		return ""
	}
	return ": " + redact.Line(words)
}

// finish gives the process time to save its conversation.
func (p *process) finish() {
	p.closeInput()
	defer time.AfterFunc(hostTimeout, p.terminate).Stop()
	p.drain()
}

func (p *process) kill() {
	p.terminate()
	p.drain()
}

func (p *process) drain() {
	for range p.events { // nothing that it still says matters
	}
}
