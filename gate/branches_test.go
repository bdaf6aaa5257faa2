package gate

import "testing"

func TestRulesOnBranchesThatAScriptMaySkip(t *testing.T) {
	f := newFixture(t)
	script := func(command string) {
		f.write(map[string]string{projectA + "plain.sh": command, projectA + "branch.sh": "if [ -d src ]; then " + command + "; fi"})
	}
	for command, rule := range map[string]string{
		"npm publish": "publish", "git push --force": "history-rewrite", "rm -rf ~/Documents": "delete-outside",
		"rm -rf ./*": "delete-project", "sudo id": "elevate", "echo >> .github/workflows/ci.yml": "sensitive-write",
	} {
		script(command)
		f.expect(rule, "sh plain.sh")
		f.expect("unknown-code", "sh branch.sh")
	}

	// These hold on any branch: one protects the gate, the jail would let the next through, and the last is the user's.
	script("agy-auto approve a1b2c3")
	f.expect("gate-control", "sh branch.sh")
	script("npm publish")
	f.expect("publish", "AGY_AUTO_NETWORK=1 sh branch.sh")
	f.setPolicy("hard_deny.commands = ['npm publish']")
	f.expect("denied-command", "sh branch.sh")
}
