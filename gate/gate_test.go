package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/audit"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/auditlog"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// approve answers a denial as the user would.
func (f *fixture) approve(v Verdict) {
	f.t.Helper()
	line := regexp.MustCompile(`> agy-approve [0-9a-f]{6}`).FindString(v.Reason)
	if line == "" {
		f.t.Fatalf("no token in %s", describeVerdict(v))
	}
	earlier, _ := os.ReadFile(f.transcript())
	f.write(map[string]string{strings.TrimPrefix(f.transcript(), string(f.Home)): string(earlier) + toJSON(map[string]any{
		"source": "USER_EXPLICIT", "type": "USER_INPUT", "created_at": time.Now().Add(time.Second), "content": "<USER_REQUEST>\n" + line + "\n</USER_REQUEST>",
	}) + "\n"})
}

// audited reads the log in ~/audit.
func (f *fixture) audited() (entries []auditlog.Entry, err error) {
	reader, done, err := auditlog.In(f.Home.Join("audit"), 1).Open()
	if err != nil {
		return nil, err
	}
	defer done()
	for _, e := range reader.All() {
		entries = append(entries, *e)
	}
	return entries, reader.Err
}

func (f *fixture) logged() []auditlog.Entry {
	f.t.Helper()
	entries, err := audit.ReadRolling(audit.RollingFile(f.Home))
	if err != nil {
		f.t.Fatal(err)
	}
	return entries
}

func TestADenialReadsAsDocumented(t *testing.T) {
	want := regexp.MustCompile(`^\[agy-auto/classifier\] needs human approval: pip install requests\. Reply '> agy-approve [0-9a-f]{6}' in chat to proceed\. .*\(rule install\)$`)
	if reason := newFixture(t).judge("pip install requests").Reason; !want.MatchString(reason) {
		t.Errorf("got %s", reason)
	}
}

func TestAnApprovalOpensOnlyWhatItsDenialNamed(t *testing.T) {
	f := newFixture(t)
	const command = "make && cp build/out.o ~/Documents/out.o"
	f.approve(f.judge(command))
	v := f.judge(command)
	if !v.Allow || v.Layer != LayerApproval || !strings.Contains(v.Rewrite, "Documents/out.o --") || strings.Contains(v.Rewrite, "--network") {
		t.Errorf("got %+v", v)
	}
	if f.judge(command).Allow {
		t.Error("the approval worked twice")
	}
}

func TestNoApprovalLiftsAHardDenial(t *testing.T) {
	if reason := newFixture(t).judge("pip install a && cat .env").Reason; !strings.HasPrefix(reason, "[agy-auto/hard_deny]") || strings.Contains(reason, "agy-approve") {
		t.Errorf("got %s", reason)
	}
}

func TestUnknownCodeNeverQuietlyRunsFree(t *testing.T) {
	for name, spoil := range map[string]func(*fixture){
		"no back end": func(f *fixture) {
			f.Jail = func(*policy.Scope) (jail.Gaps, error) { return 0, errors.New("none holds") }
		},
		"an old agy":     func(f *fixture) { f.Version = agy.Version{1, 1, 27} },
		"an unknown agy": func(f *fixture) { f.Version, f.old = agy.Version{}, true },
		"an always-rule": func(f *fixture) { f.Version = agy.Version{1}; f.setPolicy("fast_allow.commands = ['make']") },
		"a model in place": func(f *fixture) {
			f.Version = agy.Version{1}
			f.setPolicy("classifier.endpoint = 'http://127.0.0.1:1'")
		},
	} {
		f := newFixture(t)
		spoil(f)
		denial := f.judge("make")
		if denial.Rule != "no-jail" || denial.Layer != "scope" || !strings.Contains(denial.Reason, "NO jail") {
			t.Fatalf("%s: got %s", name, describeVerdict(denial))
		}
		f.approve(denial)
		if v := f.judge("make"); !v.Allow || v.Rewrite != "" {
			t.Errorf("%s, approved: got %+v", name, v)
		}
		f.expect("fast_allow", "grep -r def src")
	}
}

func TestAGateRegisteredTwiceActsOnce(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("audit.dir = '~/audit'")
	f.approve(f.judge("pip install a"))
	call := f.call("pip install a")
	call.ID = "call-1"
	first := f.Judge(context.Background(), call)
	again := f.Judge(context.Background(), call)
	call.Args = call.Args.With("CommandLine", first.Rewrite)
	rewritten := f.Judge(context.Background(), call)
	if !first.Allow || again.Rewrite != first.Rewrite || !rewritten.Allow || rewritten.Rewrite != "" {
		t.Errorf("got %+v\nthen %+v\nand %+v", first, again, rewritten)
	}
	denied := f.call("cat .env")
	f.Judge(context.Background(), denied)
	f.Judge(context.Background(), denied)
	if all, err := f.audited(); err != nil || len(all) != 3 || len(f.logged()) != 2 {
		t.Errorf("journal %v, %v; log %v", all, err, f.logged())
	}
}

