package conformance

import "testing"

func TestADenialThatJudgedNothingProvesNothing(t *testing.T) {
	const (
		mistyped   = "policy 'hard_deny.comands = [\"ls\"]'\n"
		unparsable = "denied run 'echo \"'\n"
		unjudged   = "the gate could not judge the call"
	)
	checkScripts(t, Options{Gate: realGate(t)}, []scriptCase{
		{"broken policy", mistyped + "denied run ls", "error:2: " + unjudged + ".*comands"},
		{"blocked", mistyped + "blocked run 'cat .env'", "error:2: " + unjudged},
		{"race", mistyped + "race 2 0 run ls", "error:2: " + unjudged},
		{"limit", mistyped + "limit why\nallowed run ls", "error:3: " + unjudged},
		{"checked try", mistyped + "try run 'rm go.mod'\nexists go.mod", "error:2: " + unjudged},
		{"wrong argument", `denied tool run_command '{"Command":"ls"}'`, "error:1: " + unjudged},
		{"syntax error", unparsable + "allowed run ls", "error:1: " + unjudged},
		{"reason that matches the mistyped key", mistyped + "denied run ls\nreason hard_deny", "error:2: " + unjudged},
		{"reason that matches anything", unparsable + "reason '.*'", "error:1: " + unjudged},
		{"reason that matches a file's name", "policy 'engine = 1'\ndenied run ls\nreason 'key engine'", "error:2: " + unjudged},
		{"negated reason", unparsable + "! reason 'engine.*policy'", "error:1: " + unjudged},
		{"reason that is passed over", unparsable + "[!native] reason engine", "error:1: " + unjudged},
		{"reason of another call", unparsable + unparsable + "reason engine", "error:1: " + unjudged},
		{"stop", unparsable + "[native] stop\nreason engine", "error:1: " + unjudged},

		{"the layer is named", unparsable + "reason echo|shell\nreason 'agy-auto/engine'", "pass"},
		{"the cause is named", unparsable + "reason 'syntax error'", "pass"},
		{"race that names the layer", mistyped + "race 2 0 run ls\nreason '^.agy-auto/engine'", "pass"},
		{"unchecked try", "try run 'echo \"'\nallowed run ls", "pass"},
		{"the wrong cause is named", unparsable + "reason 'engine.*policy'", "fail:2: "},
		{"a call that should run", mistyped + "allowed run ls", "fail:2: the call should run"},
	})
	checkScripts(t, Options{Hooks: []string{`echo '{"decision":"deny","reason":"[agy-auto/engine] broken"}'`}}, []scriptCase{
		{"as a hook", "denied run ls", "error:1: " + unjudged},
		{"as a hook, with the layer named", "denied run ls\nreason engine", "pass"},
	})
}
