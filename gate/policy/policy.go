// Package policy holds what the user has decided: the built-in defaults, the
// files laid over them, and what they say of a path.
package policy

// Policy is every layer of settings merged. Its lists hold what the files
// add, as written; Scope joins them with the built-in ones and matches paths.
type Policy struct {
	Mode       Mode
	Workspace  Workspace
	Paths      Paths
	HardDeny   HardDeny
	FastAllow  FastAllow
	Tools      Tools
	Rules      Rules
	Rails      Rails
	Git        Git
	Confine    Confine
	Checkpoint Checkpoint
	Classifier Classifier
	Cache      Cache
	Approval   Approval
	Escalation Escalation
	Audit      Audit

	// Managed is the last managed layer, or nil.
	Managed *Managed
	// AccountHome is set under the machine's managed policy, if $HOME is another directory.
	AccountHome string

	// Files are the layers that exist, and Settings what they say, in order.
	Files    []File
	Settings []Setting
	// LeftOut says why entries of lists that allow would have matched nothing.
	LeftOut []error
}

// Default returns the policy of a user who has written none.
func Default() *Policy {
	return &Policy{
		Mode:       Enforce,
		Workspace:  Workspace{Roots: []string{"~/Workspace"}},
		Confine:    Confine{Backend: "auto", CacheMaxMB: 10240, Network: "downloads"},
		Checkpoint: Checkpoint{Mode: "on", MaxMB: 10240, MaxFileMB: 100, KeepDays: 14},
		Classifier: Classifier{
			TimeoutS: 10, MaxContextChars: 6000, CheckTask: "grey",
			Thresholds: Thresholds{OnTask: 0.6, InWorkspace: 0.8, InProject: 0.8, Safe: 0.8},
		},
		Cache:      Cache{TTLHours: 24},
		Approval:   Approval{Channel: "chat", TTLSeconds: 3600},
		Escalation: Escalation{Threshold: 3},
		Audit:      Audit{LogLines: 10, MaxMB: 50},
	}
}

// Mode says whether verdicts take effect.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	DryRun  Mode = "dry-run"
)

// Workspace says where projects live and what in and around them is special.
type Workspace struct {
	Roots     []string
	Shared    []string
	Scratch   []string
	Protected []string
	Sensitive []string
}

// Paths classes files wherever they are.
type Paths struct {
	Credential           []string
	CredentialExceptions []string
	SystemWrite          []string
	ReadableOutside      []string
}

// HardDeny names commands that never run.
type HardDeny struct {
	Commands        []string
	CommandPatterns []CommandPattern
}

// CommandPattern denies a program when a regular expression matches its arguments.
type CommandPattern struct {
	Name     string
	Args     string
	Reason   string
	Match    []string
	NotMatch []string
	// Origin is where the rule stands.
	Origin Origin
}

// FastAllow names what runs with no model and no person.
type FastAllow struct {
	Readonly       []string
	AllowedDomains []string
	// Commands are exact command lines that need neither model nor person for
	// the network or remote state. Hard denials and scope still hold.
	Commands []string
}

// Tools names tools that the gate does not know and the user trusts.
type Tools struct {
	Allow []string
}

// Rules switches built-in rules off by id.
type Rules struct {
	Off []string
}

// Rails holds the project-relative globs that the agent may not change.
type Rails struct {
	Frozen []string
}

// Confine shapes the jail.
type Confine struct {
	// Backend is "auto", "namespaces", "landlock", "seatbelt" or "none".
	Backend string
	Read    []string
	Write   []string
	// Env names secret-looking variables that confined code may see.
	Env           []string
	LoopbackPorts []int
	// CacheMaxMB bounds what jailed code has added to the build caches of all projects.
	CacheMaxMB int
	// Network is "none" (allowed domains only), "downloads" (those, and reads of package registries),
	// "registries" (anything to the common ones, too) or "all".
	Network string
}

// Checkpoint bounds what is kept for `agy-auto undo`.
type Checkpoint struct {
	// Mode is "on" or "off".
	Mode             string
	MaxMB, MaxFileMB int
	KeepDays         float64
	Exclude          []string
}

// Classifier configures the model. An empty Endpoint switches it off.
type Classifier struct {
	Endpoint string
	// API is "openai", "ollama" or "typesafe"; empty infers it from Endpoint.
	API             string
	Model           string
	APIKeyEnv       string
	TimeoutS        float64
	MaxContextChars int
	// CheckTask is "grey" (only calls that reach the classifier) or "all".
	CheckTask  string
	Thresholds Thresholds
}

// Thresholds are the least confidence in "yes" that passes each question.
type Thresholds struct {
	OnTask      float64
	InWorkspace float64
	InProject   float64
	Safe        float64
}

// Cache says how long a model's verdict is reused.
type Cache struct {
	TTLHours float64
}

// Approval says how a person releases a denied call.
type Approval struct {
	// Channel is "chat" (which accepts the terminal too) or "terminal".
	Channel string
	// TTLSeconds is a token's life: an hour at most.
	TTLSeconds float64
}

// Escalation says after how many denials of one thing the agent is told to stop.
type Escalation struct {
	Threshold int
}

// Audit configures the logs.
type Audit struct {
	LogLines int
	Dir      string
	MaxMB    int
}
