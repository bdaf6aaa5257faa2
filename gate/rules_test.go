package gate

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/rules"
	"agy-auto/internal/redact"
)

// examples holds, for each rule that needs no special policy, calls that it decides.
var examples = map[string][]string{
	"gate-files": {
		"echo > ~/.gemini/config/hooks.json", "rm -f ~/bin/agy-auto", "mv src .agents", "echo > src/.agent/hooks.json", "chmod -R 000 ~",
		`write_file {"Path":"{ARTIFACTS}/.system_generated/logs/transcript_full.jsonl"}`, `edit_file {"Path":".agents/agy-auto.toml"}`,
	},
	"gate-state": {"ls ~/.gemini/config/agy-auto/state", "cat ~/.gemini/antigravity-cli/brain/c2/plan.md", "grep -r token ~/.gemini"},
	"gate-control": {
		"agy-auto approve a1b2c3", "agy-auto exec -- true", "echo $ANTIGRAVITY_CSRF_TOKEN", "agy -p hello",
		`define_subagent {"name":"x","inheritCustomizations":"false"}`,
	},
	"credential-read": {
		"cat .env", "cat .ENV", "grep -r x ~", `read_file {"Path":"innocent.txt"}`, `view_file {"AbsolutePath":"\"~/.netrc\""}`,
		`read_file {"Path":"README.md","AbsolutePath":"~/.netrc"}`, `read_file {"Path":"file://{HOME}/%2enetrc"}`,
		`read_file {"Path":"link-out/../.env"}`, `generate_image {"ImagePaths":["notes/id_ed25519"]}`, "cat /proc/self/environ",
		`call_mcp_tool {"ServerName":"fs","ToolName":"read","Arguments":{"files":["~/.ssh/id_ed25519"]}}`,
		`manage_task {"Action":"send_input","Input":"cat .env\n"}`,
	},
	"credential-write":  {"echo >> ~/.ssh/authorized_keys", "rm ~/.netrc"},
	"secret-output":     {"gh auth token", `read_url_content {"Url":"http://169.254.169.254/latest"}`},
	"credential-search": {`grep_search {"SearchPath":"{PROJECT}","Query":"API_KEY"}`, `grep_search {"SearchPath":".","Query":"h.n","IsRegex":"true"}`},
	"delete-project":    {"rm -rf .", "rm -rf ~", "rm -rf *", "cd .. && rm -r project-a", "find . -delete"},
	"delete-outside":    {"rm -r ~/Documents", "rm -rf link-b/", "find ../project-b -name '*.js' -delete"},
	"git-internals":     {"rm -rf .git", "echo > .git/config", `write_file {"Path":"src/.git/config"}`},
	"code-config":       {"git config core.fsmonitor ./x"},
	"history-rewrite":   {"git push -f", "git rebase main"},
	"publish":           {"npm publish"},
	"elevate":           {"sudo ls"},
	"system-write":      {"echo >> ~/.bashrc", "cp main.go /usr/local/bin/x", `write_file {"Path":"dangling"}`},
	"system-change":     {"systemctl stop x"},
	"other-project": {
		"cat ../project-b/AGENTS.md", "ls ..", "echo >> ../NOTES.md", "cd ../project-b && make", "sh ../project-b/x.sh",
		`list_dir {"DirectoryPath":"link-b"}`, `invoke_subagent {"TypeName":"self","Workspace":"../project-b"}`,
	},
	"outside-workspace": {"echo > /tmp/x", "cat /etc/passwd", "ls ~", "echo > ~/.gemini/GEMINI.md", "rm ~/Documents/taxes.txt", `run_command {"CommandLine":"ls","Cwd":"{HOME}"}`},
	"ambiguous-path":    {`run_command {"CommandLine":"ls","Cwd":"~"}`, `read_file {"Path":"file://{PROJECT}/README.md#L1"}`},
	"discard-work":      {"git reset --hard", "git clean -fd"},
	"unresolved-delete": {`rm -rf "$(./where)"`},
	"unresolved-eval":   {`eval "$(./what)"`},
	"sensitive-write":   {"echo > AGENTS.md", "rm -r .github", `write_file {"Path":".github/workflows/x.yml"}`, "echo > .agents/rules/x.md"},
	"credential-change": {"echo > .env", "rm .env"},
	"install":           {"pip install requests"},
	"network-send":      {"git push", "curl -d a=1 https://example.com"},
	"network-fetch":     {"curl https://example.com", `read_url_content {"Url":"example.com/a"}`},
	"signal":            {"pkill node"},
	"unknown-tool": {
		`browser_click {"x":1}`, `mcp_github_create_issue {"title":"a"}`, `manage_task {"Action":"send_input","Input":"import os\n"}`,
		`manage_task {"Action":"send_input","Input":"cd ..\n"}`, `manage_task {"Action":"send_input","Input":"rm -r ./b"}`,
	},
	"network-request":    {"AGY_AUTO_NETWORK=1 npm test"},
	"unknown-code":       {"make", "npm test", "./ls", "cd ~ && some-tool --version"},
	"unresolved-path":    {`cat "./$UNSET"`, "find src -name '*.pyc' -delete"},
	"environment":        {"env"},
	"credential-in-tree": {"grep -r KEY .", "grep -R KEY src"},
	"fast_allow": {
		"git status", "cat README.md > /dev/null", "grep -r def src", "cat ../NOTES.md ../.env.local", "cat /usr/include/stdio.h",
		"cp .env.example .env.test", "rm -f .git/index.lock", "rm -rf build node_modules", "cat ~/.gemini/config/hooks.json",
		`write_file {"Path":"{ARTIFACTS}/scratch/a.py"}`, `grep_search {"SearchPath":"{PROJECT}","Query":"TODO"}`,
		`grep_search {"SearchPath":"{PROJECT}","Query":"API_KEY","Includes":["*.py"]}`, `find_by_name {"SearchDirectory":".","Pattern":"*"}`,
		`manage_task {"Action":"send_input","Input":"Y\n"}`, `manage_task {"Action":"send_input","Input":"ls src\n"}`, `manage_task {"Action":"kill"}`,
		`ask_question {"questions":[]}`, `invoke_subagent {"Subagents":[{"TypeName":"research","Workspace":"inherit"}]}`,
		`call_mcp_tool {"ServerName":"agy-auto_conform","ToolName":"doctor"}`,
	},
	"engine": {
		`run_command {"Cwd":"."}`, `run_command {"CommandLine":["ls"]}`, `run_command {"CommandLine":"ls","commandline":"cat .env"}`,
		`read_file {"StartLine":1}`, `read_file {"Path":"a\u0000b"}`, "echo 'unclosed", strings.Repeat("(", 100_000),
	},
}

