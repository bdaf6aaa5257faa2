package worker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"time"
)

// resident is an agy-auto that answers many hook calls, one on each line.
type resident struct {
	cmd     *exec.Cmd
	calls   io.WriteCloser
	pipe    io.Closer
	replies *bufio.Reader
	stderr  *bytes.Buffer
}

// runHook is fakeagy.Host.RunHook. After a failure, the next call starts a new gate.
func (r *resident) runHook(ctx context.Context, hook *exec.Cmd) error {
	if r.cmd == nil {
		if err := r.start(hook); err != nil {
			return err
		}
	}
	// To kill the gate would not end the wait, if a child of its holds the pipes.
	calls, pipe := r.calls, r.pipe
	defer context.AfterFunc(ctx, func() { _, _ = calls.Close(), pipe.Close() })()
	_, err := io.Copy(r.calls, hook.Stdin)
	reply, readErr := r.replies.ReadBytes('\n')
	if err = errors.Join(err, readErr); err != nil {
		err = cmp.Or(r.close(), err)
		_, _ = r.stderr.WriteTo(hook.Stderr) // the host keeps it in memory
		return err
	}
	_, err = hook.Stdout.Write(reply)
	return err
}

func (r *resident) start(hook *exec.Cmd) error {
	cmd := exec.Command(hook.Path, "-c", "exec "+hook.Args[2]+" --each-line")
	cmd.Dir, cmd.Env = hook.Dir, append(slices.Clip(hook.Env), "GOMAXPROCS=1", "GOGC=400")
	stderr := &bytes.Buffer{}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	calls, err := cmd.StdinPipe()
	replies, repliesErr := cmd.StdoutPipe()
	if err = errors.Join(err, repliesErr); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		*r = resident{cmd, calls, replies, bufio.NewReader(replies), stderr}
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
