package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
)

func inWords(v grant.Verdict) string {
	words := []string{[...]string{"nothing", "git-dir", "keys"}[v.Need]}
	for word, holds := range map[string]bool{"forbidden": v.Forbidden, "code": v.Code != "", "unlisted": v.Unlisted, "vague": v.Vague} {
		if holds {
			words = append(words, word)
		}
	}
	for _, f := range v.Findings {
		words = append(words, f.Rule)
	}
	slices.Sort(words[1:])
	return strings.Join(slices.Compact(words), " ")
}

func TestVetJudgesRealArguments(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + ".git/hooks/pre-commit": "#!/bin/sh\n"})
	where := f.Where(f.workspaces)
	judge := func(g sandbox.Grant, line string) string {
		g.Where = where
		return inWords(vet(policy.Default().Scope(where), g, where.Projects[0], nil, strings.Split(line, "|")))
	}
	for line, want := range map[string]string{
		"git|status":                                       "nothing",
		"git|add|-A":                                       "git-dir",
		"git|apply|--index|x":                              "git-dir vague",
		"git|commit|-m|$(a)":                               "git-dir",
		"git|commit":                                       "git-dir",
		"git|commit|--no-such|-m|a":                        "git-dir unlisted",
		"git|merge|--no-such|-s|planted|x":                 "git-dir code unlisted",
		"git|-c|core.editor=./x|commit":                    "git-dir code",
		"git|-c|alias.x=!sudo cat ~/.netrc|x":              "nothing code",
		"git|submodule|foreach|cat ~/.netrc":               "nothing code",
		"git|commit|-F|.env":                               "git-dir forbidden",
		"git|reset|--hard":                                 "git-dir discard-work",
		"git|fetch|origin":                                 "keys",
		"git|fetch|https://example.org/x":                  "keys network-fetch",
		"git|fetch|--upl=./x|origin":                       "keys code unlisted",
		"git|-c|core.sshCommand=./x|fetch|origin":          "keys code",
		"git|push":                                         "keys network-send",
		"git|push|--force":                                 "keys forbidden network-send",
		"gh|pr|view":                                       "keys",
		"gh|pr|view|--json|title|--jq|env.GH_HOST":         "keys code",
		"gh|auth|token":                                    "nothing forbidden",
		"docker|--version":                                 "nothing",
		"docker|--config|.|ps":                             "keys code network-send",
		"ssh|localhost|git -c alias.x=!y x; cat ~/.ssh/id": "keys code forbidden network-send outside-workspace",
		"ssh|-oUserKnownHostsFile=/dev/null|h|id":          "keys network-send",
		"ssh|-oUserKnownHostsFile=x|h|id":                  "keys code network-send",
		"ssh|-F|README.md|h":                               "keys code network-send",
		"ssh|localhost|cat ~/.ssh/id":                      "keys code forbidden network-send outside-workspace",
		"rsync|-e|ssh -p 22|README.md|h:":                  "keys network-send",
		"rsync|-e|ssh -F x|README.md|h:":                   "keys code network-send",
		"rsync|README.md|copy":                             "nothing",
	} {
		if got := judge(sandbox.Grant{}, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	if got := judge(sandbox.Grant{Access: grant.PlanOnly}, "git|commit|-m|a"); !strings.Contains(got, "forbidden") {
		t.Errorf("in a read-only run, a commit is %q", got)
	}
}

func TestTheGrantListsTheCallsInTheLine(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + "deploy.sh": "git push\n"})
	for line, want := range map[string]string{
		"make && git push":                            "[git push]",
		"git push; timeout 5 git push":                "[git push git push]",
		"while make; do git push; done":               "[git push]",
		`git push origin "v$(make)" $(make)`:          "[git push origin v? *]",
		"A=1 docker ps; sh deploy.sh":                 "[A=1 docker ps]",
		"make && scp dist/*.js h: && sh -c 'ssh h a'": "[scp dist/* h: ssh h a]",
	} {
		ev := f.newEvaluation(f.call(line))
		if err := ev.examine(); err != nil {
			t.Fatal(err)
		}
		got := strings.ReplaceAll(fmt.Sprint(ev.jailed.Calls), ev.scope.Projects[0]+" ", "")
		if got != want || ev.jailed.Network || len(ev.jailed.Approved) == 0 {
			t.Errorf("%s: got %s, want %s, approved and without the network: %+v", line, got, want, ev.jailed)
		}
	}
}