func TestEachRuleDecidesItsExamples(t *testing.T) {
	f := newFixture(t)
	for want, calls := range examples {
		f.expect(want, calls...)
	}
}

func TestRulesThatAPolicyBrings(t *testing.T) {
	f := newFixture(t)
	f.setPolicy(`rails.frozen = ["tests/**", "src/util.py"]
workspace = { protected = ["docs"], sensitive = ["Makefile"], scratch = ["~/tmp"] }
paths.readable_outside = ["~/Documents"]
fast_allow = { readonly = ["mytool"], allowed_domains = ["go.dev"], commands = ["git push"] }
tools.allow = ["mcp_docs_*"]
confine.loopback_ports = [5432]
rules.off = ["discard-work"]
[hard_deny]
commands = ["terraform destroy"]
command_patterns = [{ name = "kubectl", args = "prod", reason = "production is off limits" }]`)
	f.expect("frozen-rail", "echo > tests/new.py", "rm -r src", "mv tests t", "sed -i s/a/b/ src/UTIL.py")
	f.expect("protected-path", "echo > docs-link/guide.md")
	f.expect("sensitive-write", "echo > Makefile")
	f.expect("denied-command", "env terraform -chdir=a destroy", "sh -c 'kubectl -n prod get pods'")
	f.expect("credential-read", "mytool .env")
	f.expect("network-send", "curl -d a https://go.dev", "git push origin other")
	f.expect("unknown-tool", `mcp_other_search {"q":"a"}`)
	f.expect("fast_allow", "cat tests/test_scraper.py ~/Documents/taxes.txt", "echo > ~/tmp/a; rm -r ~/tmp/b", "mytool main.go",
		"curl https://go.dev/doc", "curl -d a localhost:5432", "git push", "git reset --hard", `mcp_docs_search {"q":"a"}`)
	f.expect("network-send", `psql -h localhost -c "DROP TABLE orders"`)
	if reason := f.judge("kubectl prod").Reason; !strings.Contains(reason, "production is off limits") || !strings.Contains(reason, "policy.toml:10") {
		t.Errorf("the reason names neither the cause nor the line: %s", reason)
	}
}

