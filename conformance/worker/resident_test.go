package worker

import (
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestAHungResidentIsGivenUpThoughItsChildHoldsThePipes(t *testing.T) {
	// The child ends with its input, and answers nothing.
	hook := exec.Command("/bin/sh", "-c", `sh -c 'cat 3>&1 >/dev/null; :'`)
	hook.Stdin, hook.Stdout, hook.Stderr = strings.NewReader("{}\n"), io.Discard, io.Discard
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	var r resident
	if err := r.runHook(ctx, hook); err == nil || r.cmd != nil {
		t.Errorf("got %v, and the gate is %v", err, r.cmd)
	}
}
