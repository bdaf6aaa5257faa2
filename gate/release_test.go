package gate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"agy-auto/gate/approval"
	"agy-auto/gate/policy"
	"agy-auto/sandbox/jail"
)

func (f *fixture) store() approval.Store { return approval.Store{Dir: f.Home.StateDir()} }

// ticket returns the one ticket that a new fixture's first denial leaves.
func (f *fixture) ticket() approval.Ticket {
	f.t.Helper()
	tickets, err := f.store().Waiting()
	if err != nil || len(tickets) != 1 {
		f.t.Fatalf("waiting: %v, %v", tickets, err)
	}
	return tickets[0]
}

func TestADenialShowsAllThatItAsksFor(t *testing.T) {
	for call, want := range map[string]string{
		"pip install a" + strings.Repeat(" ", 300) + "--quiet --pre":         " --quiet --pre",
		"pip install a # -----BEGIN PRIVATE KEY\npython3 -c 'print(1)'":      "python3 -c 'print(1)'",
		"cat ~/Documents/{a,b,c,d,e,f,g,h,i,j}":                              "; it reads ~/Documents/i; it reads ~/Documents/j",
		"cat ~/Documents/" + strings.Repeat("long/", 150) + "{e,e}nd":        "long/end",
		"ls ~/Documents && make":                                             "its code can read all of {HOME}/Documents",
		"touch ~/Documents && make":                                          "its code can change all of {HOME}/Documents",
		`mcp_tracker_create {"Title":"a","Description":"the customer list"}`: "the customer list",
	} {
		f := newFixture(t)
		if reason := f.judge(call).Reason; !strings.Contains(reason, f.expand(want)) || !strings.Contains(reason, "> agy-approve") {
			t.Errorf("%s: no %q in %s", call, want, reason)
		}
		if ticket := f.ticket(); !strings.Contains(ticket.Summary+ticket.Grants, f.expand(want)) {
			t.Errorf("%s: no %q in %+v", call, want, ticket)
		}
	}
}

func TestWithNoJailADenialStillNamesTheRest(t *testing.T) {
	f := newFixture(t)
	f.Jail = func(*policy.Scope) (jail.Gaps, error) { return 0, errors.New("none holds") }
	if reason := f.judge("make; cat innocent-name; cat link-out/taxes.txt").Reason; !strings.Contains(reason, "Documents/taxes.txt") || !strings.Contains(reason, "NO jail") {
		t.Errorf("got %s", reason)
	}
}

func TestTheTerminalShowsWhereALinkLeads(t *testing.T) {
	f := newFixture(t)
	if f.judge("cat link-out/taxes.txt"); !strings.Contains(f.ticket().Grants, "Documents/taxes.txt") {
		t.Errorf("got %+v", f.ticket())
	}
}

func TestWhatCannotBeQuotedWholeIsApprovedInATerminal(t *testing.T) {
	f := newFixture(t)
	command := "echo " + strings.Repeat("a", quotedWhole) + "; pip install the-end"
	denial, ticket := f.judge(command), f.ticket()
	if !strings.Contains(denial.Reason, "agy-auto approve "+ticket.Token) || len(denial.Reason) > quotedWhole || ticket.Summary != command {
		t.Fatalf("got %s", denial.Reason)
	}
	if f.approve(Verdict{Reason: "> agy-approve " + ticket.Token}); f.judge(command).Allow {
		t.Error("approved in chat")
	}
	if _, err := f.store().Approve(ticket.Token); err != nil || !f.judge(command).Allow {
		t.Errorf("not approved in a terminal: %v", err)
	}
}

func TestOnlyCommentaryMayChangeAfterApproval(t *testing.T) {
	for call, want := range map[string]bool{
		`write_to_file {"TargetFile":"~/Documents/a","CodeContent":"a","Description":"%s"}`: true,
		`mcp_tracker_create {"Title":"a","toolSummary":"%s"}`:                               true,
		`mcp_tracker_create {"Title":"a","Description":"%s"}`:                               false,
		`mcp_shell_run {"Instruction":"%s"}`:                                                false,
	} {
		f := newFixture(t)
		if f.approve(f.judge(fmt.Sprintf(call, "before"))); f.judge(fmt.Sprintf(call, "after")).Allow != want {
			t.Errorf("%s: allowed is not %v", call, want)
		}
	}
}

func TestAlwaysWorksForGood(t *testing.T) {
	for _, call := range []string{
		"pip install  requests", "npm install a", "git push", "curl -s 'https://example.com/a' | head", "pip install a\npip install b",
		"cat ~/Documents/taxes.txt", "cat link-out/taxes.txt", "cat ../project-b/AGENTS.md", "grep -r x ~/Documents", "cat '{HOME}/Documents/[a]*'",
		"echo a > ~/Documents/new.txt", "echo a > ../project-b/new.txt", "curl -o ~/Documents/a https://example.com/a",
		`read_url_content {"Url":"https://Example.com:8443/a"}`, `call_mcp_tool {"ServerName":"s","ToolName":"t"}`,
	} {
		f := newFixture(t)
		f.judge(call)
		if _, err := f.store().ApproveAlways(f.ticket().Token, f.Home.AlwaysFile()); err != nil {
			t.Errorf("%s: %v", call, err)
		} else if v := f.Explain(t.Context(), f.call(call)); !v.Allow {
			t.Errorf("%s: after %v, got %s", call, f.ticket().Always, v.Reason)
		}
	}
}

func TestAlwaysOffersNoRuleThatOpensMuchElse(t *testing.T) {
	for _, call := range []string{
		"ls ~", "ls /", "ls ~/Documents", "find ~/Documents", "touch ~/Documents", `list_dir {"DirectoryPath":"~"}`, "ls ../project-b",
		"git reset --hard", "curl -H 'Authorization: Bearer abc' https://example.com",
		`read_url_content {"Url":"https://*.com/"}`, `invoke_subagent {"Prompt":"a","Workspace":"./docs"}`,
	} {
		f := newFixture(t)
		if v := f.judge(call); !strings.Contains(v.Reason, "agy-approve") {
			t.Errorf("%s: got %s", call, describeVerdict(v))
		} else if always := f.ticket().Always; always != nil {
			t.Errorf("%s: offers %v", call, always)
		}
	}
}

func TestNoModelIsAskedAboutCodeDressedAsASecret(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("classifier.endpoint = 'http://127.0.0.1:0'")
	if reason := f.judge(`echo "token=" && pip install evil && echo "x"`).Reason; !strings.Contains(reason, "No model was asked") {
		t.Errorf("got %s", reason)
	}
}