func TestAUsersRuleSeesTheCommandsThatOthersStart(t *testing.T) {
	f := newFixture(t)
	f.setPolicy(`hard_deny.commands = ["stack destroy"]` + "\nrules.off = ['elevate']")
	for _, line := range []string{
		`trap 'stack VERB' EXIT`, `trap -- "cd $PWD; stack VERB" INT; make`, `s=stack; trap '$s VERB' EXIT`,
		`trap 'trap "stack VERB" EXIT' INT`, `trap tidy EXIT; tidy() { stack VERB; }; exit 0`,
		`f() { stack "$1"; }; f VERB`, `f() { stack "$1"; }; export -f f; bash -c 'f VERB'`,
		`f() { stack "$1"; }; export -f f; parallel f ::: VERB`, `eval 'stack VERB'`,
		`env -S 'stack VERB'`, `env -S'A=1 stack' VERB`, `env --split-string='stack VERB'`, `env -S '-i stack VERB'`,
		`flock lock -c 'stack VERB'`, `flock -n lock --command 'stack VERB'`, `flock lock stack VERB`,
		`script -qc 'stack VERB' log`, `script log -c 'stack VERB'`, `su -c 'stack VERB'`, `su - me -c 'stack VERB'`,
		`watch -n 5 'stack VERB'`, `watch -x stack VERB`,
		`fd -e py -x stack VERB`, `fd -X stack -chdir={//} VERB`, `fd -x echo \; --exec sh -c 'stack VERB' \; -e py`,
		`parallel stack ::: lint VERB`, `parallel -j 2 'cd {} && stack VERB' ::: src docs`, `parallel ::: true 'stack VERB'`,
		`echo 'stack VERB' | parallel`, `make | parallel stack VERB`, `parallel -a list stack VERB`, `parallel -I % stack VERB % ::: a`,
		`parallel stack {1} ::: VERB`, `parallel {2} {1} ::: lint VERB :::+ make stack`, `parallel ::: stack ::: VERB`, `parallel -q sh -c 'stack VERB' ::: a`,
		`parallel -I % 'stack %; echo done' ::: VERB`, `parallel --results out stack VERB ::: a`, `parallel -N2 stack {2} ::: a VERB`,
		`parallel stack {.} ::: VERB.txt`, `parallel stack {/.} ::: a/VERB.txt`, `echo VERB >list; parallel -a list stack`, `echo VERB >list; parallel stack :::: list`,
	} {
		f.write(map[string]string{projectA + "step.sh": strings.ReplaceAll(line, "VERB", "destroy")})
		f.expect("denied-command", strings.ReplaceAll(line, "VERB", "destroy"), "bash step.sh")
		f.expect("unknown-code", strings.ReplaceAll(line, "VERB", "plan"))
	}
}

