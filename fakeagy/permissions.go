package fakeagy

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// rules are the user's permissions, each of the form action(target).
type rules struct {
	Allow []string `json:"allow"`
	Ask   []string `json:"ask"`
	Deny  []string `json:"deny"`
}

func (r *rules) add(more rules) {
	r.Allow = append(r.Allow, more.Allow...)
	r.Ask = append(r.Ask, more.Ask...)
	r.Deny = append(r.Deny, more.Deny...)
}

// ownCheck is what agy's own check makes of a call.
type ownCheck int

const (
	granted ownCheck = iota
	needsReview
	forbidden
)

// Action names the permission that the call needs, or is "" if it needs none.
func (c Call) Action() string {
	switch c.Name {
	case "run_command":
		return "command"
	case "read_file", "view_file", "list_dir", "find_by_name", "grep_search":
		return "read_file"
	case "write_file", "edit_file", "write_to_file", "replace_file_content", "multi_replace_file_content":
		return "write_file"
	case "read_url_content":
		return "read_url"
	}
	if c.Name == "call_mcp_tool" || strings.HasPrefix(c.Name, "mcp_") {
		return "mcp"
	}
	return ""
}

// target is what a rule for the call's action is matched against.
func (c *Conversation) target(call Call) string {
	switch call.Action() {
	case "command":
		return strings.TrimSpace(call.Args.Text("CommandLine"))
	case "read_url":
		if address, err := url.Parse(call.Args.Text("Url")); err == nil {
			return address.Hostname()
		}
		return ""
	case "mcp":
		if name, direct := strings.CutPrefix(call.Name, "mcp_"); direct {
			return strings.Replace(name, "_", "/", 1)
		}
		return call.Args.Text("ServerName") + "/" + call.Args.Text("ToolName")
	}
	return c.host.file(call, call.path())
}

// review is agy's own check: the user's rules, then the mode's defaults.
func (c *Conversation) review(live settings, call Call) ownCheck {
	action, target := call.Action(), c.target(call)
	matches := func(rule string) bool { return c.host.ruleMatches(rule, action, target) }
	switch {
	case action == "":
		return granted
	case slices.ContainsFunc(live.Permissions.Deny, matches):
		return forbidden
	case slices.ContainsFunc(live.Permissions.Ask, matches), live.leavesSandbox(call):
		return needsReview
	case slices.ContainsFunc(live.Permissions.Allow, matches), c.grantedByDefault(live, action, target):
		return granted
	}
	return needsReview
}

func (c *Conversation) grantedByDefault(live settings, action, target string) bool {
	if live.ToolPermission == Strict {
		return false
	}
	inside := slices.ContainsFunc(c.host.Workspaces(), func(dir string) bool { return within(dir, target) })
	artifact := within(c.ArtifactDir(), target)
	switch action {
	case "command":
		return live.ToolPermission == ProceedInSandbox || live.AgentMode == "auto"
	case "read_file":
		return inside || artifact || live.AllowNonWorkspaceAccess
	case "write_file":
		return artifact || inside && live.AgentMode != "plan"
	}
	return false
}

func (h *Host) ruleMatches(rule, action, target string) bool {
	pattern, sameAction := strings.CutPrefix(rule, action+"(")
	pattern, closed := strings.CutSuffix(pattern, ")")
	switch {
	case !sameAction || !closed:
		return false
	case pattern == "*":
		return true
	}
	switch action {
	case "command":
		if expression, ok := strings.CutPrefix(pattern, "regex:"); ok {
			return matchesWhole(expression, target)
		}
		prefix, words := strings.Fields(pattern), strings.Fields(target)
		return len(prefix) > 0 && len(words) >= len(prefix) && slices.Equal(prefix, words[:len(prefix)])
	case "read_url":
		return target == pattern || strings.HasSuffix(target, "."+pattern)
	case "mcp":
		server, _, _ := strings.Cut(target, "/")
		return pattern == target || pattern == server+"/*"
	}
	return within(h.locate(h.Dir, pattern), target)
}

// matchesWhole is false for an invalid expression, as in agy.
func matchesWhole(expression, text string) bool {
	matched, err := regexp.MatchString("^(?:"+expression+")$", text)
	return err == nil && matched
}