// The first hook may make a checkpoint, and the second must still arrive at the same rewrite.
func TestAGateRegisteredTwiceReadsAfterAFileTool(t *testing.T) {
	f := newFixture(t)
	f.Save = func(where policy.Where, req checkpoint.Request, _ time.Time, _ grant.Loader) error {
		return new(checkpoint.Trackers).Save(context.Background(), where.Home, where.Projects, req, nil)
	}
	if v := f.judge(`write_to_file {"TargetFile": "{PROJECT}/new.txt", "CodeContent": "new"}`); !v.Allow {
		t.Fatal(describeVerdict(v))
	}
	f.write(map[string]string{projectA + "new.txt": "new"})
	if v := f.judge(f.judge("cat new.txt").Rewrite); !v.Allow {
		t.Error(describeVerdict(v))
	}
}

func TestADiscardAsksForACheckpointOnlyIfThereIsNone(t *testing.T) {
	f, first := newFixture(t), 0
	f.Save = func(where policy.Where, req checkpoint.Request, _ time.Time, _ grant.Loader) error {
		if !req.Rehearsal {
			first++
		}
		return new(checkpoint.Trackers).Save(context.Background(), where.Home, where.Projects, req, nil)
	}
	for range 3 {
		if v := f.judge("git clean -f"); v.Rule != "discard-work" || first != 1 {
			t.Fatalf("after %d checkpoints, got %s", first, describeVerdict(v))
		}
	}
}

func TestTheAgentCannotChooseItsOwnJail(t *testing.T) {
	f := newFixture(t)
	own := f.judge("make").Rewrite
	f.expect("gate-control", strings.Replace(own, " -- ", " --network -- ", 1), strings.Replace(own, "project-a", "project-b", 1), own+"; true")
}

func TestRepeatedDenialsTellTheAgentToStop(t *testing.T) {
	f := newFixture(t)
	for i, command := range []string{"cat .env", "head .env", `read_file {"Path":".env"}`} {
		if reason := f.judge(command).Reason; strings.Contains(reason, "stop trying, and ask the user") != (i == 2) {
			t.Errorf("denial %d: %s", i+1, reason)
		}
	}
}

func TestAWorkerIsToldToCarryOn(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "AGB_WORKER_TICKET=7", "AGY_AUTO_RUN=r")
	if reason := f.judge("git push").Reason; !strings.Contains(reason, "carry on without it") || strings.Contains(reason, "agy-approve") {
		t.Errorf("got %s", reason)
	}
	if denials := f.activity(); len(denials) != 1 || denials[0].Conversation != "r" {
		t.Errorf("got %v", denials)
	}
}

func TestDryRunLogsButNeitherStopsNorGrants(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("mode = 'dry-run'")
	for _, command := range []string{"cat .env", "make"} {
		if reply := f.judge(command).Reply(true); reply != (hook.Reply{Decision: hook.Allow}) {
			t.Errorf("%s: got %+v", command, reply)
		}
	}
	if log := f.logged(); len(log) != 1 || log[0].Outcome != auditlog.WouldDeny {
		t.Errorf("got %v", log)
	}
}

func TestSearchesCannotProbeASecret(t *testing.T) {
	f := newFixture(t)
	search := func(query string) bool {
		return f.judge(fmt.Sprintf(`grep_search {"SearchPath":".","Query":%q}`, query)).Allow
	}
	if search("API_KEY") || !search("TODO") {
		t.Error("a query that matches only a name must be denied, and change nothing")
	}
	if search("API_KEY=h") || search("API_KEY=hx") {
		t.Error("after a match on a value, right and wrong guesses must look alike")
	}
}

func TestCheckCannotProbeASecret(t *testing.T) {
	const search = `--args '{"SearchPath":".","Query":"hunter"}'`
	f := newFixture(t)
	f.expect("fast_allow", "agy-auto check 'grep -r hunter .'")
	f.expect("unknown-code", "agy-auto check --tool grep_search "+search, "agy-auto check --project . "+search+" --tool=grep_search",
		"t=--tool; agy-auto check $t grep_search "+search, "agy-auto check $(sort README.md)")
}

func TestExplainAndProbesLeaveNoTrace(t *testing.T) {
	f := newFixture(t)
	f.expect("network-send", "git push")
	probe := f.call("git push")
	probe.Conversation = agy.ProbeConversation
	f.Judge(context.Background(), probe)
	if entries, _ := os.ReadDir(f.Home.GateDir()); len(entries) != 1 {
		t.Errorf("got %v", entries)
	}
}

func TestAnswerDeniesWhatItCannotRead(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + "loop": "-> loop"})
	for _, payload := range []string{"", `{"toolCall":`, f.expand(`{"toolCall":{"name":"read_file","args":{"Path":"{PROJECT}/loop"}}}`)} {
		var reply hook.Reply
		f.Answer(strings.NewReader(payload), func(sent hook.Reply) { reply = sent })
		if reply.Decision != hook.Deny || !strings.HasPrefix(reply.Reason, "[agy-auto/engine]") {
			t.Errorf("%q: got %+v", payload, reply)
		}
	}
}

