package doctor

import (
	"fmt"

	"agy-auto/activate/install"
	"agy-auto/internal/managed"
	"agy-auto/internal/redact"
)

func (e *exam) managed() (findings []Finding) {
	m := e.policy.Managed
	if m == nil {
		if e.active.Managed != "" && e.policyErr == nil {
			return found(Warn, "the build was tested with a managed policy, and this machine no longer has one", "tell your administrator")
		}
		return nil
	}
	const update = "install your team's current bundle"
	if err := e.store.Accepted(e.active); err != nil {
		findings = found(Fail, err.Error(), update+", or return to an accepted build; `agy-auto rollback --list` shows yours")
	} else if e.active.Managed != m.Digest() {
		findings = found(Warn, m.File.Path+" binds, but is not the managed policy that this build was tested with",
			update+", or run `agy-conform run --json report.json`, then `agy-auto install --report report.json`")
	} else {
		findings = ok("%s binds (%s), as tested", m.File.Path, install.Short(m.Digest()))
	}
	scope := e.policy.Scope(e.where)
	if dir := scope.AuditDir(); dir != "" && managed.CanMake(dir) != nil {
		findings = append(findings, found(Fail, "every call is denied, since you cannot write the audit log in "+dir,
			"have an administrator make that directory yours, or the one above it writable for all (mode 1777)")...)
	}
	for _, s := range scope.Settings() {
		if s.Overruled != nil {
			message := fmt.Sprintf("%s: %s = %q %s", s.Origin, s.Key, redact.Text(s.Value), s.WhyNot())
			findings = append(findings, found(Warn, message, "take the line out, or ask for it in the managed policy")...)
		}
	}
	return findings
}
