package gate

import (
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/checkpoint"
)

// plainWriters write what the line itself says.
var plainWriters = []string{"cd", "echo", "printf", "cat", "tee", "rm"}

// waiveOwnCredentials lets the agent add to, replace or delete a credential that it has made itself, as a .env from its template.
// The jail then shows the real file, so the line must read no file at all.
func (ev *evaluation) waiveOwnCredentials() {
	doesMore := func(e effect.Effect) bool {
		return e.Kind != effect.Invoke && (!e.Kind.OnPath() || e.Kind == effect.Read || !fspath.WithinAny(e.Path, ev.scope.Projects))
	}
	isPlainLine := ev.action.Command != "" && ev.action.Form.Literal && ev.action.InvokesOnly(plainWriters)
	if !ev.findings.has(rules.CredentialChange) || !isPlainLine || ev.action.Any(doesMore) {
		return
	}
	ev.findings = slices.DeleteFunc(ev.findings, func(f rules.Finding) bool {
		project, rel, _ := ev.scope.Project(f.Effect.Path)
		own := f.Rule == rules.CredentialChange && checkpoint.OnlyAgents(ev.Home, project, rel, ev.conversationID())
		if own {
			f.Status = rules.Waived
			ev.waived = append(ev.waived, f)
		}
		return own
	})
}
