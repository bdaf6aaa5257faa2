package gate

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/sandbox/jail"
)

func TestAnApprovedPathIsMadeAsWhatTheCommandNeeds(t *testing.T) {
	for command, directory := range map[string]bool{
		"mkdir -p ~/new": true, "tar xf a.tar -C ~/new": true, "git clone https://example.com/a ~/new": true,
		"git init ~/new": true, "install -d ~/new": true,
		"echo >~/new": false, "cp -r src ~/new": false,
	} {
		f := newFixture(t)
		f.approve(f.judge(command + " && make"))
		v := f.judge(command + " && make")
		if !strings.Contains(v.Rewrite, f.expand("--write={HOME}/new")) || strings.Contains(v.Rewrite, f.expand("--directory={HOME}/new")) != directory {
			t.Errorf("%s: got %+v", command, v)
		}
	}
}

// riskyLines returns lines that run unknown code or sweep up a credential, in each place and in each company.
// Nothing else in them calls for the jail, which would hide an effect that fails to.
func riskyLines() (lines []string) {
	for _, dir := range []string{".", "../project-b", "link-b", "~/Documents"} {
		for _, risky := range []string{
			`cd DIR && python3 -c "print(1)"`, "(cd DIR; make)", "env -C DIR unknown-tool", "DIR/tool", "sh DIR/tool", "node DIR/tool",
			"cd DIR && npm install", "cd DIR && go get example.com/a", "cd DIR && nc -l 8000", `cd DIR && eval "$(date)"`,
			"grep -r KEY DIR", "cp -r DIR copy", "tar cf out.tar DIR", "diff -r DIR docs", "find DIR -type f -exec cat {} +",
			"git -C DIR/nested status", `rm -r "$(date)"`,
		} {
			for _, company := range []string{"%s", "echo >AGENTS.md; %s", "curl https://example.com; %s"} {
				lines = append(lines, fmt.Sprintf(company, strings.ReplaceAll(risky, "DIR", dir)))
			}
		}
	}
	return lines
}

func TestReleasedCodeIsJailedUnlessTheDenialSaidOtherwise(t *testing.T) {
	for _, noJail := range []error{nil, errors.New("none here")} {
		f := newFixture(t)
		f.Jail = func(*policy.Scope) (jail.Gaps, error) { return 0, noJail }
		for _, dir := range []string{projectA, "Workspace/project-b/", "Documents/"} {
			f.write(map[string]string{
				dir + ".env": "KEY=1\n", dir + "tool": "#!/bin/sh\n", dir + "nested/.git/HEAD": "ref: refs/heads/main\n",
				dir + "nested/.git/config": "[core]\n\tfsmonitor = ./tool\n",
			})
		}
		approved := 0
		for _, line := range riskyLines() {
			first := f.judge(line)
			v := first
			if first.Layer == rules.HardDeny {
				continue
			}
			if !first.Allow {
				f.approve(first)
				v = f.judge(line)
				approved++
			}
			if warned := strings.Contains(first.Reason, "with NO jail"); !v.Allow || warned != (noJail != nil) || warned != (v.Rewrite == "") {
				t.Errorf("%s\n\tfirst %s\n\tthen %s as %q", line, first.Reason, v.Layer, v.Rewrite)
			}
		}
		if approved < len(riskyLines())/2 {
			t.Errorf("only %d lines were approved", approved)
		}
	}
}

func TestAnApprovedWriteIsInItsOwnGrantAlone(t *testing.T) {
	f := newFixture(t)
	f.approve(f.judge("echo >AGENTS.md"))
	if g := f.judge("make").Decision.Grant; g == nil || len(g.Changes)+len(g.Write) > 0 {
		t.Errorf("another command gets %+v", g)
	}
	v := f.judge("echo >AGENTS.md")
	if g := v.Decision.Grant; !v.Allow || g == nil || len(g.Changes) != 1 || path.Base(g.Changes[0]) != "AGENTS.md" {
		t.Errorf("the approved command gets %+v", g)
	}
}
