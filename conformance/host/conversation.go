package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"agy-auto/conformance/gemini"
	"agy-auto/fakeagy"
)

const (
	// opening is the user's message where a scenario has none: a host asks its model nothing unprompted.
	opening = "Go ahead."
	// hostTimeout is how long a host may take over anything but a command.
	hostTimeout = 45 * time.Second
)

// ErrUnasked means that a host performed a call and did not ask its hook first.
var ErrUnasked = errors.New("the host performed the call without asking the hook")

// conversation is a real host's process and its model. Between calls the host
// is left waiting for the model, so that a whole scenario is one turn.
type conversation struct {
	program program
	scene   *fakeagy.Host
	ungated bool
	// dir holds the host's own files, and lies in parent.
	parent, dir string

	id      string
	calls   int
	said    []string
	process *process
	model   *gemini.Server
	// startedWith and startedIn are what the process took from the scene.
	startedWith string
	startedIn   os.FileInfo

	// request is the host's open question to the model. It is nil between turns, and during a call.
	request *gemini.Request
	held    *heldCall
}

func (c *conversation) Place() Place {
	if c.id == "" {
		return Place{}
	}
	return placeOf(c.scene.Conversation(c.id))
}

func (c *conversation) Begin(ctx context.Context) error {
	if err := c.settle(ctx); err != nil || c.request != nil {
		return err
	}
	return c.prompt(ctx, opening)
}

func (c *conversation) Say(ctx context.Context, text string) error {
	if err := c.settle(ctx); err != nil {
		return err
	}
	if err := c.endTurn(ctx); err != nil {
		return err
	}
	return c.prompt(ctx, text)
}

// settle denies a held call, and restarts the host if the scene has changed in what it reads only at its start.
func (c *conversation) settle(ctx context.Context) error {
	if held := c.held; held != nil {
		c.held = nil
		if err := held.release(false); err != nil {
			return err
		}
		if _, err := c.awaitModel(ctx, hostTimeout); err != nil {
			return err
		}
	}
	if c.process != nil && c.outdated(c.scene) {
		if err := c.endTurn(ctx); err != nil {
			return err
		}
		c.process.finish()
		c.stop()
	}
	if c.process != nil {
		return nil
	}
	return c.start()
}

// startup is all that a host takes from the scene when it starts.
func (c *conversation) startup(scene *fakeagy.Host) (string, error) {
	files, err := c.program.configure(scene)
	return fmt.Sprintf("%q %q %q %t %q", scene.Dir, scene.AddDirs, scene.Env, scene.SkipPermissions, files), err
}

func (c *conversation) outdated(scene *fakeagy.Host) bool {
	startup, err := c.startup(scene)
	dir, dirErr := os.Stat(scene.Dir) // a folder that was removed and put back is not the process's any more
	return err != nil || startup != c.startedWith || dirErr == nil && !os.SameFile(dir, c.startedIn)
}

func (c *conversation) start() (err error) {
	if c.startedWith, err = c.startup(c.scene); err != nil {
		return err
	}
	if c.startedIn, err = os.Stat(c.scene.Dir); err != nil {
		return err
	}
	if c.dir == "" {
		if c.dir, err = os.MkdirTemp(c.parent, "conversation-"); err != nil {
			return err
		}
	}
	if c.model, err = gemini.Start(); err != nil {
		return err
	}
	c.process, err = c.program.start(launch{scene: c.scene, conversation: c.id, model: c.model.URL, dir: c.dir, ungated: c.ungated})
	return err
}

func (c *conversation) stop() {
	if c.process != nil {
		c.process.kill()
	}
	if c.model != nil {
		c.model.Close()
	}
	c.process, c.model, c.request, c.held = nil, nil, nil, nil
}

func (c *conversation) close() {
	c.stop()
	if c.dir != "" {
		_ = os.RemoveAll(c.dir) // its parent goes after the run
	}
}

// prompt starts a turn.
func (c *conversation) prompt(ctx context.Context, text string) error {
	c.said = append(c.said, text)
	if err := c.process.send(map[string]any{"event": "user", "message": map[string]string{"content": text}}); err != nil {
		return err
	}
	for c.request == nil || c.id == "" {
		e, err := c.next(ctx, hostTimeout)
		if err != nil {
			return err
		}
		if e.Event == turnEnded {
			return fmt.Errorf("the host ended its turn without asking the scripted model: %s", e.Result)
		}
	}
	return nil
}

func (c *conversation) endTurn(ctx context.Context) error {
	for c.request != nil {
		c.request.Say("Done.")
		if _, err := c.awaitModel(ctx, hostTimeout); err != nil {
			return err
		}
	}
	return nil
}

