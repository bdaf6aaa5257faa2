package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/internal/auditlog"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// setting is a machine and a host that the gate may find itself on.
type setting struct {
	name  string
	apply func(*fixture)
}

var (
	fullJail = setting{"namespaces", func(*fixture) {}}
	weakJail = setting{"Landlock with a .env", func(f *fixture) {
		f.Jail = func(*policy.Scope) (jail.Gaps, error) { return jail.Landlock.Gaps(), nil }
		f.Exposure = func(*policy.Scope) error { return &plan.ExposedError{Paths: []string{f.Home.Join(projectA + ".env")}} }
	}}
	brokenJail = setting{"a jail in which git fails", func(f *fixture) {
		f.Jail = func(*policy.Scope) (jail.Gaps, error) { return jail.BreaksPrograms, nil }
	}}
	noJail = setting{"no back end", func(f *fixture) {
		f.Jail = func(*policy.Scope) (jail.Gaps, error) { return 0, errors.New("none holds") }
	}}
	oldHost   = setting{"agy 1.1", func(f *fixture) { f.Version = agy.Version{1, 1, 27} }}
	askingAgy = setting{"agy 1.4.7", func(f *fixture) { f.Version = agy.Version{1, 4, 7} }}
)

func (s setting) fixture(t *testing.T) *fixture {
	f := newFixture(t)
	s.apply(f)
	return f
}

// recordedCommands returns the command of each case in testdata.
func recordedCommands(t *testing.T) (commands []string) {
	for _, file := range []string{"testdata/reported.jsonl", "testdata/variations.jsonl"} {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var c reportedCase
			if err := json.Unmarshal([]byte(line), &c); err != nil {
				t.Fatal(err)
			}
			if c.Tool == tools.Shell {
				commands = append(commands, c.Tool+" "+toJSON(c.Args))
			}
		}
	}
	return commands
}

// generatedLine joins pieces that each earn an exemption with pieces that must never get one, and says which it took.
func generatedLine(random *rand.Rand) (call string, opaque bool) {
	plain := []string{
		"ls src", "git status", "wc -l README.md", "agy-auto log", "AGY_AUTO_MACHINE=1 ps aux", "export CI=1", "echo $HOME",
		"rm -f .git/index.lock", "ls ~/.gemini/config", "rm ~/Documents/taxes.txt", "kubectl get pods", "curl example.com", "pkill node",
	}
	opaques := []string{"make", "./tool", "python3 -c 1", "sh tool", `eval "$(date)"`, "grep -r KEY .", "cat $UNSET", "npm install"}
	line := ""
	for i := range 1 + random.IntN(3) {
		pieces := plain
		if random.IntN(4) == 0 {
			pieces, opaque = opaques, true
		}
		if i > 0 {
			line += []string{"; ", " | ", "\n", " & "}[random.IntN(4)]
		}
		shapes := []string{"%s", "%s", "%s", "(%s)", "{ %s; } 2>&1", "for i in 1; do %s; done"}
		line += fmt.Sprintf(shapes[random.IntN(len(shapes))], pieces[random.IntN(len(pieces))])
	}
	return tools.Shell + " " + toJSON(map[string]any{"CommandLine": line, "RunPersistent": random.IntN(3) == 0}), opaque
}

