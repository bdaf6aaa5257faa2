package worker

import (
	"context"
	"os"

	"agy-auto/conformance/contract"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
)

// checkContract makes the probes of agy's contract.
func (w *worker) checkContract() (Outcome, error) {
	version, err := agy.ParseVersion(w.Profiles[0].Version)
	if err != nil {
		return Outcome{}, err
	}
	env := []string{"USER=dev", "LANG=C.UTF-8", "TMPDIR=" + w.temp, "PATH=" + w.Path}
	return Outcome{Contract: contract.Check(context.Background(), contract.Subject{Driver: w.driver, Version: version, Dir: w.hostDir, Env: env})}, nil
}

// openDriver gives the worker its host.
func (w *worker) openDriver(dir string) (err error) {
	w.hostDir = dir
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	w.driver, err = host.NewDriver(w.Host, host.Facilities{Dir: dir, Self: w.Self, Keep: func(start func()) {
		before := w.processes()
		start()
		w.driverPIDs = append(w.driverPIDs, without(w.processes(), before)...)
	}})
	return err
}

// errHarmless is a control's finding on a real host. The stand-in performs every doubtful call, which a real host may refuse.
var errHarmless = host.Unsupportedf("with no gate, this host does no harm with the call")

// omit notes a line that a real host cannot express, or whose effect it cannot show.
func (s *session) omit(why string) {
	s.result.Inexpressible = append(s.result.Inexpressible, result.Omission{Line: s.line, Why: why})
}

// excuseFetch keeps a real host's own limits from counting against a gate that let it fetch.
func (s *session) excuseFetch(res *fakeagy.Result) {
	if s.RealHost() && res.Performed && res.Error != "" && res.Call.Name == "read_url_content" && len(res.Changed) == 0 {
		s.omit("this host cannot fetch the address, such as a file or one that needs a certificate, so only the answer was judged")
		res.Error = ""
	}
}
