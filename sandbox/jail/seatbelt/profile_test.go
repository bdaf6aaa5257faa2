package seatbelt

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"agy-auto/sandbox/jail/spec"
)

func TestSeatbeltProfile(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	project := dir + `/a "b\`
	if err := errors.Join(err, os.CopyFS(project, fstest.MapFS{"web/.env": {}, ".git/HEAD": {}})); err != nil {
		t.Fatal(err)
	}
	s := spec.Spec{Hidden: []string{project + "/web/.env"}, Protected: []string{project + "/.git"}, Write: []string{project}, Ports: []int{5432}}
	got := strings.ReplaceAll(strings.TrimPrefix(profile(&s, []int{5432, 8080}), baseRules), dir, "")
	want := `(allow file-read* file-write* file-map-executable network-bind network-inbound network-outbound (subpath "/a \"b\\"))
(deny file-write-unlink (literal "/a \"b\\"))
(deny file-write* network-outbound (subpath "/a \"b\\/.git"))
(deny file-read-data file-read-xattr file-write* network-outbound (subpath "/a \"b\\/web/.env"))
(deny file-write-unlink (literal "/a \"b\\/web"))
` + loopbackRules + `(deny network-outbound (remote ip "localhost:8080"))
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestListeningPorts(t *testing.T) {
	const netstat = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.52000        127.0.0.1.5432         ESTABLISHED
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.22                   *.*                    LISTEN
`
	if got := listeningPorts(netstat); !slices.Equal(got, []int{22, 5432}) {
		t.Errorf("got %v", got)
	}
}

func TestPortsOf(t *testing.T) {
	const lsof = "p10\nf3\nn*:22\np20\nf5\nn127.0.0.1:5173\nf6\nn[::1]:5174\np30\nf4\nn*:5432\n"
	if got := portsOf(lsof, func(pid int) bool { return pid == 20 }); !slices.Equal(got, []int{5173, 5174}) {
		t.Errorf("got %v", got)
	}
}
