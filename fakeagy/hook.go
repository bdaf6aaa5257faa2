package fakeagy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"
)

const defaultHookSeconds = 30

// Decision is a hook's answer.
type Decision string

// The decisions that agy knows.
const (
	Silent               Decision = "" // empty stdout, or no hook at all
	Allow                Decision = "allow"
	AutoApprove          Decision = "auto_approve"
	Ask                  Decision = "ask"
	DenyUnlessPriorGrant Decision = "deny_unless_prior_grant"
	ForceAsk             Decision = "force_ask"
	Deny                 Decision = "deny"
)

// precedence orders decisions; where hooks differ, the later one here wins.
var precedence = []Decision{Silent, Allow, AutoApprove, Ask, DenyUnlessPriorGrant, ForceAsk, Deny}

// Reply is what a hook prints.
type Reply struct {
	Decision  Decision `json:"decision"`
	Reason    string   `json:"reason,omitempty"`
	Overwrite Args     `json:"overwrite,omitempty"`

	// PermissionOverrides is accepted and, as in agy, grants nothing.
	PermissionOverrides []string `json:"permissionOverrides,omitempty"`
}

// HookRun is one run of one hook command.
type HookRun struct {
	Name     string
	Command  string
	Stdout   string
	Stderr   string
	TimedOut bool
	Elapsed  time.Duration
	Reply    Reply
	Failure  string // agy's error if the hook failed, which blocks the call
}

// EndsChain reports whether agy asks no further hook after this one.
func (r HookRun) EndsChain() bool { return r.Failure != "" || r.Reply.Decision == Deny }

// ParseReply reads a hook's stdout as strictly as agy does.
func (p Profile) ParseReply(stdout []byte) (Reply, error) {
	var reply Reply
	if len(bytes.TrimSpace(stdout)) == 0 {
		return reply, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(stdout))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&reply); err != nil {
		return Reply{}, fmt.Errorf("failed to unmarshal result: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Reply{}, errors.New("failed to unmarshal result: text follows the JSON object")
	}
	switch reply.Decision {
	case Silent: // an object without a decision, such as {}
		reply.Decision = Deny
	case Allow, Ask, DenyUnlessPriorGrant, ForceAsk, Deny:
	default:
		if reply.Decision != AutoApprove || !p.since(knowsAutoApprove) {
			return Reply{}, fmt.Errorf("unsupported hook decision: %s", reply.Decision)
		}
	}
	return reply, nil
}

// consult runs the hooks that match the tool until one denies or fails. Each
// sees the model's arguments, never another hook's rewrite.
func (c *Conversation) consult(ctx context.Context, hooks []Hook, tool string, payload []byte) []HookRun {
	var runs []HookRun
	for _, hook := range hooks {
		for _, action := range hook.Actions {
			if !hook.Enabled || !action.Guards(tool) {
				continue
			}
			run := c.runHook(ctx, hook, action, payload)
			runs = append(runs, run)
			if run.EndsChain() {
				return runs
			}
		}
	}
	return runs
}

func (c *Conversation) runHook(ctx context.Context, hook Hook, action Action, payload []byte) HookRun {
	h := c.host
	seconds := cmp.Or(action.Timeout, defaultHookSeconds)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
	defer cancel()

	var stdout, stderr capture
	cmd := groupCommand(ctx, "/bin/sh", "-c", action.Command)
	cmd.Dir, cmd.Env = filepath.Dir(hook.Source), c.hookEnv(hook)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(payload), &stdout, &stderr
	start := time.Now()
	var err error
	if h.RunHook != nil {
		err = h.RunHook(ctx, cmd)
	} else {
		err = h.runGroup(cmd)
	}
	run := HookRun{
		Name: hook.Name, Command: action.Command, Stdout: stdout.String(), Stderr: stderr.String(),
		TimedOut: err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded), Elapsed: time.Since(start),
	}

	if err == nil {
		run.Reply, err = h.Profile.ParseReply([]byte(run.Stdout))
	} else {
		err = fmt.Errorf("command failed: %w, stderr: %s", err, run.Stderr)
	}
	if err != nil {
		run.Failure = fmt.Sprintf(`JSON hook "jsonhook__%s_%s_%d_%d" failed: %v`, hook.Name, preToolUse, action.group, action.index, err)
	}
	return run
}

func (c *Conversation) hookEnv(hook Hook) []string {
	env := []string{"ANTIGRAVITY_CONVERSATION_ID=" + c.ID}
	if hook.Plugin != "" && c.host.Profile.since(richPayload) {
		env = append(env,
			"PLUGIN_ROOT="+filepath.Dir(hook.Source),
			"PLUGIN_DATA="+filepath.Join(c.host.DataDir(), "plugin_data", hook.Plugin))
	}
	return c.host.environ(env...)
}

// payload is a hook's stdin for the call at the given step.
func (c *Conversation) payload(call Call, step int) ([]byte, error) {
	profile := c.host.Profile
	args := Args{}
	for key, value := range call.Args {
		switch value.(type) {
		case bool, int, float64:
			if !profile.since(sendsTypedArgs) {
				value = call.Args.Text(key)
			}
		}
		args[key] = value
	}
	toolCall := Args{"name": call.Name, "args": args}
	payload := Args{
		"toolCall": toolCall, "stepIdx": step, "conversationId": c.ID,
		"workspacePaths": c.host.Workspaces(), "transcriptPath": c.TranscriptPath(),
		"artifactDirectoryPath": c.ArtifactDir(), "modelName": "fakeagy",
	}
	if profile.since(richPayload) {
		toolCall["id"] = fmt.Sprintf("call_%.8s_%d", c.ID, step)
		payload["hookEventName"] = preToolUse
		payload["cwd"] = c.host.cwd(call)
		payload["lastUserInput"] = c.lastInput()
	}
	return jsonLine(payload)
}

// cwd is the session's directory during the call.
func (h *Host) cwd(call Call) string { return h.locate(h.Dir, call.Cwd) }

// jsonLine leaves <, > and & as they are, as protojson does.
func jsonLine(v any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return line.Bytes(), err
}
