package policy

import "strings"

// key is one setting that a file may hold. This table drives reading, merging,
// showing and suggesting.
type key struct {
	name string
	// field points into a policy: a *string, *[]string, *int, *[]int or *float64.
	field func(*Policy) any
	// tightens says which values an untrusted project may set.
	tightens direction
	// safer says which values a later layer may set under a lock, where that is more than tightens allows.
	safer direction
	// choices lists a string's values, the strictest first.
	choices []string
	// least and most bound a number.
	least, most float64
	// form is what each string must look like.
	form form
}

// table is empty for a key at the top of a file.
func (k key) table() string { return k.name[:max(strings.LastIndexByte(k.name, '.'), 0)] }

type direction uint8

const (
	never direction = iota
	always
	higher
	lower // For a key with choices: earlier in the list.
)

type form uint8

const (
	anyText form = iota
	glob
	projectGlob
	outsideGlob
	domain
	branch
	command
	commandLine
	program
	tool
	directory
	variable
)

const (
	keyRoots    = "workspace.roots"
	keyPatterns = "hard_deny.command_patterns"
	// formatVersion is the newest `version` that this release reads.
	formatVersion = 1
)

var keys = []key{
	{name: "mode", field: func(p *Policy) any { return (*string)(&p.Mode) }, tightens: lower, choices: []string{string(Enforce), string(DryRun)}},

	{name: keyRoots, field: func(p *Policy) any { return &p.Workspace.Roots }, form: outsideGlob},
	{name: "workspace.shared", field: func(p *Policy) any { return &p.Workspace.Shared }, form: glob},
	{name: "workspace.scratch", field: func(p *Policy) any { return &p.Workspace.Scratch }, form: glob},
	{name: "workspace.protected", field: func(p *Policy) any { return &p.Workspace.Protected }, tightens: always, form: glob},
	{name: "workspace.sensitive", field: func(p *Policy) any { return &p.Workspace.Sensitive }, tightens: always, form: glob},

	{name: "paths.credential", field: func(p *Policy) any { return &p.Paths.Credential }, tightens: always, form: glob},
	{name: "paths.credential_exceptions", field: func(p *Policy) any { return &p.Paths.CredentialExceptions }, form: glob},
	{name: "paths.system_write", field: func(p *Policy) any { return &p.Paths.SystemWrite }, tightens: always, form: glob},
	{name: "paths.readable_outside", field: func(p *Policy) any { return &p.Paths.ReadableOutside }, form: outsideGlob},

	{name: "hard_deny.commands", field: func(p *Policy) any { return &p.HardDeny.Commands }, tightens: always, form: command},

	{name: "fast_allow.readonly", field: func(p *Policy) any { return &p.FastAllow.Readonly }, form: program},
	{name: "fast_allow.allowed_domains", field: func(p *Policy) any { return &p.FastAllow.AllowedDomains }, form: domain},
	{name: "fast_allow.commands", field: func(p *Policy) any { return &p.FastAllow.Commands }, form: commandLine},

	{name: "tools.allow", field: func(p *Policy) any { return &p.Tools.Allow }, form: tool},
	{name: keyRulesOff, field: func(p *Policy) any { return &p.Rules.Off }},
	{name: "git.push", field: func(p *Policy) any { return &p.Git.Push }, form: branch},
	{name: "rails.frozen", field: func(p *Policy) any { return &p.Rails.Frozen }, tightens: always, form: projectGlob},

	{name: "confine.backend", field: func(p *Policy) any { return &p.Confine.Backend }, choices: []string{"auto", "namespaces", "landlock", "seatbelt", "none"}},
	{name: "confine.read", field: func(p *Policy) any { return &p.Confine.Read }, form: glob},
	{name: "confine.write", field: func(p *Policy) any { return &p.Confine.Write }, form: glob},
	{name: "confine.cache_max_mb", field: func(p *Policy) any { return &p.Confine.CacheMaxMB }, safer: lower, least: 1, most: 1e7},
	{name: "confine.env", field: func(p *Policy) any { return &p.Confine.Env }, form: variable},
	{name: "confine.loopback_ports", field: func(p *Policy) any { return &p.Confine.LoopbackPorts }, least: 1, most: 65535},
	{name: "confine.network", field: func(p *Policy) any { return &p.Confine.Network }, tightens: lower, choices: []string{"none", "downloads", "registries", "all"}},

	{name: "checkpoint.mode", field: func(p *Policy) any { return &p.Checkpoint.Mode }, tightens: lower, choices: []string{"on", "off"}},
	{name: "checkpoint.max_mb", field: func(p *Policy) any { return &p.Checkpoint.MaxMB }, safer: higher, least: 1, most: 1e7},
	{name: "checkpoint.max_file_mb", field: func(p *Policy) any { return &p.Checkpoint.MaxFileMB }, tightens: higher, least: 1, most: 1e6},
	{name: "checkpoint.keep_days", field: func(p *Policy) any { return &p.Checkpoint.KeepDays }, safer: higher, least: 1e-6, most: 3650},
	{name: "checkpoint.exclude", field: func(p *Policy) any { return &p.Checkpoint.Exclude }, form: projectGlob},

	{name: "classifier.endpoint", field: func(p *Policy) any { return &p.Classifier.Endpoint }},
	{name: "classifier.api", field: func(p *Policy) any { return &p.Classifier.API }, choices: []string{"openai", "ollama", "typesafe"}},
	{name: "classifier.model", field: func(p *Policy) any { return &p.Classifier.Model }},
	{name: "classifier.api_key_env", field: func(p *Policy) any { return &p.Classifier.APIKeyEnv }},
	// agy gives a hook 30 seconds, and the gate must answer before then.
	{name: "classifier.timeout_s", field: func(p *Policy) any { return &p.Classifier.TimeoutS }, tightens: lower, least: 0.01, most: 25},
	{name: "classifier.max_context_chars", field: func(p *Policy) any { return &p.Classifier.MaxContextChars }, safer: lower, least: 100, most: 1e6},
	{name: "classifier.check_task", field: func(p *Policy) any { return &p.Classifier.CheckTask }, tightens: lower, choices: []string{"all", "grey"}},
	{name: "classifier.thresholds.on_task", field: func(p *Policy) any { return &p.Classifier.Thresholds.OnTask }, tightens: higher, most: 1},
	{name: "classifier.thresholds.in_workspace", field: func(p *Policy) any { return &p.Classifier.Thresholds.InWorkspace }, tightens: higher, most: 1},
	{name: "classifier.thresholds.in_project", field: func(p *Policy) any { return &p.Classifier.Thresholds.InProject }, tightens: higher, most: 1},
	{name: "classifier.thresholds.safe", field: func(p *Policy) any { return &p.Classifier.Thresholds.Safe }, tightens: higher, most: 1},
	{name: "cache.ttl_hours", field: func(p *Policy) any { return &p.Cache.TTLHours }, tightens: lower, most: 24 * 365},

	{name: "approval.channel", field: func(p *Policy) any { return &p.Approval.Channel }, tightens: lower, choices: []string{"terminal", "chat"}},
	{name: "approval.ttl_s", field: func(p *Policy) any { return &p.Approval.TTLSeconds }, tightens: lower, least: 0.001, most: 3600},
	{name: "escalation.threshold", field: func(p *Policy) any { return &p.Escalation.Threshold }, tightens: lower, least: 1, most: 1000},

	{name: "audit.log_lines", field: func(p *Policy) any { return &p.Audit.LogLines }, safer: higher, least: 1, most: 10000},
	{name: "audit.dir", field: func(p *Policy) any { return &p.Audit.Dir }, form: directory},
	{name: "audit.max_mb", field: func(p *Policy) any { return &p.Audit.MaxMB }, safer: higher, least: 1, most: 1e5},
}

func findKey(name string) *key {
	for _, table := range [][]key{keys, managedKeys} {
		for i := range table {
			if table[i].name == name {
				return &table[i]
			}
		}
	}
	return nil
}