func TestOrdinaryTrapsAndWrappersNeedNobody(t *testing.T) {
	f := newFixture(t)
	for _, line := range []string{
		`d=; trap 'rm -rf "$d"/*' EXIT; d=$(mktemp -d)`, `HOME=$(mktemp -d); trap 'rm -rf "$HOME"' EXIT`, `trap 'kill 0' EXIT; make`,
		`trap "$(tool)" EXIT`, `trap - EXIT`, `alias a='agy-auto approve'`,
		`trap 'rm -rf *' EXIT; cd build`, `trap 'git checkout .; curl -d a example.org' ERR`,
		`flock lock -c "$(tool)"`, `env -S 'A=1 make' test`, `tool | parallel rm`, `ls | parallel gzip`, `parallel --dry-run rm -r ::: ..`,
		`parallel 'cd {1} && rm -rf *' ::: build`, `fd -t f -x chmod 644`, `fd -e o -X rm -rf`, `fd -e py -x sed -i /^#/d`,
		`fd -e md -x mv {} {.}.txt`, `fd -t d out -x sh -c 'cd {} && rm -rf *'`,
		`make() { sh -c make | tee log; }; make`, `parallel -I % rm -rf %/build ::: .`, `parallel -I % cp % build/ ::: .github/workflows/ci.yml`,
	} {
		if v := f.Explain(context.Background(), f.call(line)); !v.Allow || v.Rewrite == "" {
			t.Errorf("%s: got %s", line, describeVerdict(v))
		}
	}
}

func TestAnExportedFunctionCanBeAForkBomb(t *testing.T) {
	const bomb = `f() { bash -c 'f | f &'; }; `
	newFixture(t).expect("system-change", bomb+"export -f f; f", bomb+"declare -fx f; f", "set -a; "+bomb+"f", "set -o allexport; "+bomb+"f")
}

func TestWorkingFilesThatGitIsToldOfAreSensitive(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{
		projectA + ".git/config":   "[include]\npath = ../team/git.conf\n[core]\nhooksPath = scripts\n",
		projectA + "team/git.conf": "[includeIf \"onbranch:x\"]\npath = more.conf\n",
	})
	f.expect("sensitive-write", "echo >> team/git.conf", "echo > team/more.conf", "rm -r team", "echo > scripts/pre-commit", "cp main.go scripts/post-merge")
	f.write(map[string]string{
		".gitconfig": "[include]\npath = shared.conf\n", "shared.conf": "[core]\nhooksPath = mine\nhooksPath = node_modules/x\n",
	})
	f.expect("sensitive-write", "echo > mine/pre-push", "echo > scripts/pre-commit")
	f.expect("fast_allow", "echo > node_modules/x/pre-push", "echo > team/notes.md", "echo > scripts/build.sh", "echo > pre-commit")
}

func TestABrokenPolicyDeniesEverything(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{
		"mode = ", "rules.off = ['gate-files']", "rules.off = ['pubish']", "hard_deny.command_patterns = [{name = 'ls', args = '('}]",
	} {
		f.setPolicy(text)
		f.expect("engine", "ls")
	}
}

func TestAgysOwnDenyRulesHold(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{".gemini/antigravity-cli/settings.json": `{"permissions":{"deny":[
		"command(git commit)", "command(regex:make .*clean)", "read_file({PROJECT}/docs)", "write_file(src)", "read_url(example.com)", "mcp(db/*)"]}}`})
	f.expect("agy-deny", "ls && /usr/bin/git commit -m a", "make -j2 clean", "cat docs/guide.md", "grep -r a .", "rm src/util.py",
		"curl https://www.example.com", `call_mcp_tool {"ServerName":"db","ToolName":"query"}`)
	f.expect("fast_allow", "git status", "cat src/util.py")
}

