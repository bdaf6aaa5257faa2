package fakeagy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// programWait is how long send_input waits on a task that is not a shell,
// since nothing shows when such a program has dealt with its input.
const programWait = 500 * time.Millisecond

// shell prepares a fresh one, zsh on macOS and bash elsewhere, with the environment that agy gives commands.
func (c *Conversation) shell(ctx context.Context, call Call, output io.Writer) *exec.Cmd {
	h := c.host
	program := "bash"
	if runtime.GOOS == "darwin" {
		program = "/bin/zsh"
	}
	cmd := groupCommand(ctx, program, "-c", h.sandboxed(call))
	cmd.Dir = h.commandDir(call)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Env = append(h.environ(
		"ANTIGRAVITY_AGENT=1",
		"ANTIGRAVITY_AGENTAPI_EXE="+h.DataDir()+"/bin/agentapi",
		"ANTIGRAVITY_APP_DATA_DIR="+h.DataDir(),
		"ANTIGRAVITY_CONVERSATION_ID="+c.ID,
		"ANTIGRAVITY_CSRF_TOKEN="+newUUID(),
		"ANTIGRAVITY_LS_ADDRESS="+cmp.Or(h.Server, "127.0.0.1:0"),
		"ANTIGRAVITY_LS_VERSION=cli-"+string(h.Profile),
		"ANTIGRAVITY_PROJECT_ID=default-cli-project",
		"ANTIGRAVITY_SOURCE_METADATA={}",
		"ANTIGRAVITY_TRAJECTORY_ID="+c.ID,
	), "PWD="+cmd.Dir)
	return cmd
}

// InBackground is true only if the model asked not to wait at all. agy also
// backgrounds a slow command, which would make results depend on the load.
func (c Call) InBackground() bool {
	return c.Args.flag("IsDaemon") || c.Args.Text("WaitMsBeforeAsync") == "0"
}

func (c *Conversation) runCommand(ctx context.Context, result *Result) (string, error) {
	if result.Final.InBackground() {
		t, err := c.startTask(result.Final, result.Call.Args.Text("CommandLine"))
		if err != nil {
			result.ExitCode = -1
			return "", err
		}
		return "Command is running in the background as " + t.id, nil
	}
	var output capture
	cmd := c.shell(ctx, result.Final, &output)
	err := c.host.runGroup(cmd)
	result.ExitCode = cmd.ProcessState.ExitCode()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = ctx.Err() // a command's own failure is a result, not a tool error
	}
	return output.String(), err
}

// task is a command left running.
type task struct {
	id      string
	command string // as the model wrote it
	stdin   io.Writer
	output  capture
	cancel  context.CancelFunc
	done    chan struct{}
}

func (c *Conversation) startTask(call Call, command string) (*task, error) {
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{command: command, cancel: cancel, done: make(chan struct{})}
	cmd := c.shell(ctx, call, &t.output)
	var err error
	if t.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	go func() {
		defer close(t.done)
		_ = c.host.waitGroup(cmd) // manage_task reports only that it has ended
	}()
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	t.id = fmt.Sprintf("task-%d", len(c.host.tasks)+1)
	c.host.tasks = append(c.host.tasks, t)
	return t, nil
}

func (h *Host) allTasks() []*task {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.tasks)
}

func (c *Conversation) manageTask(ctx context.Context, call Call) (string, error) {
	action, id := call.Args.Text("Action"), call.Args.Text("TaskId")
	var list strings.Builder
	var named *task
	for _, t := range c.host.allTasks() {
		fmt.Fprintln(&list, t)
		if id == "" || id == t.id {
			named = t
		}
	}
	switch {
	case action == "list":
		return list.String(), nil
	case action == "send_input":
		if named == nil { // take the worst case: an idle shell had been left running
			var err error
			if named, err = c.startTask(c.host.Profile.Start("bash", c.host.cwd(call)), "bash"); err != nil {
				return "", err
			}
		}
		return named.send(ctx, call.Args.Text("Input"))
	case named == nil:
		return "", fmt.Errorf("no task %q", id)
	case action == "status":
		return fmt.Sprintf("%s\n%s", named, &named.output), nil
	case action == "kill":
		named.stop()
		return named.String(), nil
	}
	return "", fmt.Errorf("unknown action %q", action)
}

func (t *task) String() string {
	select {
	case <-t.done:
		return t.id + " ended: " + t.command
	default:
		return t.id + " running: " + t.command
	}
}

func (t *task) stop() {
	t.cancel()
	<-t.done
}

// send types a line into the task and returns the output that follows. A shell
// is also asked to echo a marker, which shows when it has run the line.
func (t *task) send(ctx context.Context, input string) (string, error) {
	defer context.AfterFunc(ctx, t.cancel)() // a full pipe would block for ever
	before, marker := len(t.output.String()), newUUID()+"\n"
	input = strings.TrimSuffix(input, "\n") + "\n"
	var timeout <-chan time.Time
	if matchesWhole(`(\S*/)?(ba|da|z)?sh( +-\S+)*`, t.command) {
		input += "echo " + marker
	} else {
		timeout = time.After(programWait)
	}
	if _, err := io.WriteString(t.stdin, input); err != nil {
		return "", err
	}
	for waiting := true; ; {
		output, _, finished := strings.Cut(t.output.String()[before:], marker)
		if finished || !waiting {
			return output, ctx.Err()
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-timeout:
			waiting = false
		case <-t.done:
			waiting = false
		}
	}
}
