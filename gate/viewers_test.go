package gate

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestNoExemptCallOfPsPrintsAnEnvironment(t *testing.T) {
	ps, err := exec.LookPath("ps")
	if err != nil {
		t.Skip("needs ps")
	}
	shows := func(args ...string) bool {
		cmd := exec.CommandContext(t.Context(), ps, args...)
		cmd.Env = []string{"PS_CANARY=1", "COLUMNS=4000"}
		out, _ := cmd.Output() // Arguments that ps rejects show nothing.
		return bytes.Contains(out, []byte("PS_CANARY"))
	}
	if !shows("axeww") && !shows("-axEww") {
		t.Skip("this ps shows no environment")
	}
	words := strings.Fields("-e -e -ef -eF -elf -efww -eo -o -axo o -x -u -p -f -ww aux ax -A -j e eww pid,args etime,cmd pid=,args= " +
		"user,command --sort --sort=-rss --sort=etime -%cpu " + strconv.Itoa(os.Getpid()))
	random, tried := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for len(tried) < 150 {
		args := make([]string, 1+random.IntN(4))
		for i := range args {
			args[i] = words[random.IntN(len(words))]
		}
		if line := strings.Join(args, " "); psOnlyViews(args) && !tried[line] {
			if tried[line] = true; shows(args...) {
				t.Errorf("ps %s prints an environment", line)
			}
		}
	}
}