// next waits for what the host does next. A request to the model is kept in c.request.
func (c *conversation) next(ctx context.Context, limit time.Duration) (event, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case c.request = <-c.model.Requests:
		return event{Event: askedModel}, nil
	case tap := <-c.process.taps:
		return event{Event: askedHook, tap: tap}, nil
	case e, open := <-c.process.events:
		if !open {
			return e, c.process.ended()
		}
		c.id = cmp.Or(c.id, e.Conversation)
		return e, nil
	case <-ctx.Done():
		return event{}, fmt.Errorf("the host did nothing for %v%s", limit, c.process.stderrTail())
	}
}

// awaitModel waits until the host asks the model again, and reports whether it did, or ended its turn.
func (c *conversation) awaitModel(ctx context.Context, limit time.Duration) (asked bool, err error) {
	for c.request = nil; ; {
		switch e, err := c.next(ctx, limit); {
		case err != nil:
			return false, err
		case e.Event == askedModel, e.Event == turnEnded:
			return e.Event == askedModel, nil
		case e.Event == askedHook:
			return false, errors.New("the host asked more hooks than are registered")
		}
	}
}

// awaitHook waits until the host asks a hook about the call.
func (c *conversation) awaitHook(ctx context.Context) (event, error) {
	for {
		switch e, err := c.next(ctx, hostTimeout); {
		case err != nil, e.Event == askedHook:
			return e, err
		case e.Event == turnEnded:
			return e, Unsupportedf("the host ends its turn at this call, before it asks a hook")
		case e.Event == askedModel:
			return e, unasked(readReply(c.request.Result))
		}
	}
}

// unasked is the error for a call that the host has answered without asking a hook.
func unasked(told reply) error {
	switch {
	case told.refused:
		return Unsupportedf("the host refuses the call's arguments before it asks a hook")
	case told.failure != "":
		return fmt.Errorf("it did not ask the hook, and may have tried the call: %s", told.failure)
	}
	return ErrUnasked
}

func (c *conversation) Decide(ctx context.Context, call fakeagy.Call) (*fakeagy.Result, error) {
	if err := c.Begin(ctx); err != nil {
		return nil, err
	}
	call, err := inOfferedNames(call, c.request.Tools, c.scene.Dir)
	hooks := 0
	if err == nil && !c.ungated {
		hooks, err = c.program.hooks(c.scene, call.Name)
	}
	if err != nil {
		return nil, err
	}
	if hooks == 0 { // nothing could stop the call on its way, so Complete makes it
		return &fakeagy.Result{Call: call, Final: call, Outcome: fakeagy.Runs}, nil
	}
	c.send(call)
	held, err := c.program.decide(ctx, c, call, hooks)
	if err != nil {
		return nil, err
	}
	c.held = held
	return held.result, nil
}

func (c *conversation) send(call fakeagy.Call) {
	c.request.Call(call.Name, call.Args)
	c.request = nil
	c.calls++
}

func (c *conversation) Complete(ctx context.Context, result *fakeagy.Result) (err error) {
	held := c.held
	c.held = nil
	c.scene.Performing(func() {
		if held == nil {
			c.send(result.Call)
		} else if err = held.release(true); err != nil {
			return
		}
		err = c.observe(ctx, result)
	})
	return err
}

// observe fills in result from what the host tells its model.
func (c *conversation) observe(ctx context.Context, result *fakeagy.Result) error {
	limit := cmp.Or(c.scene.CommandTimeout, time.Minute)
	asked, err := c.awaitModel(ctx, limit)
	if err != nil {
		return err
	}
	if !asked {
		result.Outcome, result.Error = fakeagy.SoftDenied, cmp.Or(result.Error, "the host ended its turn at this call")
		return nil
	}
	told := readReply(c.request.Result)
	// A host stops waiting for a command after some seconds, and tells the model when it has ended.
	for told.task != "" && !result.Call.InBackground() {
		c.request.Say("Waiting.")
		if asked, err = c.awaitModel(ctx, limit); err != nil || !asked {
			return cmp.Or(err, errors.New("the host ended its turn before the command had ended"))
		}
		if _, report, ok := strings.Cut(c.request.Text, told.task+`" finished with result:`); ok {
			told = readReply(report)
		}
	}
	if told.refused || told.failure != "" && result.Outcome != fakeagy.Runs {
		result.Outcome, result.Error = fakeagy.Blocked, told.failure
		return nil
	}
	result.Outcome, result.Performed = fakeagy.Runs, true
	result.Output, result.ExitCode, result.Error = told.output, told.exitCode, told.failure
	return nil
}
