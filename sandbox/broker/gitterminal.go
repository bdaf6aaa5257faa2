package broker

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
)

// terminalVariables lead git to shims for the editor and the pager. With no terminal and
// no editor of the caller's choosing, nobody could edit, and a message is taken as it is.
// So is that of a commit which a conflict has held up.
func (g *gitCall) terminalVariables() (env environ.List) {
	shims := g.job.work + "/" + terminalDir
	chosen := slices.ContainsFunc([]string{"GIT_EDITOR", "VISUAL", "EDITOR"}, func(name string) bool {
		return g.call.env.Get(name) != g.broker.env.Get(name)
	})
	if g.parent == nil && (chosen || isTerminal(g.call.streams[0]) && !g.resumes()) {
		env = append(env, "GIT_EDITOR="+text.Quote(shims+"/GIT_EDITOR"))
	}
	if g.parent == nil && isTerminal(g.call.streams[1]) {
		env = append(env, "GIT_PAGER="+text.Quote(shims+"/GIT_PAGER"))
	}
	return env
}

// runOnTerminal runs the editor or the pager that the caller's own git would choose, as unknown code.
func (g *gitCall) runOnTerminal(ctx context.Context, c *call) (int, error) {
	name := c.argv[0]
	if name != "GIT_EDITOR" && name != "GIT_PAGER" {
		return 0, errors.New("no such program")
	}
	words := []string{"git"}
	for _, option := range g.options {
		words = append(words, text.Quote(option))
	}
	c.env = c.env.Without("GIT_EDITOR")
	script := `program=$(` + strings.Join(words, " ") + ` var ` + name + `) && exec sh -c "$program \"\$@\"" sh`
	return g.runHookCommand(ctx, c, `export LESS="${LESS-FRX}" LV="${LV--c}"; `+script)
}
