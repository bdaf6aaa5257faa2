package gate

import (
	"context"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/policy"
)

// Project answers questions about one project that come with no call, as those of `agy-auto review` do.
type Project struct {
	gate *Gate
	dir  string
}

// In returns the gate's view of a project.
func (g *Gate) In(project string) Project { return Project{g, project} }

// Readable reports whether the agent could read a file unasked. Under a broken policy it can read none.
func (p Project) Readable(file string) bool {
	return p.gate.Explain(context.Background(), hook.Call{
		Tool: "view_file", Args: hook.NewObject(map[string]any{"AbsolutePath": file}),
		Step: hook.NoStep, Workspaces: []string{p.dir}, Current: true,
	}).Allow
}

// Git returns one that the agent cannot have written, or nothing.
func (p Project) Git() string {
	where := p.gate.Where([]string{p.dir})
	inForce, err := policy.Load(where)
	if err != nil {
		inForce = policy.Default()
	}
	return inForce.Scope(where).TrustedGit()
}
