package broker

import (
	"fmt"
	"strings"
	"testing"
)

func TestPortQueries(t *testing.T) {
	for line, want := range map[string]string{
		"lsof -ti:80": "[80] 0", "lsof -t -i :80,81": "[80 81] 0", "lsof -nP -tiTCP:80 -sTCP:LISTEN": "[80] 0", "lsof -i tcp:80 -t": "[80] 0",
		"lsof -i :80": "", "lsof -ti udp:80": "", "lsof -ti:80 -a -c node": "", "lsof -ti:80 -sTCP:ESTABLISHED": "", "lsof -t file": "",
		"fuser 80/tcp": "[80] 0", "fuser -k 80/tcp": "[80] 9", "fuser -k -TERM -n tcp 80": "[80] 15", "fuser -2 80/tcp": "[80] 0",
		"fuser -k 80/udp": "", "fuser -k 80": "", "fuser -ki 80/tcp": "",
	} {
		argv, parse, got := strings.Fields(line), parseLsof, ""
		if argv[0] == "fuser" {
			parse = parseFuser
		}
		if q, ok := parse(argv[1:]); ok {
			got = fmt.Sprint(q.ports, int(q.signal))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzPortQueries(f *testing.F) {
	f.Add("-ti:80 -k 80/tcp")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if q, _ := parseLsof(args); q.signal != 0 {
			t.Errorf("lsof %s signals", line)
		}
		if q, _ := parseFuser(args); q.signal != 0 && !strings.Contains(line, "-k") {
			t.Errorf("fuser %s signals", line)
		}
	})
}
