package gate

import (
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/sandbox"
)

func TestVetClearsOnlyWhatTheAgentCouldType(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + ".git/hooks/pre-commit": "#!/bin/sh\n"})
	where := f.Where(f.workspaces)
	vet := func(grant sandbox.Grant, line string) sandbox.Clearance {
		return Vet(policy.Default().Scope(where), grant, where.Projects[0], strings.Fields(line))
	}
	for line, want := range map[string]sandbox.Clearance{
		"git status": sandbox.Reads, "git add -A": sandbox.Careful, "git commit -m $(a)": sandbox.Changes, "git fetch origin": sandbox.Remote, "gh pr view": sandbox.Remote,
		"git push": sandbox.Jailed, "git reset --hard": sandbox.Jailed, "git commit -F .env": sandbox.Jailed, "gh auth token": sandbox.Jailed,
		"gh pr view --json title --jq env.GH_TOKEN": sandbox.Jailed,
		"git -c core.sshCommand=./x fetch origin":   sandbox.Jailed, "git -c core.editor=./x commit": sandbox.Jailed,
		"git fetch --upload-pack=./x origin": sandbox.Jailed, "git fetch https://example.org/x": sandbox.Jailed,
	} {
		if got := vet(sandbox.Grant{}, line); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
	if vet(sandbox.Grant{ReadOnly: true}, "git commit -m a") != sandbox.Jailed {
		t.Error("a read-only run could commit")
	}

	ev := f.newEvaluation(f.call("make && git push"))
	if err := ev.examine(); err != nil {
		t.Fatal(err)
	}
	if approved := ev.grant(); vet(approved, "git push") != sandbox.Remote ||
		vet(approved, "git push --force") != sandbox.Jailed || vet(approved, "git push https://example.org/x") != sandbox.Jailed {
		t.Errorf("an approved push must clear that push alone: %+v", approved)
	}
}
