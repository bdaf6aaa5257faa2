package differential

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/host"
	"agy-auto/fakeagy"
	"agy-auto/internal/fspath"
)

// conversationCalls bounds a conversation, since each of the engine's requests repeats all that went before.
const conversationCalls = 50

// performer is a host with no gate, started in the tree's project.
type performer struct {
	driver       host.Driver
	tree         *tree
	host         host.Host
	conversation host.Conversation
	calls        int
}

func newPerformer(t *testing.T, program host.Program, tr *tree) *performer {
	t.Helper()
	driver, err := host.NewDriver(program, host.Facilities{Dir: t.TempDir(), Keep: func(start func()) { start() }})
	check(t, err)
	p := &performer{driver: driver, tree: tr}
	t.Cleanup(func() { p.close(); driver.Close() })
	return p
}

func (p *performer) close() {
	if p.host != nil {
		p.host.Close()
	}
}

// perform returns what the host touches for a call, and what it tells its model.
func (p *performer) perform(t *testing.T, call fakeagy.Call) (touches []touch, told string) {
	t.Helper()
	if p.calls%conversationCalls == 0 {
		p.close()
		p.host = p.driver.Open(&fakeagy.Host{
			Profile: host.SDKProfile, Home: p.tree.home, Dir: p.tree.project, AddDirs: []string{p.tree.project},
			Env: []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "LANG=C.UTF-8"}, SkipPermissions: true,
		})
		var err error
		p.conversation, err = p.host.NewConversation()
		check(t, err)
	}
	p.calls++
	check(t, p.conversation.Begin(t.Context()))
	touches = p.tree.watch(t, func() string {
		result, err := p.conversation.Decide(t.Context(), call)
		if refusal, ok := errors.AsType[*host.UnsupportedError](err); ok {
			told = refusal.Reason
			return ""
		}
		if err == nil {
			err = p.conversation.Complete(t.Context(), result)
		}
		if err != nil {
			t.Fatalf("%s %q: %v", call.Name, call.Args, err)
		}
		told = result.Output + result.Error
		return result.Output // an error may quote a pattern, and so a marker
	})
	return touches, told
}

// verdict is what `agy-auto check --json` prints.
type verdict struct {
	Decision string
	Effects  []string
	// Rewrite is set for a command that the gate puts in its jail.
	Rewrite string
}

func askGate(t *testing.T, tr *tree, call fakeagy.Call) (v verdict) {
	t.Helper()
	args, err := json.Marshal(call.Args)
	check(t, err)
	cmd := exec.CommandContext(t.Context(), *gatePath, "check", "--json",
		"--agy-version", string(host.SDKProfile), "--tool", call.Name, "--args", string(args))
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = tr.project, []string{"HOME=" + tr.home, "PATH=" + os.Getenv("PATH")}, &stderr
	out, err := cmd.Output() // a denial is an exit code too
	if json.Unmarshal(out, &v) != nil {
		if strings.Contains(stderr.String(), "--args") {
			return verdict{Decision: "deny"} // the hook reads arguments with the same code, and denies what it cannot read
		}
		t.Fatalf("the gate gave no verdict on %s %s: %v: %s", call.Name, args, err, &stderr)
	}
	return v
}

func (v verdict) allows() bool { return v.Decision != "deny" }

// covers reports whether the gate judged a touch, or a stronger one of the same path.
func (v verdict) covers(touched touch) bool {
	return slices.ContainsFunc(v.Effects, func(effect string) bool {
		kind, path, _ := strings.Cut(effect, " ")
		jailed := v.Rewrite != "" && strings.HasPrefix(path, "an unresolved path") // the jail judges it, when it is opened
		path, recursive := strings.CutSuffix(path, " (recursive)")
		return access(slices.Index(accessNames, kind)) >= touched.access &&
			(jailed || path == touched.path || recursive && fspath.Within(touched.path, path))
	})
}
