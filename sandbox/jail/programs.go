package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Trial is a line of shell that shows whether a program works.
type Trial struct{ Name, Line string }

// TryPrograms runs each trial in a jail, side by side and each in an empty directory below temp. It reports those that
// fail there and work with no jail, so the programs must be the user's own. One that is not done when ctx ends has not failed.
func TryPrograms(ctx context.Context, s Spec, temp, shell string, env []string, trials []Trial) error {
	inJail := func(cmd *exec.Cmd) bool {
		jailed := s
		jailed.Write = []string{cmd.Dir}
		status, err := Run(jailed, cmd)
		return err != nil || status.Code == 0 || status.Signal != 0 && ctx.Err() != nil
	}
	faults := make([]error, len(trials))
	var running sync.WaitGroup
	for i, trial := range trials {
		try := func(run func(*exec.Cmd) bool) (works bool, output string) {
			dir, err := os.MkdirTemp(temp, "jail")
			if err != nil {
				return true, "" // A full disk is no fault of the jail's.
			}
			defer os.RemoveAll(dir)
			var out strings.Builder
			cmd := exec.CommandContext(ctx, shell, "-c", trial.Line)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, env, &out, &out, time.Second
			return run(cmd), out.String()
		}
		running.Go(func() {
			if works, _ := try(inJail); works {
				return
			}
			if works, _ := try(func(cmd *exec.Cmd) bool { return cmd.Run() == nil }); !works {
				return
			}
			// That run may have filled a cache, as Apple's programs do after an update.
			if works, output := try(inJail); !works {
				first, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
				faults[i] = fmt.Errorf("%s fails in the %s jail, and works outside it: %.200q", trial.Name, s.Backend, first)
			}
		})
	}
	running.Wait()
	return errors.Join(faults...)
}
