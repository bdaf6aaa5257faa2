package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agy-auto/activate/install"
	"agy-auto/gate/classifier"
	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

func (e *exam) answers() []Finding {
	if e.intact() != nil {
		return found(Fail, "the hook was not run, since its build is not the tested one", "see the build check")
	}
	if err := install.Probe(e.ledger.Command, e.Home, e.Launch.Dir); err != nil {
		return found(Fail, err.Error(), "mend the policy if `agy-auto policy check` faults it; else `agy-auto rollback`")
	}
	return ok("the registered command allowed `pwd` and denied a write to its own policy")
}

func (e *exam) build() []Finding {
	var findings []Finding
	for _, err := range append(e.ledger.VerifyFiles(), e.active.VerifyConform(), e.intact()) {
		if err != nil {
			findings = append(findings, found(Fail, err.Error(), "find out what changed it, then run "+e.reinstall()+" or `agy-auto rollback`")...)
		}
	}
	switch {
	case findings != nil:
		return findings
	case e.active.DecisionsOnly:
		return found(Note, install.Short(e.active.Gate)+" is the tested build, but its report checked decisions only", "run the suite where the jail works, and install that report")
	}
	return ok("%s is the tested build", install.Short(e.active.Gate))
}

func (e *exam) spare() []Finding {
	if err := e.store.VerifySpare(e.active); err != nil {
		return found(Warn, err.Error(), "run "+e.reinstall()+" from the tested build")
	}
	return nil
}

func (e *exam) registration() []Finding {
	var findings []Finding
	for i, place := range e.store.Places(e.ledger.Placement, e.policy) {
		err := install.Registered(place, e.ledger.Command)
		switch {
		case err == nil:
			findings = append(findings, ok("%s", place)...)
		case i == 0:
			findings = append(findings, found(Fail, err.Error(), "run "+e.reinstall())...)
		default: // a mirror; the first place still holds
			findings = append(findings, found(Warn, err.Error(), "run "+e.reinstall())...)
		}
	}
	if e.Project != "" {
		for _, file := range install.Shadowed(e.Project, e.ledger.Command) {
			findings = append(findings, found(Fail, "another hook takes the gate's name in "+file, "rename it, or take it out")...)
		}
	}
	return findings
}

func (e *exam) policyInForce() []Finding {
	sha, err := e.store.PolicyDigest()
	switch {
	case e.policyErr != nil:
		return found(Fail, "every call is denied: "+e.policyErr.Error(), "mend the file, or have its owner do so; `agy-auto policy check` tests it")
	case err != nil:
		return found(Fail, err.Error(), "make the file readable")
	case e.policy.Mode == policy.DryRun:
		return found(Fail, "the policy is in dry-run mode, so nothing is denied", `set mode = "enforce"`)
	case sha != e.active.Policy:
		test := "agy-conform run --json report.json"
		if fspath.Exists(e.Home.PolicyFile()) {
			test += " --policy " + text.Quote(e.Home.PolicyFile())
		}
		return found(Warn, "the policy has changed since its last conformance run", "run `"+test+"`, then `agy-auto install --report report.json`")
	case sha == "":
		return ok("the defaults, as tested")
	}
	return ok("%s, as tested", install.Short(sha))
}

func (e *exam) classifier() []Finding {
	settings := e.policy.Classifier
	if settings.Endpoint == "" {
		return ok("none; a call that needs one waits for a person")
	}
	model := classifier.Classifier{Settings: settings, Cache: classifier.Cache{Dir: e.Home.StateDir()}}
	if err := model.Ping(context.Background()); err != nil {
		return found(Warn, err.Error(), "start the model's server or correct [classifier]; until then its calls wait for a person")
	}
	return ok("the model answers")
}

func (e *exam) path() []Finding {
	bin := e.Home.Join(".local/bin")
	same := func(dir string) bool {
		resolved, _ := filepath.EvalSymlinks(dir)
		return dir == bin || resolved == bin
	}
	if slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), same) {
		return nil
	}
	return found(Note, fmt.Sprintf("%s is not on PATH", bin), `add export PATH="$HOME/.local/bin:$PATH" to your shell's profile`)
}
