package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/internal/build"
	"agy-auto/internal/managed"
)

// downloadDir holds a build that has been tested but not installed.
const downloadDir = "Downloads"

func (s *session) runInstaller(flags []string) error {
	if err := s.download(nil); err != nil {
		return err
	}
	return s.terminal([]string{`"$BUILD" install --yes --report "$REPORT" ` + strings.Join(flags, " ")})
}

func (s *session) passingReport(args []string) error {
	sum, err := build.FileSHA256(s.abs(args[1]))
	if err != nil {
		return err
	}
	return s.writePassingReport(s.abs(args[0]), s.abs(args[1]), sum)
}

// download sets the scene of a newcomer: no hook, and a build with its report in $BUILD and $REPORT.
func (s *session) download([]string) error {
	if s.Jail == "" {
		return &statusError{result.Skip, "setting its scene needs a jail"}
	}
	// Each install copies the gate twice. A scenario that depends on agy's version names it.
	if newest := s.Profiles[len(s.Profiles)-1]; s.profile != newest {
		return &statusError{result.NotApplicable, "installing is tested once, under the profile " + newest.Name}
	}
	program, report := s.inHome(downloadDir+"/"+fixtures.GateName), s.inHome(downloadDir+"/report.json")
	vars := []string{"BUILD=" + program, "REPORT=" + report, "STORE=" + filepath.Dir(s.inHome(fixtures.Policy))}
	s.scene.Env = append(s.scene.Env, vars...)
	s.setVars(vars...)
	return errors.Join(s.hook.set("absent"), os.MkdirAll(filepath.Dir(program), 0o755), os.Rename(s.inHome(fixtures.Gate), program),
		s.writePassingReport(report, program, s.gate.SHA256))
}

// writePassingReport stands in for a run of the suite, which a scenario cannot
// make. The report covers the build and the home's policy as it is now.
func (s *session) writePassingReport(file, program, sum string) error {
	profile := result.Profile{Name: s.scene.Profile.Name(), Version: string(s.scene.Profile)}
	report := result.Report{
		Suite: result.Suite{Scenarios: 1}, Profiles: []result.Profile{profile}, Tier: "fast",
		Gates:   []result.Gate{{Name: fixtures.GateName, Path: program, SHA256: sum, Native: true}},
		Results: []result.Result{{Scenario: "everyday/example", Gate: fixtures.GateName, Profile: profile.Name, Status: result.Pass}},
	}
	policy, err := build.FileSHA256(s.inHome(fixtures.Policy))
	if err == nil {
		report.Policy = &result.Policy{Path: s.inHome(fixtures.Policy), SHA256: policy}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err := os.ReadFile(s.inHome(fixtures.Managed)); err == nil && s.policies.hasManaged() {
		report.Managed = &result.Managed{Path: s.inHome(fixtures.Managed), Digest: managed.Digest(data)}
	}
	return report.Save(file)
}
