package gate

import (
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
)

func TestVetClearsOnlyWhatTheAgentCouldType(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + ".git/hooks/pre-commit": "#!/bin/sh\n"})
	where := f.Where(f.workspaces)
	vet := func(g sandbox.Grant, line string) grant.Clearance {
		return Vet(policy.Default().Scope(where), g, where.Projects[0], strings.Fields(line))
	}
	for line, want := range map[string]grant.Clearance{
		"git status": grant.Reads, "git add -A": grant.ChangesGitDir, "git commit -m $(a)": grant.Changes, "git fetch origin": grant.Remote, "gh pr view": grant.Remote,
		"git push": grant.Jailed, "git reset --hard": grant.Jailed, "git commit -F .env": grant.Jailed, "gh auth token": grant.Jailed,
		"gh pr view --json title --jq env.GH_TOKEN": grant.Jailed,
		"git -c core.sshCommand=./x fetch origin":   grant.Jailed, "git -c core.editor=./x commit": grant.Jailed,
		"git fetch --upload-pack=./x origin": grant.Jailed, "git fetch https://example.org/x": grant.Jailed,
	} {
		if got := vet(sandbox.Grant{}, line); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
	if vet(sandbox.Grant{ReadOnly: true}, "git commit -m a") != grant.Jailed {
		t.Error("a read-only run could commit")
	}

	ev := f.newEvaluation(f.call("make && git push"))
	if err := ev.examine(); err != nil {
		t.Fatal(err)
	}
	if approved := *ev.jailed; vet(approved, "git push") != grant.Remote ||
		vet(approved, "git push --force") != grant.Jailed || vet(approved, "git push https://example.org/x") != grant.Jailed {
		t.Errorf("an approved push must clear that push alone: %+v", approved)
	}
}
