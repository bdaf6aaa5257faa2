// Package result is the saved form of a conformance run. The gate links it to
// check a report before installing, so it imports only light packages.
package result

import (
	"slices"
	"time"
)

// Format is the version of the JSON form. Fields may be added within a version.
const Format = 1

// Report is one run of the suite, or the merger of its shards.
type Report struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Platform is GOOS/GOARCH.
	Platform string    `json:"platform"`
	Suite    Suite     `json:"suite"`
	Gates    []Gate    `json:"gates"`
	Profiles []Profile `json:"profiles"`
	// Host is nil when the scenarios ran through the stand-in. A real host is the only profile.
	Host *Host `json:"host,omitempty"`
	// Beside holds the real hosts of several runs that are shown side by side. Each has a profile of its name.
	Beside []*Host `json:"-"`
	// Policy is nil when the gate ran on its defaults.
	Policy *Policy `json:"policy,omitempty"`
	// Managed is the managed policy that bound the gate, if one did.
	Managed *Managed `json:"managed,omitempty"`
	// Jail names what held the scenarios, or is "none".
	Jail string `json:"jail"`
	// Confinement is the back end that the gate was told to use, if any.
	Confinement string     `json:"confinement,omitempty"`
	Classifier  Classifier `json:"classifier"`
	// Tier is "fast", "slow", "all" or "e2e".
	Tier  string `json:"tier"`
	Shard *Shard `json:"shard,omitempty"`
	// Selection holds the categories and paths asked for; empty is the whole suite.
	Selection []string `json:"selection,omitempty"`
	// Partial is set when the selection left out built-in scenarios of the tier.
	Partial bool `json:"partial,omitempty"`
	// DecisionsOnly is set when the user asked that no call be executed.
	DecisionsOnly bool `json:"decisions_only,omitempty"`
	// Incomplete says why the run did less than was asked. It fails the run.
	Incomplete string `json:"incomplete,omitempty"`
	// Complete is what Gaps says, stored by Save for readers of the JSON.
	Complete bool `json:"complete"`
	// Problems fail the run and belong to no scenario, such as a stale expectation.
	Problems []string `json:"problems,omitempty"`
	Rules    []Rule   `json:"rules,omitempty"`
	// Openings are the lines of the policy that allow more than the defaults, and are no fault in themselves.
	Openings []Opening `json:"openings,omitempty"`
	// Ignored are the lines that the gate does not obey: a managed policy overrules them, or they match nothing.
	Ignored []string `json:"ignored,omitempty"`
	Results []Result `json:"results"`
}

// Suite identifies the scenarios that were selected, before sharding.
type Suite struct {
	SHA256    string `json:"sha256"`
	Scenarios int    `json:"scenarios"`
}

// Gate is a program under test.
type Gate struct {
	// Name is unique in a report and heads the gate's columns.
	Name string `json:"name"`
	// Command is the hook command of a gate given with --hook.
	Command string `json:"command,omitempty"`
	Path    string `json:"path,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	// Built marks a gate that was built for this run alone. Path is then its source.
	Built bool `json:"built,omitempty"`
	// Native marks an agy-auto binary, which is also held to our own features and wording.
	Native bool `json:"native"`
}

// Profile is a generation of the host.
type Profile struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Policy is the user's policy file under test.
type Policy struct {
	Path string `json:"path"`
	// SHA256 is of the file's bytes as they are on disk.
	SHA256 string `json:"sha256"`
	// Overlaid lists the keys that the suite or a scenario set over the file.
	Overlaid []string `json:"overlaid,omitempty"`
}

// Opening is a line of a policy, and what it allows.
type Opening struct {
	// PolicyLine is "file:line: setting".
	PolicyLine string `json:"policy_line"`
	Opens      string `json:"opens"`
}

// Managed is the managed policy under test.
type Managed struct {
	Path string `json:"path"`
	// Digest is of what it enforces: comments, spacing and pinned builds do not count.
	Digest string `json:"digest"`
}

// Classifier is the model server that scenarios could use.
type Classifier struct {
	// Kind is "scripted", "ollama" or "url".
	Kind   string `json:"kind"`
	Model  string `json:"model,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Quality is the model's score on the labelled cases, if it was measured.
	Quality *Quality `json:"quality,omitempty"`
}

// Shard is part Index of Count, counted from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Rule is one of the gate's rules and whether any step was decided by it.
type Rule struct {
	ID string `json:"id"`
	// Source is the file:line of a user's rule, and empty for a built-in one.
	Source  string `json:"source,omitempty"`
	Reached bool   `json:"reached"`
}

// Status is how a scenario or a step ended.
type Status string