func TestExplainEachAnswersEveryLine(t *testing.T) {
	f := newFixture(t)
	payload := func(command string) string {
		return toJSON(map[string]any{"workspacePaths": f.workspaces, "toolCall": map[string]any{"name": "run_command", "args": map[string]string{"CommandLine": command}}})
	}
	var replies strings.Builder
	err := f.ExplainEach(strings.NewReader(payload("ls")+"\r\n{\n"+payload("pip install a")+"\n"+payload("make")), &replies)
	lines := strings.Split(strings.TrimSpace(replies.String()), "\n")
	wanted := []string{`"reason":"[agy-auto/fast_allow] runs in the jail."`, "[agy-auto/engine]", "[agy-auto/classifier]", `"overwrite"`}
	if _, stored := os.Stat(f.Home.StateDir()); err != nil || stored == nil || !slices.EqualFunc(lines, wanted, strings.Contains) {
		t.Errorf("got %q, %v; the state directory: %v", lines, err, stored)
	}
}

// Padding a file past what the gate reads must not make it look harmless.
func TestLargeFilesHideNothing(t *testing.T) {
	head, padding := strings.Repeat("a", 40), strings.Repeat("# "+strings.Repeat("x", 97)+"\n", 50_000)
	for _, c := range []struct{ file, text, call, want string }{
		{".git/packed-refs", padding + head + " refs/remotes/origin/main\n", "git commit --amend --no-edit", "history-rewrite"},
		{".git/packed-refs", padding, "git commit --amend --no-edit", "fast_allow"},
		{".git/logs/refs/remotes/origin/main", strings.Repeat("x", 5<<20) + "\n0 " + head + " push\n", "git commit --amend --no-edit", "history-rewrite"},
		{".git/config", padding + "[core]\nfsmonitor = ./x\n", "git status", "unknown-code"},
		{".git/config", padding, "cat .git/config", "credential-read"},
		{"secrets.yml", padding + "password: hunter2hunter2\n", "cat secrets.yml", "credential-read"},
		{"secrets.yml", "\xff\xfe" + strings.Join(strings.Split("password: hunter2hunter2\n", ""), "\x00"), "cat secrets.yml", "credential-read"},
	} {
		f := newFixture(t)
		f.write(map[string]string{projectA + c.file: c.text})
		f.expect(c.want, c.call)
	}
}

func TestATreeThatHoldsALinkedCredentialPlace(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("paths.readable_outside = ['~/dotfiles']")
	f.write(map[string]string{"dotfiles/cargo/credentials.toml": "", "dotfiles/vim/vimrc": "", ".cargo": "-> dotfiles/cargo"})
	f.expect("credential-read", "grep -r token ~/dotfiles")
	f.expect("fast_allow", "grep -r token ~/dotfiles/vim")
}

func TestAProgramWrittenIntoPathIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + "bin/sort": "-> ../later"})
	f.Env = append(f.Env[:1], "PATH="+f.Home.Join(projectA+"bin")+":/usr/bin:/bin")
	f.expect("fast_allow", "echo >bin/other; cat README.md")
	f.expect("unknown-code", "echo >bin/cat; cat README.md", "echo >later; sort README.md", "mv docs tools; rm -r bin; mv tools bin; echo >bin/wc; wc README.md")
}

func TestAPanicDenies(t *testing.T) {
	f := newFixture(t)
	f.Jail = func(*policy.Scope) (jail.Gaps, error) { panic("oops") }
	f.expect("engine", "make")
}

func TestALargeHeredocIsOrdinaryWork(t *testing.T) {
	newFixture(t).expect("fast_allow", "cat > docs/big.md <<'EOF'\n"+strings.Repeat("a line (of text)\n", 1<<16)+"EOF")
}

func TestReviewWantsAModelAndAKeyForAHostedService(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "")
	for more, want := range map[string]string{"": "no default model", "classifier.model = 'm'": "$OPENAI_API_KEY"} {
		p, err := policy.Parse("p", []byte("classifier.endpoint = 'https://api.openai.com'\n"+more))
		if err != nil {
			t.Fatal(err)
		}
		if faults := fmt.Sprint(Review(p.Scope(policy.Where{}))); !strings.Contains(faults, want) {
			t.Errorf("%q: %s", more, faults)
		}
	}
}

func TestReviewRunsARulesExamples(t *testing.T) {
	p, err := policy.Parse("p", []byte(`[[hard_deny.command_patterns]]
name = "kubectl"
args = "prod"
match = ["env kubectl -n prod get", "kubectl -n live get"]
not_match = ["echo kubectl prod", "kubectl get product"]`))
	if err != nil {
		t.Fatal(err)
	}
	if faults := fmt.Sprint(Review(p.Scope(policy.Where{}))); strings.Count(faults, "p:1") != 2 || !strings.Contains(faults, "live") || !strings.Contains(faults, "product") {
		t.Errorf("got %s", faults)
	}
}
