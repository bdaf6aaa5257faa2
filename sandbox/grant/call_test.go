package grant

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestACallMatchesWhatTheHookSaw(t *testing.T) {
	long := strings.Repeat("body ", 100)
	call := Call{Dir: "/p", Argv: []Word{Literal("scp"), Many("dist/"), Literal(long), One("host:"), Literal("*")}}
	for _, c := range []struct {
		dir  string
		argv []string
		want bool
	}{
		{"/p", []string{"scp", "dist/a", "dist/b", long, "host:x", "*"}, true},
		{"/p", []string{"scp", long, "host:", "*"}, true},
		{"/q", []string{"scp", long, "host:", "*"}, false},
		{"/p", []string{"scp", "dist/a", "-S", long, "host:", "*"}, false},
		{"/p", []string{"scp", long + ".", "host:", "*"}, false},
		{"/p", []string{"scp", long, "host:a", "host:b", "*"}, false},
		{"/p", []string{"scp", long, "host:", "any"}, false},
		{"/p", []string{"scp", long, "host:", "*", ""}, false},
	} {
		if got := call.Matches(c.dir, c.argv); got != c.want {
			t.Errorf("%s: %.20q: got %v", c.dir, c.argv, got)
		}
	}
}

func TestALiteralCallMatchesOnlyItself(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		argv, other := []string{"gh", awkward(r), awkward(r)}, []string{"gh", awkward(r), awkward(r)}
		written := Call{Dir: "/" + awkward(r), Argv: []Word{Literal(argv[0]), Literal(argv[1]), Literal(argv[2])}}
		call, err := parseCall(written.String())
		if err != nil || !call.Matches(written.Dir, argv) || call.Matches(written.Dir, other) != slices.Equal(argv, other) {
			t.Fatalf("%q, read as %+v, against %q: %v", argv, call, other, err)
		}
	}
}

func FuzzParseCall(f *testing.F) {
	f.Add("/p A=? git push *", "git")
	f.Add(" A=b", "")
	f.Fuzz(func(t *testing.T, text, arg string) {
		call, err := parseCall(text)
		if err != nil {
			return
		}
		again, err := parseCall(call.String())
		if err != nil || len(call.Argv) == 0 || again.Matches(call.Dir, []string{arg}) != call.Matches(call.Dir, []string{arg}) {
			t.Errorf("%q is %+v, and then %+v: %v", text, call, again, err)
		}
	})
}
