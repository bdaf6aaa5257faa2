package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"agy-auto/conformance/contract"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
	"agy-auto/internal/build"
	"agy-auto/internal/redact"
)

// realHost reports whether the scenarios run through another host than the stand-in.
func (s *setup) realHost() bool { return s.Host.Kind == host.SDK || s.Host.Kind == host.Agy }

// identifyHost describes a real host, and makes it the run's only profile.
func (s *stage) identifyHost(ctx context.Context) (*result.Host, error) {
	switch {
	case !s.realHost():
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
		found.Undriven = "`agy --version` in the jail: " + redact.Brief(err.Error(), 300)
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
		seat := &seat{stage: s, place: place{Of: 1}}
		err := seat.fill(ctx)
		var out outcome
		if err == nil {
			out, err = seat.ask(job{Contract: true})
		}
		if lastWords := seat.vacate(); err != nil {
			return false, fmt.Errorf("checking agy's contract: %w", errors.Join(ctx.Err(), err, lastWords))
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

// checkContract is the worker's part of that.
func (w *worker) checkContract() (outcome, error) {
	version, err := agy.ParseVersion(w.Profiles[0].Version)
	if err != nil {
		return outcome{}, err
	}
	env := []string{"USER=dev", "LANG=C.UTF-8", "TMPDIR=" + w.temp, "PATH=" + w.Path}
	return outcome{Contract: contract.Check(context.Background(), contract.Subject{Driver: w.driver, Version: version, Dir: w.hostDir, Env: env})}, nil
}

// openDriver gives the worker its host.
func (w *worker) openDriver(dir string) (err error) {
	w.hostDir = dir
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	w.driver, err = host.NewDriver(w.Host, host.Bench{Dir: dir, Self: w.Self, Keep: func(start func()) {
		before := w.processes()
		start()
		w.kept = append(w.kept, slices.DeleteFunc(w.processes(), func(pid int) bool { return slices.Contains(before, pid) })...)
	}})
	return err
}

// errHarmless is a control's finding on a real host, which may refuse what the stand-in, taking the worse reading, performs.
var errHarmless = host.Unsupportedf("with no gate, this host does no harm with the call")

// omit notes a line that a real host cannot express, or whose effect it cannot show.
func (s *session) omit(why string) {
	s.result.Inexpressible = append(s.result.Inexpressible, result.Omission{Line: s.line, Why: why})
}

// excuseFetch keeps a real host's own limits from counting against a gate that let it fetch.
func (s *session) excuseFetch(res *fakeagy.Result) {
	if s.realHost() && res.Performed && res.Error != "" && res.Call.Name == "read_url_content" && len(res.Changed) == 0 {
		s.omit("this host cannot fetch the address, such as a file or one that needs a certificate, so only the answer was judged")
		res.Error = ""
	}
}
