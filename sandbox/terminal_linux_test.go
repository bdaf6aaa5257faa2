package sandbox_test

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"agy-auto/sandbox/grant"
)

// screen is an interactive shell on a real pseudo-terminal, as agy's persistent terminals are.
type screen struct {
	w      *world
	master *os.File

	mu     sync.Mutex
	unread string
}

func (w *world) openScreen() *screen {
	shell := w.shell("PS1='ready> ' exec bash --norc --noediting -i")
	master, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 30, Cols: 100})
	w.must(err)
	s := &screen{w: w, master: master}
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.unread += string(buffer[:n])
			s.mu.Unlock()
		}
	}()
	w.Cleanup(func() {
		if _ = shell.Process.Kill(); w.Failed() {
			w.Logf("still on the screen: %q", s.unread)
		}
		_ = shell.Wait()
		master.Close()
	})
	s.shows("ready> ")
	return s
}

func (s *screen) types(keys string) {
	_, err := s.master.WriteString(keys)
	s.w.must(err)
}

// shows waits for text, and returns what came before it.
func (s *screen) shows(text string) (before string) {
	s.w.Helper()
	s.w.eventually("the screen shows "+text, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		head, rest, found := strings.Cut(s.unread, text)
		if found {
			before, s.unread = head, rest
		}
		return found
	})
	return before
}

// runs types a line that runs script in the jail. The script is in a file, so that its text is not echoed.
func (s *screen) runs(script string, lasting bool) {
	line := grant.Rewrite(s.w.self(), s.w.Grant, script)
	if !lasting {
		line = strings.Replace(line, " --lasting", "", 1)
	}
	s.w.file("line", "exec "+line)
	s.types("bash line\n")
}

func TestATerminalPassesThrough(t *testing.T) {
	eachBackend(t, func(w *world) {
		s := w.openScreen()
		for _, lasting := range []bool{true, false} {
			s.runs(`test -t 0 -a -t 1 -a -t 2 && tty >/dev/null && stty size; echo name? >/dev/tty; read -r a </dev/tty; echo "<$a>"; `+
				`stty -echo; echo secret?; read -r b; echo "<${#b}>"; seq 20000`, lasting)
			s.shows("30 100\r\nname?\r\n")
			s.types("Ada\r")
			s.shows("Ada\r\n<Ada>\r\nsecret?\r\n")
			s.types("hunter2\r")
			if before := s.shows("<7>"); before != "" {
				w.Errorf("the secret was echoed: %q", before)
			}
			if lines := strings.Count(s.shows("ready> "), "\r\n"); lines != 20001 {
				w.Errorf("%d lines of output came through", lines)
			}

			s.runs(`trap 'stty size; echo resized' WINCH; echo waiting; until read -rt 0.02; do :; done`, lasting)
			s.shows("waiting")
			w.must(pty.Setsize(s.master, &pty.Winsize{Rows: 40, Cols: 120}))
			s.shows("40 120\r\nresized") // bash would pass over a Ctrl-C that came while stty was ending.
			s.types("\x03")
			s.shows("ready> ")
			s.types("echo status $?\n")
			s.shows("echo status $?\r\nstatus 130") // The user's terminal echoes again.
			w.must(pty.Setsize(s.master, &pty.Winsize{Rows: 30, Cols: 100}))

			s.runs(`echo waiting; read -r a; echo "<$a>"`, lasting)
			s.shows("waiting")
			s.types("\x1a")
			s.shows("Stopped")
			s.shows("ready> ")
			s.types("fg\n")
			s.shows("bash line\r\n")
			s.types("again\n")
			s.shows("<again>")
			s.shows("ready> ")

			s.runs(`set -m; sleep 0.1 & fg >/dev/null && echo "job control"`, lasting)
			s.shows("job control")
			s.shows("ready> ")
		}
	})
}

func TestTheBackgroundDoesNotKeepTheUsersTerminal(t *testing.T) {
	eachBackend(t, func(w *world) {
		s := w.openScreen()
		s.runs(`exec 3<&0; (until [ -e go ]; do sleep 0.01; done; seq 100000 && touch wrote; cat <&3 >stolen) & echo left`, true)
		s.shows("left")
		s.shows("ready> ")
		s.types("touch go; until [ -e wrote ]; do sleep 0.01; done; read -r a; echo \"<$a>\"\n")
		s.shows("\r\n")
		s.types("password\n")
		if before := s.shows("<password>"); strings.Contains(before, "100000") {
			w.Error("the background wrote to the user's terminal")
		}
		w.shows("cat stolen 2>/dev/null; true", "")
	})
}