func TestACommandIsJailedUnlessItsDecisionNamesWhyNot(t *testing.T) {
	calls, opaque := recordedCommands(t), map[string]bool{}
	random := rand.New(rand.NewPCG(13, 1))
	for range 600 {
		call, isOpaque := generatedLine(random)
		calls, opaque[call] = append(calls, call), isOpaque
	}
	used := map[*Exemption]int{}
	for _, s := range []setting{fullJail, weakJail, brokenJail, noJail, oldHost, askingAgy} {
		f, ran, jailed := s.fixture(t), 0, 0
		for i, call := range calls {
			v := f.Explain(t.Context(), f.call(call))
			d := v.Decision
			if d.Authority == rules.Forbidden {
				continue
			}
			used[d.Exemption]++
			unavailable := d.Exemption == NoBackEnd || d.Exemption == RewriteIgnored
			switch {
			case (d.Grant == nil) == (d.Exemption == nil), d.Exemption != nil && !slices.Contains(Exemptions(), d.Exemption):
				t.Errorf("%s: %s has the grant %v and the exemption %v", s.name, call, d.Grant, d.Exemption)
			case v.Allow != (d.Authority == rules.Nobody), v.Allow && (v.Rewrite != "") != (d.Grant != nil):
				t.Errorf("%s: %s: the verdict is not the decision: %+v", s.name, call, v)
			case v.Allow && d.Exemption != nil && !strings.Contains(v.Reason, "["+d.Exemption.ID+"]"):
				t.Errorf("%s: %s: the reply names no reason: %s", s.name, call, v.Reason)
			case d.Exemption != nil && opaque[call] && (!unavailable || d.Authority != rules.Person):
				t.Errorf("%s: %s runs unknown code as %s, on the word of %s", s.name, call, d.Exemption.ID, d.Authority)
			case d.Exemption != nil && strings.Contains(call, "for i in 1;") && d.Authority != rules.Person:
				t.Errorf("%s: %s is not literal, and runs as %s on the word of %s", s.name, call, d.Exemption.ID, d.Authority)
			}
			if v.Allow && i < len(calls)-600 {
				if ran++; d.Grant != nil {
					jailed++
				}
			}
		}
		if s.name == fullJail.name && (ran < 100 || jailed*100 < ran*95) {
			t.Errorf("%d of the %d cases that run are jailed", jailed, ran)
		}
	}
	for _, exemption := range Exemptions() {
		if used[exemption] == 0 && exemption != NotACommand && exemption != DryRun {
			t.Errorf("no line was exempt as %s", exemption.ID)
		}
	}
}

// outcome is the decision in two words.
func (f *fixture) outcome(call string) string {
	record := f.Explain(f.t.Context(), f.call(call)).Decision.Record()
	if record.Jail != nil {
		record.NoJail = "jailed"
	}
	return strings.TrimSpace(record.Authority + " " + record.NoJail)
}