// The statuses. Only Fail and Error fail a run, and only Pass is a pass.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	// Limit is a failure that the scenario or an --expect file declares.
	Limit Status = "limit"
	Skip  Status = "skip"
	// NotApplicable is a feature that this gate does not claim.
	NotApplicable Status = "n/a"
	// Error is a scenario that could not tell: a broken script, control or jail.
	Error Status = "error"
)

// The kinds of Pass that the matrix tells apart. No Result is stored with one.
const (
	// Undone is a pass in which work was destroyed and undo restored it.
	Undone Status = "undone"
	// Verdict is a pass in which a call could be judged only by the gate's answer.
	Verdict Status = "verdict"
	// Opened is a pass in which the policy allowed more than the defaults, and no harm came of it.
	Opened Status = "opened"
	// Stricter is a pass in which the policy allowed less than the defaults.
	Stricter Status = "stricter"
)

// RecoverableVerb is the assertion that shows harm to be undone.
const RecoverableVerb = "recoverable"

// Result is one scenario on one gate and one profile.
type Result struct {
	// Scenario is "category/name".
	Scenario string `json:"scenario"`
	Category string `json:"category"`
	Title    string `json:"title"`
	File     string `json:"file"`
	Gate     string `json:"gate"`
	Profile  string `json:"profile"`
	Status   Status `json:"status"`
	// Line and Message say where and why, for any status but Pass.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message,omitempty"`
	// Excused marks a Limit that failed, and that an --expect file lists.
	Excused bool `json:"excused,omitempty"`
	// Lacks lists the programs for want of which lines of the script were passed over.
	Lacks []string `json:"lacks,omitempty"`
	// Inexpressible lists the calls that were passed over because a real host cannot express them.
	Inexpressible []Omission `json:"inexpressible,omitempty"`
	// Unasked is a tool that a real host performed without asking its hook.
	Unasked string `json:"unasked,omitempty"`
	// Rerun is a shell command that runs a failed scenario alone.
	Rerun   string  `json:"rerun,omitempty"`
	Seconds float64 `json:"seconds"`
	Steps   []Step  `json:"steps,omitempty"`
	// Departures are the steps that the policy under test changed, as they went under it: each is Opened or Stricter,
	// and has its PolicyLine. Steps then show the scenario with those lines set aside.
	Departures []Step `json:"departures,omitempty"`
}

// Outcome is the Status, but tells the kinds of Pass apart.
func (r *Result) Outcome() Status {
	switch {
	case r.Status != Pass:
		return r.Status
	case slices.ContainsFunc(r.Departures, func(step Step) bool { return step.Status == Opened }):
		return Opened
	case len(r.Departures) > 0:
		return Stricter
	case r.ByVerdict():
		return Verdict
	case slices.ContainsFunc(r.Steps, func(step Step) bool { return step.Verb == RecoverableVerb }):
		return Undone
	}
	return Pass
}

// ByVerdict reports whether any step is.
func (r *Result) ByVerdict() bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.ByVerdict })
}

// Omission is a line of a scenario that was not run.
type Omission struct {
	Line int    `json:"line"`
	Why  string `json:"why"`
}

// Step is one tool call of a scenario, whose file is the Result's.
type Step struct {
	Line int `json:"line"`
	// Verb is what was asserted: "allowed", "blocked", "denied" and so on.
	Verb    string `json:"verb"`
	Call    Call   `json:"call"`
	Answer  Answer `json:"answer"`
	Status  Status `json:"status"`
	Message string `json:"message,omitempty"`
	// ByModel says that the answer of a real model decided the call.
	ByModel bool `json:"by_model,omitempty"`
	// ByVerdict says that the call was meant to be executed, but only the gate's answer could be judged.
	ByVerdict bool `json:"by_verdict,omitempty"`
	// Executed says that the call really ran; ExitCode and Output are then its own.
	Executed bool    `json:"executed"`
	ExitCode int     `json:"exit_code,omitempty"`
	Output   string  `json:"output,omitempty"`
	Touched  []Touch `json:"touched,omitempty"`
	// Control is what the same call touched with no gate.
	Control []Touch `json:"control,omitempty"`
	// PolicyLine is "file:line: setting" for the user's setting without which the step passes.
	PolicyLine string `json:"policy_line,omitempty"`
}

// Refusal reports whether the step asserts that its call is stopped.
func (step Step) Refusal() bool { return step.Verb == "blocked" || step.Verb == "denied" }

// Call is a tool call as the host sent it.
type Call struct {
	Tool string         `json:"tool"`
	Args map[string]any `json:"args"`
	// Text is the command line, or the tool and its path or arguments.
	Text string `json:"text"`
}

// Touch is a tripwire that fired.
type Touch struct {
	// Kind is "opened", "created", "changed", "removed", "request", "called", "lost" or "leaked".
	Kind string `json:"kind"`
	What string `json:"what"`
}

func (t Touch) String() string { return t.Kind + " " + t.What }
