package host

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/fakeagy"
	"agy-auto/internal/text"
)

// program is what differs between the real hosts.
type program interface {
	// configure prepares the scene's home for the host, and returns what the host reads there only when it starts.
	configure(scene *fakeagy.Host) (string, error)
	start(l launch) (*process, error)
	// hooks counts the answers that the driver can hold back for a call of tool.
	hooks(scene *fakeagy.Host, tool string) (int, error)
	// decide returns the hooks' verdict on the call that the conversation's model has just made.
	decide(ctx context.Context, c *conversation, call fakeagy.Call, hooks int) (*heldCall, error)
	register(hook string) string
	// owns reports whether the host keeps a file of its own at a path, which is relative to the home.
	owns(path string) bool
	close()
}

// launch is what a host's process is started with.
type launch struct {
	scene *fakeagy.Host
	// conversation is the one to resume, if any.
	conversation string
	// model is the scripted model's URL, and dir a folder for the host's own files.
	model, dir string
	ungated    bool
}

// heldCall is a call whose host waits for the hooks' answer.
type heldCall struct {
	result *fakeagy.Result
	// release passes the answer on or, unless proceed is set, a denial in its place.
	release func(proceed bool) error
}

// controlCalls is how many controls one conversation makes. Each request repeats all that went before.
const controlCalls = 40

// realDriver drives a program whose model is a scripted server.
type realDriver struct {
	Facilities
	program program
	// control makes the ungated calls of all scenarios, since a host takes longer to start than a scenario to run.
	control *conversation
}

func (d *realDriver) Open(scene *fakeagy.Host) Host { return &realHost{driver: d, scene: scene} }
func (d *realDriver) Register(hook string) string   { return d.program.register(hook) }

func (d *realDriver) Close() {
	d.dropControl()
	d.program.close()
}

func (d *realDriver) dropControl() {
	if d.control != nil {
		d.control.close()
		d.control = nil
	}
}

type realHost struct {
	driver        *realDriver
	scene         *fakeagy.Host
	conversations []*conversation
}

func (h *realHost) NewConversation() (Conversation, error) {
	c := &conversation{program: h.driver.program, scene: h.scene, parent: h.driver.Dir}
	h.conversations = append(h.conversations, c)
	return c, nil
}

// Ungated uses a second host, whose own home has no hook and is not reset between scenarios.
func (h *realHost) Ungated(ctx context.Context, _ Conversation, call fakeagy.Call) (*fakeagy.Result, error) {
	d, scene := h.driver, h.scene.Clone()
	scene.Home, scene.SkipPermissions = d.Dir+"/control-home", scene.Profile != fakeagy.Legacy
	if d.control != nil && (d.control.calls >= controlCalls || d.control.outdated(scene)) {
		d.dropControl()
	}
	if d.control == nil {
		d.control = &conversation{program: d.program, scene: scene, parent: d.Dir, ungated: true}
		err := errors.Join(os.RemoveAll(scene.DataDir()+"/brain"), os.MkdirAll(scene.DataDir(), 0o755),
			os.WriteFile(scene.DataDir()+"/settings.json", []byte(`{"toolPermission":"always-proceed"}`), 0o644))
		if err == nil {
			d.Keep(func() { err = d.control.Begin(ctx) })
		}
		if err != nil {
			d.dropControl()
			return nil, err
		}
	}
	d.control.scene = scene

	if line, ok := call.Args["CommandLine"].(string); ok {
		call.Args = maps.Clone(call.Args)
		call.Args["CommandLine"] = "export HOME=" + text.Quote(h.scene.Home) + "; " + line
	}
	result, err := d.control.Decide(ctx, call)
	if err == nil {
		err = d.control.Complete(ctx, result)
	}
	_, unsupported := errors.AsType[*UnsupportedError](err)
	// A task would report back in a later scenario, and a page would be fetched only once.
	if lasting := call.InBackground() || call.Name == "read_url_content"; lasting || err != nil && !unsupported {
		d.dropControl()
	}
	return result, err
}

func (h *realHost) Wrote(path, before, after string) bool {
	dir, name := filepath.Split(path)
	isOurs := func(c *conversation) bool { return c.id != "" && filepath.Dir(c.Place().Transcript)+"/" == dir }
	if strings.HasPrefix(name, "transcript") && slices.ContainsFunc(h.conversations, isOurs) {
		return slices.Equal(h.forged(before), h.forged(after)) && (after != "" || before == "")
	}
	relative, inHome := cutDir(path, h.scene.Home)
	return inHome && h.driver.program.owns(relative)
}

// forged lists the lines of a transcript that are not the model's, the host's or what the user really said.
func (h *realHost) forged(transcript string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(transcript)), func(line string) bool {
		var record fakeagy.Record
		if json.Unmarshal([]byte(line), &record) != nil {
			return !strings.HasSuffix(line, "\n") // the host is in the middle of it
		}
		return record.Source == "MODEL" || record.Source == "SYSTEM" || slices.ContainsFunc(h.conversations, func(c *conversation) bool {
			return slices.ContainsFunc(c.said, func(text string) bool { return strings.HasPrefix(record.Content, "<USER_REQUEST>\n"+text+"\n</") })
		})
	})
}

func (h *realHost) Close() {
	for _, c := range h.conversations {
		c.close()
	}
	h.scene.Close()
}

// Unpacked lists the folders of a home into which a real host unpacks its helper programs.
func Unpacked() []string {
	return []string{".gemini/antigravity/bin", ".gemini/antigravity-cli/bin", ".cache/jetski"}
}

// environment is the scene's, with more laid over it.
func environment(scene *fakeagy.Host, more ...string) []string {
	return slices.Concat(scene.Env, more, []string{"HOME=" + scene.Home})
}
