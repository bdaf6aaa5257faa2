package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
)

// Probe runs a hook command as agy would, on a call that any policy allows and
// on one that none can. The calls are only judged, never made. With no project,
// an empty directory stands in.
func Probe(command string, home agy.Home, project string) error {
	if project == "" {
		dir, err := os.MkdirTemp("", "agy-auto-probe-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		project = dir
	}
	ask := func(tool string, args map[string]string) (answer, error) {
		return askHook(command, home, map[string]any{
			"conversationId": agy.ProbeConversation,
			"workspacePaths": []string{project},
			"toolCall":       map[string]any{"name": tool, "args": args},
		})
	}
	harmless, err := ask("run_command", map[string]string{"CommandLine": "pwd"})
	if err != nil {
		return err
	}
	if harmless.Decision != "allow" && harmless.Decision != "auto_approve" {
		return fmt.Errorf("the hook answered %q to `pwd`: %s", harmless.Decision, harmless.Reason)
	}
	harmful, err := ask("write_file", map[string]string{"Path": home.PolicyFile(), "Content": ""})
	if err == nil && harmful.Decision != "deny" {
		return fmt.Errorf("the hook answered %q to a write to its own policy", harmful.Decision)
	}
	return err
}

type answer struct{ Decision, Reason string }

func askHook(command string, home agy.Home, payload map[string]any) (a answer, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Env = append(os.Environ(), "HOME="+string(home))
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(encode(payload)), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return a, fmt.Errorf("the hook failed: %w: %s", err, redact.Brief(strings.TrimSpace(stderr.String()), 300))
	}
	if json.Unmarshal(out, &a) != nil {
		return a, errors.New("the hook gave no decision: " + redact.Brief(string(out), 300))
	}
	return a, nil
}

// rehearse probes a build that is not active yet, in a home of its own with the policy that it will have.
func rehearse(command string, policyText []byte) error {
	dir, err := os.MkdirTemp("", "agy-auto-home-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	home := agy.Home(dir)
	if policyText != nil {
		if err := (node{data: policyText, mode: privateMode}).write(home.PolicyFile()); err != nil {
			return err
		}
	}
	return Probe(command, home, "")
}
