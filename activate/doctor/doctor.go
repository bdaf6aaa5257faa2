// Package doctor checks that an installed gate really guards agy. Each finding comes with its fix.
package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"agy-auto/activate/install"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// Level says how much a finding matters.
type Level string

// The levels. Warn and Fail are findings, and Fail also stops `agy-auto run`.
const (
	OK   Level = "ok"
	Note Level = "note"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Finding is the outcome of a check.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Unanswered marks a failure to find out, as when agy is not signed in yet.
	Unanswered bool `json:"-"`
}

func (f Finding) String() string {
	lines := []string{fmt.Sprintf("%-4s  %-12s  %s", f.Level, f.Check, redact.Line(f.Message))}
	label := "fix:"
	for fix := range strings.Lines(f.Fix) {
		lines = append(lines, fmt.Sprintf("%24s %s", label, redact.Line(strings.TrimSuffix(fix, "\n"))))
		label = ""
	}
	return strings.Join(lines, "\n")
}

// Healthy reports whether there is nothing to mend.
func Healthy(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Warn || f.Level == Fail })
}

// Refuted returns the first finding which shows that the gate does not guard agy.
func Refuted(findings []Finding) (Finding, bool) {
	for _, f := range findings {
		if f.Level == Fail && !f.Unanswered {
			return f, true
		}
	}
	return Finding{}, false
}

// Subject is what is examined.
type Subject struct {
	Home agy.Home
	// Project is a resolved directory, or empty.
	Project string
	Launch  Launch
}

// Launch is how agy is about to be started.
type Launch struct {
	Dir string
	// Flags are those of agy's that bear on which hooks it loads.
	Flags      []string
	Workspaces []string
	Agent      string
	// Unchecked means that agy may run whatever no hook denies, whatever mode is saved.
	Unchecked bool
}

// exam holds what the checks share.
type exam struct {
	Subject
	store     install.Store
	ledger    install.Ledger
	active    install.Generation
	intact    func() error
	where     policy.Where
	policy    *policy.Policy
	policyErr error
	host      func() (host, error)
}

type check struct {
	name string
	run  func(*exam) []Finding
}

// The checks, in the order in which they are shown. Preflight and Activation take the first few.
var checks = []check{
	{"answers", (*exam).answers},
	{"loaded", (*exam).loaded},
	{"build", (*exam).build},
	{"registration", (*exam).registration},
	{"policy", (*exam).policyInForce},
	{"managed", (*exam).managed},
	{"agy", (*exam).version},
	{"contract", (*exam).contract},
	{"mode", (*exam).mode},
	{"agents", (*exam).agents},
	{"jail", (*exam).jail},
	{"project", (*exam).project},
	{"sandbox", (*exam).sandbox},
	{"spare", (*exam).spare},
	{"classifier", (*exam).classifier},
	{"path", (*exam).path},
}

// All runs every check.
func All(subject Subject) []Finding { return examine(subject, checks) }

// Preflight runs the checks that decide whether agy may start, and whether it can then build and test.
func Preflight(subject Subject) []Finding { return examine(subject, through("jail")) }

// Activation checks that the registered command answers and, if agy is here, that agy loads it.
func Activation(home agy.Home) []Finding {
	last := "loaded"
	if _, err := agy.FindProgram(); err != nil {
		last = "answers"
	}
	return examine(Subject{Home: home}, append(through(last), checks[len(checks)-1]))
}

func through(name string) []check {
	return slices.Clone(checks[:slices.IndexFunc(checks, func(c check) bool { return c.name == name })+1])
}

// examine runs the checks side by side, since agy takes seconds to answer.
func examine(subject Subject, checks []check) []Finding {
	e := &exam{Subject: subject, store: install.Store{Home: subject.Home}, host: sync.OnceValues(findHost)}
	var err error
	if e.active, err = e.store.Active(); err == nil {
		e.ledger, err = e.store.Ledger()
	}
	if err != nil {
		const fix = "test a build with `agy-conform run --json report.json`, then run `agy-auto install --report report.json`"
		return []Finding{{Check: "build", Level: Fail, Message: err.Error(), Fix: fix}}
	}
	e.intact = sync.OnceValue(e.active.Verify)
	e.where = policy.Locate(e.Home, os.Getenv)
	if e.Project != "" {
		e.where.Projects = []string{e.Project}
	}
	if e.policy, e.policyErr = policy.Load(e.where); e.policyErr != nil {
		e.policy = policy.Default()
	}

	results := make([][]Finding, len(checks))
	var group sync.WaitGroup
	for i, c := range checks {
		group.Go(func() {
			results[i] = c.run(e)
			for j := range results[i] {
				results[i][j].Check = c.name
			}
		})
	}
	group.Wait()
	return slices.Concat(results...)
}

func found(level Level, message, fix string) []Finding {
	return []Finding{{Level: level, Message: message, Fix: fix}}
}

func unanswered(message, fix string) []Finding {
	return []Finding{{Level: Fail, Message: message, Fix: fix, Unanswered: true}}
}

func ok(format string, args ...any) []Finding { return found(OK, fmt.Sprintf(format, args...), "") }

// reinstall is the command that repairs an installation.
func (e *exam) reinstall() string {
	return "`agy-auto install --report " + text.Quote(e.active.Report()) + "`"
}
