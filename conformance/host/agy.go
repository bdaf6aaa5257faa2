package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
	"agy-auto/internal/text"
)

// FindAgy returns the agy on PATH. It does not start it.
func FindAgy() (Program, error) {
	program, err := agy.FindProgram()
	found := string(program)
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err == nil {
		found, err = filepath.EvalSymlinks(found)
	}
	if err != nil {
		return Program{}, err
	}
	return Program{Kind: Agy, Path: found, Reads: []string{found}}, nil
}

// installedAgy is the user's agy. It finds and runs the hooks itself, each behind a tap.
type installedAgy struct {
	path string
	// tap starts the command that agy runs in a hook's place.
	tap      string
	listener net.Listener
	taps     chan net.Conn
}

func newAgy(path, self string) (*installedAgy, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	tap := strings.Join([]string{"exec", text.Quote(self), tapArgument, listener.Addr().String()}, " ")
	a := &installedAgy{path: path, tap: tap, listener: listener, taps: make(chan net.Conn)}
	go func() {
		for conn, err := a.listener.Accept(); err == nil; conn, err = a.listener.Accept() {
			a.taps <- conn
		}
	}()
	return a, nil
}

func (a *installedAgy) close() { a.listener.Close() }

func (a *installedAgy) register(hook string) string { return a.tap + " " + text.Quote(hook) }

// owns takes in all of agy's data and caches, since nothing says which files it writes when.
func (*installedAgy) owns(path string) bool {
	const data = ".gemini/antigravity-cli"
	return strings.HasPrefix(path, data+"/") && path != data+"/settings.json" || strings.HasPrefix(path, ".cache/")
}

// configure points agy at a model of our own, for which it needs no account.
func (*installedAgy) configure(scene *fakeagy.Host) (string, error) {
	file, settings := filepath.Join(scene.DataDir(), "settings.json"), map[string]any{}
	data, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || json.Unmarshal(data, &settings) != nil || settings == nil) {
		return "", Unsupportedf("agy's settings must be plain JSON, to name the scripted model in them")
	}
	if settings["modelProvider"] != "gemini" {
		settings["modelProvider"] = "gemini"
		data, _ = json.Marshal(settings) // it was decoded from JSON
		if err := errors.Join(os.MkdirAll(scene.DataDir(), 0o755), os.WriteFile(file, data, 0o644)); err != nil {
			return "", err
		}
	}
	hooks, _ := scene.Hooks() // agy drops a file that it cannot parse
	return fmt.Sprint(settings["toolPermission"], settings["permissions"], settings["enableTerminalSandbox"], hooks), nil
}

func (a *installedAgy) start(l launch) (*process, error) {
	args := []string{"--input-format", "stream-json", "--output-format", "stream-json"}
	for _, dir := range l.scene.AddDirs {
		args = append(args, "--add-dir", dir)
	}
	if l.scene.SkipPermissions {
		if l.scene.Profile == fakeagy.Legacy {
			return nil, Unsupportedf("this agy has no --dangerously-skip-permissions")
		}
		args = append(args, "--dangerously-skip-permissions")
	}
	if l.conversation != "" {
		args = append(args, "--conversation", l.conversation)
	}
	log, err := os.Create(filepath.Join(l.dir, "stderr"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(a.path, args...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = l.scene.Dir, log, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = environment(l.scene, "GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL="+l.model, "AGY_CLI_DISABLE_AUTO_UPDATE=true")
	input, inputErr := cmd.StdinPipe()
	events, eventsErr := cmd.StdoutPipe()
	if err = errors.Join(inputErr, eventsErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &process{
		input: input, taps: a.taps, log: log.Name(),
		closeInput: func() { input.Close() },
		terminate:  sync.OnceFunc(func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() }),
	}
	p.listen(events)
	return p, nil
}

func (a *installedAgy) hooks(scene *fakeagy.Host, tool string) (n int, _ error) {
	hooks, _ := scene.Hooks() // agy drops a file that it cannot parse
	for _, hook := range hooks {
		for _, action := range hook.Actions {
			if hook.Enabled && action.Guards(tool) && strings.Contains(action.Command, a.tap) {
				n++
			}
		}
	}
	return n, nil
}

// decide lets each hook's answer through but the last, which agy must have before it acts.
func (*installedAgy) decide(ctx context.Context, c *conversation, call fakeagy.Call, hooks int) (*heldCall, error) {
	var runs []fakeagy.HookRun
	for {
		asked, err := c.awaitHook(ctx)
		if err != nil {
			return nil, err
		}
		run, release := readTap(asked.tap, c.scene.Profile)
		if runs = append(runs, run); len(runs) < hooks && !run.EndsChain() {
			release(true)
			continue
		}
		result, err := c.scene.Conversation(c.id).Weigh(call, runs)
		return &heldCall{result, func(proceed bool) error { release(proceed); return nil }}, err
	}
}