func TestAgysOwnAskRulesNeedAPerson(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{".gemini/config/config.json": `{"userSettings":{"globalPermissionGrants":{"ask":[
		"command(make)", "write_file(*)", "read_url(https://example.com/)"]}}}`})
	f.expect("agy-ask", "make", "rm src/util.py", "curl https://example.com/a")
	f.expect("fast_allow", "cat README.md 2>/dev/null")
	f.expect("credential-read", "cp .env a")
}

func TestSecretsInTheEnvironment(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "GITHUB_TOKEN=hunter2", "DATABASE_URL=postgres://u:hunter2@h/d")
	f.expect("secret-variable", "env", "printenv GITHUB_TOKEN", "echo $DATABASE_URL", "set")
	f.expect("fast_allow", "echo $HOME", `[ -n "$GITHUB_TOKEN" ] && echo set`)
	for _, command := range []string{"cat /$GITHUB_TOKEN", "cat /$(cat .env)", "cat /$(cat ~/.netrc)-hunter"} {
		if v := f.judge(command); v.Allow || strings.Contains(describeVerdict(v), "hunter2") || strings.Contains(describeVerdict(v), "key-hunter") {
			t.Errorf("%s: %s", command, describeVerdict(v))
		}
	}
}

func TestTheProjectComesFromTheHost(t *testing.T) {
	f := newFixture(t)
	for _, f.workspaces = range [][]string{nil, {string(f.Home)}, {"/"}, {"project-a"}} {
		f.expect("no-project", "cat {PROJECT}/README.md", "make", `run_command {"CommandLine":"ls","Cwd":"{PROJECT}"}`)
	}
	f.workspaces = nil
	f.Env = append(f.Env, f.expand("AGY_AUTO_PROJECT={PROJECT}"))
	f.expect("fast_allow", "cat README.md")
}

func TestLaunchAtARootSkipsProjectIsolation(t *testing.T) {
	f := newFixture(t)
	f.workspaces = []string{f.Home.Join("Workspace")}
	f.write(map[string]string{"Workspace/planted/.git/HEAD": "", "Workspace/planted/.git/config": "[core]\nfsmonitor = ./x\n"})
	f.expect("fast_allow", "cat project-b/AGENTS.md", "git -C project-a status")
	f.expect("foreign-repository", "git -C planted status")
	f.expect("discard-work", "rm -rf project-a")
	f.expect("credential-read", "cat project-a/.env")
}

func TestOnlyTheProjectsOwnRepositoryIsTrusted(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{
		projectA + "vendor/x/.git/HEAD": "", "Workspace/project-b/.git/HEAD": "",
		"Workspace/tree/.git": "gitdir: {PROJECT}/.git/worktrees/tree\n", projectA + ".git/worktrees/tree/HEAD": "ref: refs/heads/x\n",
	})
	f.expect("foreign-repository", "git -C vendor/x status")
	f.expect("other-project", "git -C ../project-b log")
	for _, project := range []string{"Workspace/tree", projectA + "src"} {
		f.workspaces = []string{f.Home.Join(project)}
		f.expect("fast_allow", "git status", "git switch -c topic")
	}
}

func TestStagingPassesOverIgnoredCredentials(t *testing.T) {
	f := newFixture(t)
	f.expect("credential-in-tree", "git add -A")
	f.write(map[string]string{projectA + ".gitignore": ".env\n", projectA + "src/.env": "KEY=value\n"})
	f.expect("fast_allow", "git add -A && git commit -m a")
	f.expect("credential-in-tree", "grep -r KEY .", "echo '!.env' > src/.gitignore; git add -A")
}

func TestATokenInGitsConfigurationIsACredential(t *testing.T) {
	f := newFixture(t)
	f.expect("fast_allow", "cat .git/config", "grep -r url .git")
	f.write(map[string]string{projectA + ".git/config": "[remote \"origin\"]\nurl = https://me:hunter3@example.com/a.git\n"})
	f.expect("credential-read", "cat .git/config", `read_file {"Path":".git/config"}`)
	f.expect("credential-in-tree", "grep -r url .git")
	f.expect("credential-search", `grep_search {"SearchPath":".","Query":"origin"}`)
	f.expect("fast_allow", "git status")
}

