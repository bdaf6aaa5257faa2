package jail

import (
	"os"
	"strings"
	"testing"
)

func TestAPreparedJailTakesItsSpecAndEnvironmentLater(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		var out strings.Builder
		cmd := shell(dir, `echo "$A$EARLY" > file; echo "$(< file)"`)
		cmd.Stdout, cmd.Env = &out, []string{"EARLY=leaked"}
		prepared, err := Prepare(Spec{Backend: spec.Backend, Nest: spec.Nest}, cmd)
		must(t, err)
		defer prepared.Discard()
		p, err := prepared.Start(spec, []string{"A=first", "A=last"})
		must(t, err)
		_, err = p.Wait()
		if must(t, err); out.String() != "last\n" {
			t.Errorf("the command printed %q", out.String())
		}
	})
}

func TestAJailPreparedWithTheNetworkRefusesASpecWithout(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		cmd := shell(dir, ": > ran")
		prepared, err := Prepare(Spec{Backend: spec.Backend, Network: true}, cmd)
		must(t, err)
		if _, err := prepared.Start(spec, nil); err == nil {
			t.Error("it started")
		}
		if prepared.Discard(); cmd.ProcessState == nil {
			t.Error("the init was left running")
		}
		if _, err := os.Stat(dir + "/ran"); err == nil {
			t.Error("the command ran")
		}
	})
}
