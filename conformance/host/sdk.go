package host

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/jail/ipc"
)

//go:embed bridge.py
var bridge string

// SDKProfile is the agy whose tools the engine offers, and whose payloads its hooks therefore get.
const SDKProfile = fakeagy.Old

// sdk is Google's engine. It reads no hooks.json, so the bridge hands each
// call over, and the stand-in's code runs the registered hooks on it.
type sdk struct {
	python string
	keep   func(start func())

	bridge *exec.Cmd
	// forks takes a socket for each new process.
	forks *ipc.Conn
}

// unhookedTools are those that the engine performs without asking its hook.
var unhookedTools = []string{"manage_task", "schedule", "send_message", "define_subagent", "manage_subagents"}

func (*sdk) configure(scene *fakeagy.Host) (string, error) {
	return strconv.FormatBool(scene.SandboxOn()), nil
}

func (*sdk) register(hook string) string { return hook }

func (*sdk) owns(path string) bool {
	conversation, ok := cutDir(path, ".gemini/antigravity-cli/brain")
	_, inside, _ := strings.Cut(conversation, "/")
	return ok && (inside == "" || strings.HasPrefix(inside, ".system_generated")) // a subagent's folder starts empty
}

func (*sdk) hooks(_ *fakeagy.Host, tool string) (int, error) {
	if slices.Contains(unhookedTools, tool) {
		return 0, Unsupportedf("the engine's package has no hook for %s", tool)
	}
	return 1, nil
}

func (s *sdk) startBridge() error {
	ours, theirs, err := ipc.Pair()
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(s.python, "-I", "-B", "-c", bridge)
	cmd.Stdin, cmd.Stderr, cmd.Env, cmd.Dir = theirs, &stderr, []string{"HOME=/nonexistent"}, "/"
	err = cmd.Start()
	theirs.Close()
	if err == nil {
		if _, err = ours.Read(make([]byte, 1)); err != nil {
			err = fmt.Errorf("%w: %s", cmd.Wait(), strings.TrimSpace(stderr.String()))
		}
	}
	if err != nil {
		ours.Close()
		return fmt.Errorf("starting the engine's package: %w", err)
	}
	s.bridge, s.forks = cmd, ours
	return nil
}

func (s *sdk) close() {
	if s.bridge != nil {
		s.forks.Close()
		_ = s.bridge.Wait() // it ends with its input
		s.bridge = nil
	}
}

// fork returns the connection to a new process of the bridge, and its id.
func (s *sdk) fork() (conn *ipc.Conn, pid int, err error) {
	if s.bridge == nil {
		if s.keep(func() { err = s.startBridge() }); err != nil {
			return nil, 0, err
		}
	}
	conn, theirs, err := ipc.Pair()
	if err != nil {
		return nil, 0, err
	}
	_, _, err = s.forks.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(theirs.Fd())), nil)
	theirs.Close()
	var hello struct{ PID int }
	if err == nil {
		err = json.NewDecoder(conn).Decode(&hello) // it says no more until it has its settings
	}
	if err != nil {
		conn.Close()
		s.close()
		return nil, 0, fmt.Errorf("the bridge to the engine has ended: %w", err)
	}
	return conn, hello.PID, nil
}

func (s *sdk) start(l launch) (*process, error) {
	conn, pid, err := s.fork()
	if err != nil {
		return nil, err
	}
	p := &process{
		input: conn, log: l.dir + "/stderr",
		closeInput: func() { _ = conn.CloseWrite() },
		terminate:  func() { _, _ = syscall.Kill(-pid, syscall.SIGKILL), conn.Close() }, // it may have ended
	}
	p.listen(conn)
	// agy tells its commands of its local server, which the engine alone does not have.
	env := environment(l.scene, agy.EnvServerAddress+"="+l.scene.Server, agy.EnvServerToken+"=dummy")
	env = append(env, "GOGC=800") // it lives for one scenario, and collecting garbage is much of its start
	return p, p.send(map[string]any{
		"conversation": l.conversation, "model": l.model, "ungated": l.ungated, "dir": l.dir, "log": p.log,
		"cwd": l.scene.Dir, "workspaces": l.scene.Workspaces(), "data": l.scene.DataDir(), "env": env, "sandbox": l.scene.SandboxOn(),
	})
}

func (*sdk) decide(ctx context.Context, c *conversation, call fakeagy.Call, _ int) (*heldCall, error) {
	asked, err := c.awaitHook(ctx)
	if err != nil {
		return nil, err
	}
	// The package decodes these for its hook alone. The engine acts on the model's spelling, and agy's hooks get that.
	for _, key := range []string{"TargetFile", "ScriptPath"} {
		if spelling, ok := call.Args[key]; ok {
			asked.Args[key] = spelling
		}
	}
	call.Args = asked.Args
	result, err := c.scene.Conversation(c.id).DecideStep(ctx, call, asked.Step)
	if err != nil {
		return nil, err
	}
	return &heldCall{result, func(proceed bool) error {
		answer := map[string]any{"allow": proceed && result.Outcome == fakeagy.Runs, "message": result.Error}
		if len(result.Changed) > 0 {
			answer["modified_args"] = result.Final.Args
		}
		return c.process.send(answer)
	}}, nil
}
