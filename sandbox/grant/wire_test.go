package grant

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"agy-auto/internal/agy"
	"agy-auto/internal/text"
)

func awkward(r *rand.Rand) string {
	parts := []string{"'", `"`, `\`, " ", "\n", "$x", "`", "!", "*", "~", "=", "--", "-h", "/", "é", "\xff", "a", ";", "#", "{a,b}"}
	var s strings.Builder
	for range 1 + r.IntN(6) {
		s.WriteString(parts[r.IntN(len(parts))])
	}
	return s.String()
}

func TestShellsReadARewriteAsWritten(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var script, want strings.Builder
	for range 300 {
		self, command := "/"+awkward(r), awkward(r)
		g := Grant{Where: Where{Home: "/h", Projects: []string{"/" + awkward(r)}}, Network: true}
		g.Calls = []Call{{Dir: awkward(r), Argv: []Word{Literal("git"), Literal(awkward(r)), Many(awkward(r))}}}
		g.Approved = []Finding{{"rule", "send", awkward(r)}}
		line := Rewrite(self, g, command)
		if got, ok := Unwrap(self, line); !ok || got != command {
			t.Fatalf("Unwrap(%q) = %q, %v", line, got, ok)
		}
		script.WriteString("printf '%s\\0' " + line + "\n")
		want.WriteString(strings.Join([]string{
			self, "exec", "--lasting", "--home=/h", "--project=" + g.Where.Projects[0],
			"--call=" + g.Calls[0].String(), "--approved=" + g.Approved[0].String(), "--network", "--", command, "",
		}, "\x00"))
	}
	for _, shell := range []string{"sh", "bash", "zsh"} {
		if _, err := exec.LookPath(shell); err != nil && shell == "zsh" {
			continue
		}
		if got, err := exec.Command(shell, "-c", script.String()).Output(); err != nil || string(got) != want.String() {
			t.Errorf("%s reads other words: %v", shell, err)
		}
	}
}

func FuzzUnwrap(f *testing.F) {
	for _, tail := range []string{"; id", " x", " #", "\nid", "$(id)", "'"} {
		f.Add("/gate exec --home=/h -- 'true'" + tail)
	}
	f.Add("/gate exec --help")
	f.Add("/gate exec --home=$(id) -- 'true'")
	f.Fuzz(func(t *testing.T, line string) {
		if command, ok := Unwrap("/gate", line); ok && !strings.HasSuffix(line, " -- "+text.Quote(command)) || ok && strings.Contains(line, "=$(id)") && strings.Count(line, "'") == 2 {
			t.Errorf("accepted %q as %q", line, command)
		}
	})
}

func TestALongLineIsStored(t *testing.T) {
	home := agy.Home(t.TempDir())
	command := "cat <<'END'\n" + strings.Repeat("it's long\n", 400_000) + "END"
	line := Rewrite("/gate", Grant{Where: Where{Home: home}, Network: true}, command)
	short, store := Shorten("/gate", home, line)
	if len(short) > 500 || Lengthen("/gate", home, short) != short {
		t.Fatalf("before it is stored, the line has %d bytes or stands for another", len(short))
	}
	if err := store(); err != nil {
		t.Fatal(err)
	}
	_, digest, _ := strings.Cut(short, "--stored=")
	if g, got, err := Load(home, digest); err != nil || got != command || !g.Network || Lengthen("/gate", home, short) != line {
		t.Errorf("it does not come back: %v", err)
	}
	if err := os.WriteFile(storeDir(home)+"/"+digest, []byte(Rewrite("/gate", Grant{}, "id")), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{digest, "../lines/" + digest, ""} {
		if _, _, err := Load(home, name); err == nil {
			t.Errorf("%q was loaded", name)
		}
	}
}

func TestAccessIsTheNarrowestThatTheFlagsName(t *testing.T) {
	for flags, want := range map[string]Access{
		"--lasting": ReadWrite, "--read-only=false": ReadWrite, "--read-only": PlanOnly,
		"--only-reads": OnlyReads, "--only-reads --read-only": OnlyReads, "--read-only --only-reads": OnlyReads,
	} {
		g, _, err := parse("/gate exec " + flags + " -- true")
		if again, _, _ := parse(Rewrite("/gate", g, "true")); err != nil || g.Access != want || again.Access != want {
			t.Errorf("%s: got %v, and %v once rewritten: %v", flags, g.Access, again.Access, err)
		}
	}
}

// A field without a flag would be dropped on the way to the jail, and one that narrows the jail would then fail open.
func TestEveryFieldHasAFlag(t *testing.T) {
	var g Grant
	carried := map[uintptr]bool{reflect.ValueOf(&g.ByHand).Pointer(): true} // Complete sets it.
	for _, o := range g.options() {
		if n, ok := o.field.(narrowing); ok {
			o.field = n.access
		}
		carried[reflect.ValueOf(o.field).Pointer()] = true
	}
	for _, fields := range []reflect.Value{reflect.ValueOf(&g).Elem(), reflect.ValueOf(&g.Where).Elem()} {
		for field, value := range fields.Fields() {
			if !carried[value.Addr().Pointer()] {
				t.Errorf("%s has none", field.Name)
			}
		}
	}
}