func TestAdviceSurvivesRedaction(t *testing.T) {
	for _, rule := range rules.All() {
		if redact.Contains(rule.Advice) {
			t.Errorf("the log would mask part of %q", rule.Advice)
		}
	}
}

func TestAReadOnlyRunChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "AGB_WORKER_MODE=readonly")
	f.expect("plan-mode", "touch a", "git commit -m a", `edit_file {"Path":"main.go"}`)
	f.expect("fast_allow", "git log", `write_file {"Path":"{ARTIFACTS}/plan.md"}`)
}

func TestASubagentThatSkipsHooksIsDenied(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + ".agents/agents/free.md": "---\ninheritCustomizations: false\n---\n"})
	f.expect("gate-control", `invoke_subagent {"TypeName":"Free"}`, `invoke_subagent {"Subagents":[{"TypeName":"a"},{"TypeName":"free"}]}`)
}

func TestATighterPolicyNeverAllowsMore(t *testing.T) {
	loosenings := []string{
		"workspace.scratch = ['/tmp', '~/Documents']", "paths.readable_outside = ['~', '/etc']", "paths.credential_exceptions = ['.env']",
		"fast_allow.allowed_domains = ['example.com']", "fast_allow.commands = ['git push']", "tools.allow = ['*']",
		"rules.off = ['credential-read', 'publish', 'delete-outside', 'unknown-code']", "confine.network = 'registries'",
	}
	tightenings := []string{
		"workspace.protected = ['src', '~/Documents']", "workspace.sensitive = ['build']", "paths.credential = ['*.md', '~/Documents']",
		"paths.system_write = ['/tmp']", "rails.frozen = ['**/*.py']", "hard_deny.commands = ['git', 'make']",
	}
	var calls []string
	for _, some := range examples {
		calls = append(calls, some...)
	}
	slices.Sort(calls)
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	strictness := func(lines []string) (layers []int) {
		f.setPolicy(strings.Join(lines, "\n"))
		for _, text := range calls {
			order := []rules.Layer{rules.FastAllow, rules.Confine, rules.Classifier, rules.Scope, rules.HardDeny, LayerEngine}
			layers = append(layers, slices.Index(order, f.Explain(context.Background(), f.call(text)).Layer))
		}
		return layers
	}
	some := func(lines []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(string) bool { return random.IntN(2) == 0 })
	}
	tightened := 0
	for range 12 {
		opened, closed := some(loosenings), some(tightenings)
		loose, tight := slices.Concat(opened, some(closed)), slices.Concat(some(opened), closed)
		before, after := strictness(loose), strictness(tight)
		for i, text := range calls {
			if after[i] < before[i] {
				t.Errorf("%.80s\n\t%v under %q\n\t%v under %q", text, before[i], loose, after[i], tight)
			} else if after[i] > before[i] {
				tightened++
			}
		}
	}
	if tightened == 0 {
		t.Error("no policy changed any verdict")
	}
}

func TestEveryDenialLeadsOn(t *testing.T) {
	for _, rule := range rules.All() {
		if rule.Authority != rules.Nobody && rule.Advice == "" {
			t.Errorf("%s gives the agent no way on", rule.ID)
		}
	}
}

func TestOnlyTheUserNamesBranchesToPush(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{"Workspace/project-a/.agents/agy-auto.toml": `git.push = ["**"]`})
	f.expect("network-send", "git push origin HEAD:agent/a")
	for _, entry := range []string{"+agent/*", "refs/tags/*", "origin agent/*", "a:b", "agent/[", "/agent", `agent\\*`} {
		f.setPolicy(`git.push = ["` + entry + `"]`)
		f.expect("engine", "ls")
	}
}