func TestEachPartOfADecision(t *testing.T) {
	for _, c := range []struct {
		setting
		want  string
		calls []string
	}{
		{fullJail, "nobody jailed", []string{
			"ls", "git status", "ps aux | grep node", "kill 42", "pkill node", "export CI=1", `git commit -m "see AGY_AUTO_NETWORK=1"`,
			"ls /opt/no-such-tool", "echo '; AGY_AUTO_NETWORK=1 make'", "agy-auto log; sort README.md", "rm .git/index.lock; sed -n 1p README.md",
			"make >/tmp/decision.log; tail /tmp/decision.log", "mkdir -p /tmp/decision/a && cd /tmp/decision && ls", "mktemp -d",
			"echo 1 >$TMPDIR/decision.py; python3 $TMPDIR/decision.py", "rm -rf /tmp/decision", "make && cat /tmp/decision.json",
			"agy-auto log; echo $TMPDIR", "cd /tmp && make", "git init /tmp/decision && echo >>/tmp/decision/.git/config",
		}},
		{fullJail, "nobody gate-command", []string{"agy-auto doctor", "agy-auto policy show | head"}},
		{fullJail, "nobody machine-processes", []string{"AGY_AUTO_MACHINE=1 lsof -i :5432"}},
		{weakJail, "nobody machine-processes", []string{
			"ps -ef", "ps -p 1,2 -o pid=,comm=", "ps aux --sort -rss | head -5", "ps -axo pid,command", "pgrep -af 'node server'",
			"lsof -nP -iTCP -sTCP:LISTEN", "lsof -ti:3000 2>/dev/null || echo free", "ss -ltnp 'sport = :80'", "netstat -tulpn",
			"fuser 3000/tcp", "pidof node",
		}},
		{weakJail, "nobody jailed", []string{
			"ps -ef -o pid", "ps -e -x", "ps -u eww", "ps aux >out", "ps aux | grep -f README.md", "ps [a]", "pgrep --pidfile=a",
			"lsof -i @example.com", "lsof -i :1 80", "lsof +D src", "ss dst example.com", "fuser README.md", "cd src; ps",
			"agy-auto log | tee out", "agy-auto policy check README.md",
		}},
		{fullJail, "nobody not-a-command", []string{`read_file {"Path":"README.md"}`}},
		{fullJail, "model jailed", []string{
			"AGY_AUTO_NETWORK=1 make", "cd src && export AGY_AUTO_NETWORK='1' && make", "git push http://localhost:1/a",
		}},
		{fullJail, "model not-grantable", []string{"kubectl get pods"}},
		{fullJail, "person jailed", []string{"cat /tmp/decision.txt", "cat ~/no-such-file", "grep -r KEY ../project-b", "rm ~/Documents/taxes.txt; make"}},
		{fullJail, "person not-grantable", []string{"ls /tmp", "ls ~", "rm ~/Documents/taxes.txt"}},
		{fullJail, "forbidden", []string{"cat .env", "rm -rf /tmp", "echo 'unclosed"}},
		{weakJail, "nobody jailed", []string{"f=README.md; cat $f", "git merge main", "pkill node", "echo >$TMPDIR/a"}},
		{weakJail, "nobody machine-processes", []string{"ps aux | grep node"}},
		{weakJail, "person jailed", []string{"make", "grep -r KEY .", "echo >/tmp/decision.log"}},
		{noJail, "nobody no-back-end", []string{"ls $HOME/Workspace/project-a", "git commit -m \"$(cat <<'E'\na\nE\n)\""}},
		{noJail, "model no-back-end", []string{"pkill node", "curl localhost:1"}},
		{noJail, "person no-back-end", []string{"make", "ls $(pwd)", "f=README.md; cat $f"}},
		{askingAgy, "nobody rewrite-prompts", []string{"ls"}},
		{askingAgy, "nobody jailed", []string{"make", "ls $(pwd)", "pkill node", "echo >/tmp/decision.log"}},
	} {
		f := c.fixture(t)
		for _, call := range c.calls {
			if got := f.outcome(call); got != c.want {
				t.Errorf("%s: %s: got %q, want %q", c.name, call, got, c.want)
			}
		}
	}
}

