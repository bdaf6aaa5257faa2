package broker

import (
	"strings"
	"testing"
)

func FuzzWrapExecLines(f *testing.F) {
	for _, seed := range []string{"pick 1 exec a\n", " x\tmake 'a b'\r\n", "exec " + execWrapper + "'a'; b 'c'", "# exec a\nexec a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, todo string) {
		once := wrapExecLines(todo)
		if twice := wrapExecLines(once); twice != once {
			t.Errorf("%q is wrapped again, as %q", once, twice)
		}
		for line := range strings.Lines(once) {
			entry := strings.ReplaceAll(strings.Trim(line, " \t\r\n"), "\t", " ")
			if verb, command, ok := strings.Cut(entry, " "); ok && (verb == "exec" || verb == "x") && !isWrapped(strings.TrimLeft(command, " ")) {
				t.Errorf("%q runs in git's jail", line)
			}
		}
	})
}
