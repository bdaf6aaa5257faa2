package conformance

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
)

// resident is an agy-auto that answers many hook calls, one on each line.
type resident struct {
	cmd     *exec.Cmd
	calls   io.Writer
	replies *bufio.Reader
}

// runHook is fakeagy.Host.RunHook. After a failure, the next call starts a new gate.
func (r *resident) runHook(ctx context.Context, hook *exec.Cmd) error {
	if r.cmd == nil {
		if err := r.start(hook); err != nil {
			return err
		}
	}
	gate := r.cmd.Process
	defer context.AfterFunc(ctx, func() { _ = gate.Kill() })()
	_, err := io.Copy(r.calls, hook.Stdin)
	reply, readErr := r.replies.ReadBytes('\n')
	if err = errors.Join(err, readErr); err != nil {
		return errors.Join(err, r.close())
	}
	_, err = hook.Stdout.Write(reply)
	return err
}

func (r *resident) start(hook *exec.Cmd) error {
	cmd := exec.Command(hook.Path, "-c", "exec "+hook.Args[2]+" --each-line")
	cmd.Dir, cmd.Env = hook.Dir, append(slices.Clip(hook.Env), "GOMAXPROCS=1", "GOGC=400")
	calls, err := cmd.StdinPipe()
	replies, repliesErr := cmd.StdoutPipe()
	if err = errors.Join(err, repliesErr); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		*r = resident{cmd, calls, bufio.NewReader(replies)}
	}
	return err
}

func (r *resident) close() error {
	cmd := r.cmd
	if r.cmd = nil; cmd == nil {
		return nil
	}
	_ = cmd.Process.Kill() // it may have ended
	return cmd.Wait()
}