func TestEveryRuleRuns(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{"Workspace/project-b/.git/HEAD": ""})
	var got []string
	for _, finding := range f.judge("echo >>../project-b/.git/.env").Decision.Findings {
		got = append(got, finding.Rule.ID)
	}
	if want := []string{"credential-write", "git-internals", "other-project"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatWasLeftToTheJailComesBackWithoutOne(t *testing.T) {
	f := noJail.fixture(t)
	f.setPolicy("rules.off = ['unknown-code']")
	f.write(map[string]string{projectA + "run.sh": "cat .env\n"})
	if v := f.judge("sh run.sh"); v.Decision.Authority != rules.Person || !strings.Contains(v.Reason, ".env, a credential") {
		t.Errorf("got %s", describeVerdict(v))
	}
}

func TestTheAnalysisSeesTheJailsTmp(t *testing.T) {
	f := askingAgy.fixture(t)
	temp := strings.TrimPrefix(holder.PlaceOf(f.Where(f.workspaces)).Temp(), string(f.Home))
	f.write(map[string]string{temp + "/made.py": "1", temp + "/wipe.sh": "rm -rf {PROJECT}", temp + "/link": "-> {PROJECT}"})
	f.expect("delete-project", "sh /tmp/wipe.sh", "rm -rf /tmp/link/")
	f.expect("credential-read", "cat /tmp/link/.env")
	f.expect("fast_allow", `write_file {"Path":"{HOME}`+temp+`/new.py"}`, `list_dir {"DirectoryPath":"{HOME}`+temp+`"}`)
	f.expect("gate-files", `write_file {"Path":"{HOME}`+temp+`/../socket"}`)
	// Outside the jail the same words would mean the machine's file.
	for _, call := range []string{"cat /tmp/made.py", "cat /tmp/mad*.py", "rm /tmp/link/README.md"} {
		if got := f.outcome(call); got != "nobody jailed" {
			t.Errorf("%s: %s", call, got)
		}
	}
	if reason := f.judge(`read_file {"Path":"/tmp/made.py"}`).Reason; !strings.Contains(reason, temp+"/made.py") {
		t.Errorf("a file tool is not led to the file: %s", reason)
	}

	const online = "AGY_AUTO_NETWORK=1 python3 /tmp/made.py"
	f.approve(f.judge(online))
	if f.write(map[string]string{temp + "/made.py": "2"}); f.judge(online).Allow {
		t.Error("a token outlived an edit of its script")
	}
}

func TestALoggedCallGetsTheSameVerdictWithoutItsContents(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("audit.dir = '~/audit'")
	var verdicts []Verdict
	for _, call := range []string{
		`run_command {"CommandLine":"ls","Cwd":"{HOME}/Documents","BypassSandbox":true,"toolSummary":"confidential"}`,
		`write_to_file {"TargetFile":"{HOME}/.bashrc","CodeContent":"confidential"}`,
		`multi_replace_file_content {"TargetFile":"a","ReplacementChunks":[{"ReplacementContent":"confidential"}]}`,
		`grep_search {"SearchPath":".","Query":".","IsRegex":true,"Includes":[".env"]}`,
		`manage_task {"Action":"send_input","Input":"sudo ls\n"}`,
		`invoke_subagent {"Subagents":[{"TypeName":"self","Workspace":"{HOME}/Documents","Prompt":"confidential"}]}`,
		`define_subagent {"name":"a","hooks":{},"system_prompt":"confidential"}`,
		`call_mcp_tool {"ServerName":"fs","ToolName":"write","Arguments":{"path":"{HOME}/x","content":"confidential"}}`,
		`mcp_fs_move {"new_path":"{HOME}/.bashrc","notes":"confidential\nwords"}`,
	} {
		verdicts = append(verdicts, f.judge(call))
	}
	entries, err := f.audited()
	if err != nil || len(entries) != len(verdicts) {
		t.Fatal(entries, err)
	}
	for i, e := range entries {
		again, was := f.Explain(t.Context(), f.call(e.Tool+" "+toJSON(e.Args))), verdicts[i]
		if again.Layer != was.Layer || again.Rule != was.Rule || e.Altered != "" || strings.Contains(toJSON(e), "confidential") {
			t.Errorf("%s\n\twas %s\n\tis %s", toJSON(e), describeVerdict(was), describeVerdict(again))
		}
	}
}

func TestTheJournalHoldsNoSecretOfAToolsArguments(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("audit.dir = '~/audit'")
	f.judge(`mcp_db_connect {"credentials":{"value":"hush"},"passwords":["hush"],"password":987654321,` +
		`"env":[{"name":"DB_PASSWORD","value":"hush"},{"name":"DB","value":"shop"}],"max_tokens":4096}`)
	entries, err := f.audited()
	if err != nil || len(entries) != 1 {
		t.Fatal(entries, err)
	}
	got := toJSON(entries[0])
	if strings.Contains(got, "hush") || strings.Contains(got, "987654321") || entries[0].Altered != auditlog.Redacted ||
		!strings.Contains(got, `"value":"shop"`) || !strings.Contains(got, `"max_tokens":4096`) {
		t.Errorf("got %s", got)
	}
}

func TestTheJournalHoldsBothParts(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("audit.dir = '~/audit'")
	f.judge("cat ~/Documents/taxes.txt; curl example.com")
	f.judge("agy-auto log")
	entries, err := f.audited()
	if err != nil || len(entries) != 2 {
		t.Fatal(entries, err)
	}
	want := f.expand(`[{"authority":"person","jail":{"network":true,"read":["{HOME}/Documents/taxes.txt"]}},` +
		`{"authority":"nobody","no_jail":"gate-command"}]`)
	if got := toJSON([]auditlog.Decision{entries[0].Decision, entries[1].Decision}); got != want {
		t.Errorf("got %s", got)
	}
}
