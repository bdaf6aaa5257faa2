package gate

import (
	"context"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/policy"
)

// Project answers questions about one project that come with no call, as those of `agy-auto review` do.
type Project struct {
	gate  *Gate
	dir   string
	scope *policy.Scope
}

// In returns the gate's view of a project.
func (g *Gate) In(project string) Project {
	where := g.Where([]string{project})
	inForce, err := policy.Load(where)
	if err != nil {
		inForce = policy.Default() // Explain denies everything then.
	}
	return Project{g, project, inForce.Scope(where)}
}

// Readable reports whether the agent could read a file unasked. The path is judged as it stands too,
// since a link may have taken the place of a credential.
func (p Project) Readable(file string) bool {
	if _, credential := p.scope.Credential(file); credential {
		return false
	}
	return p.gate.Explain(context.Background(), hook.Call{
		Tool: "view_file", Args: hook.NewObject(map[string]any{"AbsolutePath": file}),
		Step: hook.NoStep, Workspaces: []string{p.dir}, Current: true,
	}).Allow
}

// Git returns one that the agent cannot have written, or nothing.
func (p Project) Git() string { return p.scope.TrustedGit() }
