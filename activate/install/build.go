package install

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/build"
)

// Build is what is to be activated. It is held in memory, so that the bytes
// that were checked are the bytes that are installed.
type Build struct {
	Gate, Report []byte
	// Conform is agy-conform, for the plugin. It may be nil.
	Conform []byte
	// Policy is to become the user's policy. If it is nil, the user's file stays.
	Policy []byte
	// bundled is set for a build that was tested for many machines.
	bundled bool
}

// ReadBuild reads a gate, the agy-conform beside it, a report and, unless its name is empty, a policy.
func ReadBuild(gate, report, policyFile string) (b Build, err error) {
	if b.Gate, err = os.ReadFile(gate); err != nil {
		return b, err
	}
	if b.Conform, err = readOptional(filepath.Join(filepath.Dir(gate), conformName)); err != nil {
		return b, err
	}
	if bytes.Contains(b.Conform[:min(len(b.Conform), 100)], []byte(shimMark)) {
		b.Conform = nil // stored as the program, the shim would call itself
	}
	if b.Report, err = os.ReadFile(report); err != nil || policyFile == "" {
		return b, err
	}
	b.Policy, err = os.ReadFile(policyFile)
	return b, err
}

// Pin checks data against a SHA-256 that reached the user by another way.
func Pin(what string, data []byte, sha string) error {
	if got := digest(data); !strings.EqualFold(got, strings.TrimSpace(sha)) {
		return fmt.Errorf("%s has SHA-256 %s, not %q", what, got, sha)
	}
	return nil
}

// verify returns the record of a build whose report is complete, passed, and
// covers this gate and the policy with this hash.
func (b Build) verify(report *result.Report, policySHA string) (Record, error) {
	record := Record{Format: format, Platform: build.Platform, Gate: digest(b.Gate), Conform: digest(b.Conform), Policy: policySHA}
	if report.Managed != nil {
		record.Managed = report.Managed.Digest
	}
	switch host := report.Host; {
	case host == nil:
	case host.Breaches() != "":
		return record, fmt.Errorf("the report did not pass: %s breaks the contract that the gate relies on: %s", host, host.Breaches())
	case len(host.Contract) == 0 && report.Incomplete == "":
		return record, fmt.Errorf("the report is of %s, which runs no hooks.json; install from a run with --host fake or agy", host)
	}
	// A decisions-only run is the user's choice where no jail works; every other gap is refused.
	record.DecisionsOnly, report.DecisionsOnly = report.DecisionsOnly, false
	if gaps := report.Gaps(); len(gaps) > 0 {
		return record, fmt.Errorf("the report is not complete: %s", strings.Join(gaps, "; "))
	}
	if !report.Passed() {
		c := report.Count("", "", "")
		return record, fmt.Errorf("the report did not pass: %d passed, %d failed, %d errors, %d other problems", c.Passes(), c[result.Fail], c[result.Error], len(report.AllProblems()))
	}
	if err := coversGate(report, record.Gate); err != nil {
		return record, err
	}
	// A policy may give up a scenario on purpose. With none, the failure is the build's.
	if failed := excused(report); failed != "" && report.Policy == nil && report.Managed == nil {
		return record, fmt.Errorf("the report did not pass: on the default policy, --expect excused %s", failed)
	}
	return record, coversPolicy(report, policySHA)
}

