package rules

import (
	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
)

// The conditions under which a jail stops what a rule objects to. They are the only places where a rule gives way to one.

// inScript holds for what was found in a script or inline code. It may lie on a branch that never runs, so the script gets its chance.
func inScript(s *subject) bool { return s.Scripted }

// inScriptOnProject lets a script source the project's .env, which the jail masks.
func inScriptOnProject(s *subject) bool { return s.Scripted && s.inProject() }

// hiddenByJail lets a script look outside the project, as many do for an optional file in /etc, but not change anything there.
func hiddenByJail(s *subject) bool {
	return s.Scripted && s.Kind != effect.Write && s.Kind != effect.Delete || inJailTemp(s)
}

// inJailTemp holds for a script's path in /tmp, which is never the machine's in a jail.
func inJailTemp(s *subject) bool {
	_, inWorkspace := s.Scope.Root(s.Path)
	home := string(s.Scope.Home)
	return s.Scripted && !inWorkspace && !fspath.Within(s.Path, home) && !fspath.Within(home, s.Path) &&
		(fspath.Within(s.Path, "/tmp") || fspath.Within(s.Path, "/private/tmp"))
}
