package seatbelt

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail/spec"
)

var pathRule = regexp.MustCompile(`(?m)^\((allow|deny) ([^(]+) \((subpath|literal) ("(?:[^"\\]|\\.)*")\)\)$`)

// allows reads a profile as Seatbelt is reported to: of the rules that fit,
// the last that names the operation, or else its wildcard.
func allows(profile, operation, path string) bool {
	for _, name := range []string{operation, operation[:strings.LastIndexByte(operation, '-')] + "*"} {
		for _, rule := range slices.Backward(pathRule.FindAllStringSubmatch(profile, -1)) {
			named, _ := strconv.Unquote(rule[4])
			if slices.Contains(strings.Fields(rule[2]), name) && (path == named || rule[3] == "subpath" && fspath.Within(path, named)) {
				return rule[1] == "allow"
			}
		}
	}
	return false
}

func TestProfileGivesWhatTheSpecSays(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	dirs := []string{root + `/a "b\`}
	for _, name := range []string{"c", "d", "e", "f"} {
		dirs = append(dirs, dirs[len(dirs)-1]+"/"+name)
	}
	if err := errors.Join(err, os.MkdirAll(dirs[len(dirs)-1], 0o700)); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var s spec.Spec
		for _, dir := range dirs {
			list := []*[]string{&s.Read, &s.Write, &s.Protected, &s.Hidden, new([]string)}[random.IntN(5)]
			*list = append(*list, dir)
		}
		text, layout := profile(&s, nil), spec.NewLayout(&s)
		for _, dir := range dirs {
			access, _ := layout.At(dir)
			reads, writes := allows(text, "file-read-data", dir+"/x"), allows(text, "file-write-data", dir+"/x")
			if reads != (access != spec.Absent && access != spec.Hidden) || writes != (access == spec.Writable) {
				t.Fatalf("%s has access %d, but reads: %t, writes: %t in\n%s", dir, access, reads, writes, text)
			}
			for above := dir; access >= spec.Protected && above != root; above = filepath.Dir(above) {
				if allows(text, unlinking, above) {
					t.Fatalf("%s can be moved with %s in\n%s", dir, above, text)
				}
			}
		}
	}
}

func TestProfileNetwork(t *testing.T) {
	shut := func(port string) string {
		return `(deny network-outbound (remote tcp "localhost:` + port + `"))` + "\n"
	}
	for _, c := range []struct {
		spec spec.Spec
		want string
	}{
		{spec.Spec{Ports: []int{5432}}, loopbackRules + shut("8080")},
		{spec.Spec{Tunnels: true}, trustRules + loopbackRules + shut("5432") + shut("8080")},
		{spec.Spec{Network: true, ShutPorts: []int{99}}, trustRules + networkRules + shut("99")},
	} {
		got := profile(&c.spec, []int{5432, 8080})
		if got != baseRules+c.want || strings.Count(got, "(") != strings.Count(got, ")") {
			t.Errorf("%+v gives\n%s", c.spec, got)
		}
	}
}

func TestAListOfServersMustShowAKnownOne(t *testing.T) {
	blind := func() string { return "tcp4 0 0 *.1 *.* LISTEN\n" }
	if ports, err := takenPorts(blind, blind); err == nil {
		t.Errorf("got %v", ports)
	}
	everything := func() string {
		var list strings.Builder
		for port := 1024; port < 1<<16; port++ {
			fmt.Fprintf(&list, "p1\nn*:%d\n", port)
		}
		return list.String()
	}
	if ports, err := takenPorts(blind, everything); err != nil || !slices.Contains(ports, 22) || !slices.Contains(ports, 5432) {
		t.Errorf("got %d ports, %v", len(ports), err)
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
