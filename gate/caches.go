package gate

import (
	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
)

// findJailsCopies leads a file tool, which runs outside the jail, to a dependency that was downloaded inside it.
func (ev *evaluation) findJailsCopies() {
	if ev.action.Command != "" {
		return
	}
	for _, e := range ev.action.Effects {
		if _, _, inProject := ev.scope.Project(e.Path); !inProject && (e.Kind == effect.Read || e.Kind == effect.List) {
			if file, ok := ev.scope.JailsCopy(e.Path); ok {
				ev.add(rules.JailsCopy, "names a file that only commands find there. Use "+file)
			}
		}
	}
}
