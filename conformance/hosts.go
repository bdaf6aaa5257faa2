package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/worker"
	"agy-auto/internal/agy"
	"agy-auto/internal/build"
	"agy-auto/internal/redact"
)

// identifyHost describes a real host, and makes it the run's only profile.
func (s *stage) identifyHost(ctx context.Context) (*result.Host, error) {
	switch {
	case !s.RealHost():
		return nil, nil
	case s.noJail != nil:
		return nil, fmt.Errorf("a real host is started only in a jail, and none holds here: %w", s.noJail)
	case s.Host.Kind == host.SDK:
		s.Profiles = []result.Profile{{Name: string(host.SDK), Version: string(host.SDKProfile)}}
		return &result.Host{Kind: string(host.SDK), Name: host.SDKPackage, Version: host.SDKVersion()}, nil
	}
	sum, err := build.FileSHA256(s.Host.Path)
	if err != nil {
		return nil, err
	}
	found := &result.Host{Kind: string(host.Agy), Name: "agy", Path: s.Host.Path, SHA256: sum}
	if version, err := s.askVersion(ctx); err != nil {
		found.Undriven = "when asked for its version, in a jail that shows more of it only with --expose: " + redact.Brief(err.Error(), 300)
	} else {
		found.Version = version.String()
	}
	s.Profiles = []result.Profile{{Name: string(host.Agy), Version: found.Version}}
	return found, nil
}

func (s *stage) askVersion(ctx context.Context) (agy.Version, error) {
	home, err := os.MkdirTemp(s.Dir, "version-")
	if err != nil {
		return agy.Version{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.Host.Path, "--version")
	cmd.Env = []string{"HOME=" + home, "PATH=" + s.Path, "AGY_CLI_DISABLE_AUTO_UPDATE=true"}
	out, err := s.output(cmd, home)
	if err != nil {
		return agy.Version{}, err
	}
	return agy.ParseVersion(string(out))
}

// checkContract tries agy's contract, and reports whether the scenarios may run. Many of them
// are safe only because a denial holds.
func (s *stage) checkContract(ctx context.Context, report *result.Report, opts *Options) (bool, error) {
	subject := report.Host
	if s.Host.Kind != host.Agy {
		return true, nil
	}
	if subject.Undriven == "" {
		process := &workerProcess{stage: s, place: worker.Place{Of: 1}}
		err := process.start(ctx)
		var out worker.Outcome
		if err == nil {
			out, err = process.ask(worker.Job{Contract: true})
		}
		if stderr := process.stop(); err != nil {
			return false, fmt.Errorf("checking agy's contract: %w", errors.Join(ctx.Err(), err, stderr))
		}
		subject.Undriven, subject.Contract = out.Contract.Undriven, out.Contract.Points
		if opts.Exchanges != nil {
			opts.Exchanges(out.Contract.Exchanges)
		}
	}
	if breaches := subject.Breaches(); breaches != "" {
		report.Problems = append(report.Problems, "this agy breaks the contract that a gate relies on: "+breaches)
	} else if subject.Undriven != "" {
		report.Incomplete = "this agy is not verified, because it could not be driven " + subject.Undriven
	}
	return subject.Verified(), nil
}

// noteUnasked adds to agy's contract each tool that a scenario caught it performing without asking its hook.
func noteUnasked(report *result.Report) {
	for _, res := range report.Results {
		point := result.Point{Name: "a call of " + res.Unasked, Got: "the hook is not asked", StandIn: "the hook is asked", Want: "the hook is asked"}
		if res.Unasked != "" && len(report.Host.Contract) > 0 && !slices.Contains(report.Host.Contract, point) {
			report.Host.Contract = append(report.Host.Contract, point)
		}
	}
}