// excused names the scenarios that failed and were let off by --expect.
func excused(report *result.Report) string {
	var names []string
	for _, r := range report.Results {
		if r.Excused && !slices.ContainsFunc(report.Gates, func(g result.Gate) bool { return g.Name == r.Gate && !g.Native }) {
			names = append(names, r.Scenario)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// coversHost refuses a report in which the gate never rewrote or granted a call, where this agy lets it.
func coversHost(report *result.Report, host agy.Version) error {
	for _, profile := range report.Profiles {
		tested, _ := agy.ParseVersion(profile.Version) // An unknown release honours nothing.
		if tested.HonoursAllOf(host) {
			return nil
		}
	}
	return fmt.Errorf("the report covers only releases of agy that can do less than your %s; run the suite without --profile", host)
}

func coversGate(report *result.Report, sha string) error {
	if slices.ContainsFunc(report.Gates, func(g result.Gate) bool { return g.Native && g.SHA256 == sha }) {
		return nil
	}
	for _, gate := range report.Gates {
		if gate.Native {
			return fmt.Errorf("the report covers another build, %s at %s, and this one is %s; run `install` from that build, or test this one", Short(gate.SHA256), gate.Path, Short(sha))
		}
	}
	return fmt.Errorf("the report covers only --hook commands, not a build of %s", gateName)
}

func coversPolicy(report *result.Report, sha string) error {
	switch tested := report.Policy; {
	case tested == nil && sha == "", tested != nil && tested.SHA256 == sha:
		return nil
	case strings.Contains(sha, "+"):
		return fmt.Errorf("%s lays a second policy over yours, and no report covers the two together; unset it", agy.EnvPolicy)
	case tested == nil:
		return fmt.Errorf("the report covers the default policy, but you have your own (%s); test it with `agy-conform run --policy FILE --json REPORT`", Short(sha))
	default:
		return fmt.Errorf("the report covers the policy %s (%s), which is not the one in force; pass that file with --policy, or test yours", tested.Path, Short(tested.SHA256))
	}
}

// PolicyDigest identifies the policy in force: empty for the defaults, else the
// SHA-256 of the user's file and of the one that AGY_AUTO_POLICY names.
func (s Store) PolicyDigest() (string, error) {
	user, err := readOptional(s.Home.PolicyFile())
	if err != nil {
		return "", err
	}
	return layeredDigest(user)
}

func layeredDigest(user []byte) (string, error) {
	file := os.Getenv(agy.EnvPolicy)
	if file == "" {
		return digest(user), nil
	}
	extra, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", agy.EnvPolicy, err)
	}
	if digest(extra) == digest(user) {
		return digest(user), nil
	}
	return strings.TrimPrefix(digest(user)+"+"+digest(extra), "+"), nil
}

// tested is a build that has been checked against its report.
type tested struct {
	Build
	record Record
	report *result.Report
	// policyText is the user's policy once the build is active, or nil.
	policyText []byte
	policy     *policy.Policy
	// untestedPolicy is set if the user's policy stays though the report does not cover it.
	untestedPolicy bool
}

func (s Store) test(b Build) (t tested, err error) {
	// A repair is run from the spare, which has no agy-conform beside it.
	if active, _ := s.Active(); b.Conform == nil && active.Gate == digest(b.Gate) {
		if conform, _ := readOptional(filepath.Join(active.Dir, conformName)); digest(conform) == active.Conform {
			b.Conform = conform
		}
	}
	t = tested{Build: b, policyText: b.Policy}
	if t.policyText == nil {
		if t.policyText, err = readOptional(s.Home.PolicyFile()); err != nil {
			return t, err
		}
	}
	sha, err := layeredDigest(t.policyText)
	if err != nil {
		return t, err
	}
	if t.report, err = result.Parse("the report", b.Report); err != nil {
		return t, err
	}
	if t.policy, err = s.managedPolicy(); err != nil {
		return t, err
	}
	// One bundle serves a team whose members each have a policy, since none of those can loosen the managed one.
	if t.untestedPolicy = b.bundled && sha != "" && b.Policy == nil && t.policy.Managed != nil; t.untestedPolicy {
		sha = ""
	}
	if t.record, err = b.verify(t.report, sha); err != nil {
		return t, err
	}
	if err := cmp.Or(accepted(t.policy.Managed, b.Gate), coversManaged(t.report, t.policy.Managed)); err != nil {
		return t, err
	}
	return t, t.policy.Lay(s.Home.PolicyFile(), policy.UserLayer, t.policyText)
}
