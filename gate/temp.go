package gate

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/internal/redact"
)

// ownTemp leads a call that was denied a path in the machine's /tmp to the agent's own temporary directory.
func (ev *evaluation) ownTemp(f rules.Finding) string {
	rest, ok := strings.CutPrefix(f.Outside, tmp)
	if !ok || !ev.judge.Temporary(f.Outside) {
		return ""
	}
	const why = " instead, unless you mean the user's files: /tmp here is the machine's, and your own needs no approval"
	rest = redact.Brief(rest, quotedPart)
	switch ev.offer().none {
	case nil:
		return "Use $TMPDIR" + rest + why
	case NotACommand:
		return "Use " + ev.scope.Temp + rest + why + ". Commands know that path as $TMPDIR" + rest
	}
	return ""
}

// movesToTemp reports whether a program takes a file that matters out of the project and leaves it in a temporary directory.
func (ev *evaluation) movesToTemp(matters func(rel string) bool) bool {
	return slices.ContainsFunc([]string{"mv", "rsync", "tar"}, func(program string) bool {
		takes, leaves := false, ev.invokes("mktemp")
		for _, e := range ev.action.Effects {
			if e.Program == program {
				_, rel, inProject := ev.scope.Project(e.Path)
				takes = takes || e.Kind == effect.Delete && inProject && matters(rel)
				leaves = leaves || e.Kind == effect.Write && ev.judge.Temporary(e.Path)
			}
		}
		return takes && leaves
	})
}

// missesInTemp reports whether a pattern matched nothing in the jail's /tmp, where the machine's might have had a match.
func (ev *evaluation) missesInTemp() bool {
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		return ev.lasting().covers(e.Path) && rules.UnmatchedPattern(e.Path)
	})
}
