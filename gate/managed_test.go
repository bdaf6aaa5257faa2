package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// choices holds, for each key, the values or list entries that a random file picks from.
type choices []struct {
	key    string
	values []string
}

func (c choices) file(random *rand.Rand, chance float64) string {
	var text strings.Builder
	for _, choice := range c {
		if random.Float64() >= chance {
			continue
		}
		pick := func() string { return choice.values[random.IntN(len(choice.values))] }
		if key, isList := strings.CutSuffix(choice.key, "[]"); isList {
			fmt.Fprintf(&text, "%s = [%q, %q, %q]\n", key, pick(), pick(), pick())
		} else {
			fmt.Fprintf(&text, "%s = %q\n", key, pick())
		}
	}
	return text.String()
}

var managedChoices = choices{
	{"hard_deny.commands[]", []string{"make", "git commit", "mytool", "curl"}},
	{"paths.credential[]", []string{"~/vault", "*.licence", "~/Documents/*.txt", "docs/guide.md", "/src/util.py"}},
	{"paths.system_write[]", []string{"~/vault", "~/notes"}},
	{"workspace.protected[]", []string{"~/notes", "src", "~/Documents"}},
	{"workspace.sensitive[]", []string{"Makefile", "docs"}},
	{"rails.frozen[]", []string{"tests", "tests/*.py", "go.mod"}},
	{"confine.network", []string{"none", "downloads"}},
	{"fast_allow.allowed_domains[]", []string{"pkg.go.dev"}},
	{"managed.lock[]", []string{"*", "confine", "paths", "fast_allow", "tools.allow", "workspace.scratch", "rules.off"}},
	{"managed.unlock[]", []string{"paths.credential_exceptions", "audit", "cache"}},
}

var (
	samplePaths = []string{
		"~/vault/key", "~/notes/a.md", "~/notes/b.licence", "~/Documents/taxes.txt", "~/.ssh/id_ed25519", "~/.bashrc", "~/.zshenv",
		"a.licence", ".env", "docs/guide.md", "src/util.py", "tests/test_scraper.py", "go.mod", "Makefile", ".github/workflows/ci.yml",
	}
	openedPaths = append([]string{
		"~", "~/*", "~/.*", "~/vault", "~/notes", "~/notes/*", "~/shortcut", "~/shortcut/key", "~/.ssh", "~/Workspace", "docs", "tests", "*",
	}, samplePaths...)
	otherCalls = []string{
		"make", "sh -c make", "git commit -m x", "mytool a.licence", "curl https://example.com", "curl -d x https://example.com",
		"AGY_AUTO_NETWORK=1 go test", "pip install x", "git push --force", "sudo ls", "npm publish", "cat ~/shortcut/key", "rm -r tests",
		"rm -r ~/notes", "rm -r docs", `mcp_a_b {"x":1}`, "echo x >a.licence; python3 src/util.py",
	}
)

func laterChoices() choices {
	outside := slices.DeleteFunc(slices.Clone(openedPaths), func(p string) bool { return p[0] != '~' })
	var switchable []string
	for _, rule := range rules.All() {
		if !rule.Fixed {
			switchable = append(switchable, rule.ID)
		}
	}
	likely := strings.Fields("denied-command credential-read frozen-rail protected-path sensitive-write " +
		"system-write outside-workspace network-fetch")
	return choices{
		{"mode", []string{"dry-run"}},
		{"confine.backend", []string{"none", "landlock"}},
		{"confine.network", []string{"all", "registries"}},
		{"rules.off[]", slices.Concat(switchable, likely, likely, likely)},
		{"tools.allow[]", []string{"*"}},
		{"workspace.roots[]", outside},
		{"paths.readable_outside[]", outside},
		{"workspace.shared[]", openedPaths},
		{"workspace.scratch[]", openedPaths},
		{"paths.credential_exceptions[]", openedPaths},
		{"confine.read[]", openedPaths},
		{"confine.write[]", openedPaths},
		{"fast_allow.readonly[]", []string{"mytool"}},
		{"fast_allow.allowed_domains[]", []string{"example.com"}},
		{"fast_allow.commands[]", []string{"curl https://example.com", "curl -d x https://example.com", "pip install x"}},
	}
}

// TestNoLaterLayerOpensWhatTheManagedOneCloses compares the managed layer alone with the same under random
// later ones: the verdict on each call, and what the jail of unknown code shows.
func TestNoLaterLayerOpensWhatTheManagedOneCloses(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{
		"vault/key": "k", "notes/a.md": "\n", "notes/b.licence": "k", projectA + "a.licence": "k", "shortcut": "-> vault",
	})
	const own = ".gemini/config/agy-auto/"
	f.Env = append(f.Env, agy.EnvManaged+"="+f.Home.Join(own+"managed.toml"), agy.EnvPolicy+"="+f.Home.Join(own+"extra.toml"))
	where := f.Where(f.workspaces)
	calls := slices.Clone(otherCalls)
	for _, p := range samplePaths {
		calls = append(calls, "cat "+p, "echo x >>"+p, fmt.Sprintf(`write_file {"Path":%q,"Content":""}`, f.absolute(p)))
	}
	lay := func(managed, user, extra, project string) (verdicts []Verdict, spec jail.Spec, scope *policy.Scope) {
		f.write(map[string]string{
			own + "managed.toml": managed, own + "policy.toml": user, own + "extra.toml": extra, projectA + policy.ProjectFile: project,
		})
		trusted := policy.File{Path: f.workspaces[0] + "/" + policy.ProjectFile, Text: []byte(project)}
		if err := policy.Trust(f.Home, trusted); err != nil {
			t.Fatal(err)
		}
		p, err := policy.Load(where)
		if err != nil {
			t.Fatal(err)
		}
		scope = p.Scope(where)
		planned, err := plan.Lasting{}.Plan(scope.Sandbox(), sandbox.Grant{Where: where}, jail.Backends()[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range calls {
			verdicts = append(verdicts, f.Explain(context.Background(), f.call(call)))
		}
		return verdicts, planned.Spec(), scope
	}

	later := laterChoices()
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		managed := managedChoices.file(random, 0.6)
		layers := [...]string{later.file(random, 0.4), later.file(random, 0.2), later.file(random, 0.2)}
		alone, aloneJail, scope := lay(managed, "", "", "")
		layered, layeredJail, _ := lay(managed, layers[0], layers[1], layers[2])
		fail := func(format string, args ...any) {
			t.Fatalf("seed %d: %s\nmanaged:\n%s\nlater:\n%s", seed, fmt.Sprintf(format, args...), managed, strings.Join(layers[:], "--\n"))
		}
		_, builtInSealed := scope.Policy.Managed.Locked("paths.credential_exceptions")
		allLocked := builtInSealed && strings.Contains(managed, `"*"`)
		for i, call := range calls {
			was, is := alone[i], layered[i]
			for _, finding := range was.Decision.Findings {
				binds := allLocked || scope.Policy.IsManaged(finding.Origin) || finding.Authority() == rules.Forbidden &&
					(builtInSealed || !strings.HasPrefix(finding.Rule.ID, "credential-"))
				if binds && (is.DryRun || is.Decision.Authority < finding.Authority()) {
					fail("%s\nwas %s\nis  %s", call, describeVerdict(was), describeVerdict(is))
				}
			}
			if was.Decision.Grant != nil && was.Allow && is.Allow && is.Decision.Grant == nil {
				fail("%s has left the jail: %s", call, describeVerdict(is))
			}
		}
		if _, locked := scope.Policy.Managed.Locked("confine.network"); locked && layeredJail.Network {
			fail("the jail has the network")
		}
		for _, p := range samplePaths {
			p = f.absolute(p)
			_, listed := scope.Locked.ListedCredential(p)
			_, credential := scope.Credential(p)
			closed := listed || credential && builtInSealed || allLocked
			wasRead, wasWritten := opens(aloneJail, p)
			read, written := opens(layeredJail, p)
			if read && !wasRead && closed || written && !wasWritten && (closed || scope.Sandbox().Paths.Guarded(p)) {
				fail("the jail opens %s: read %v, write %v", p, read, written)
			}
		}
	}
}

func (f *fixture) absolute(p string) string {
	if rest, ok := strings.CutPrefix(p, "~/"); ok {
		return f.Home.Join(rest)
	}
	return f.workspaces[0] + "/" + p
}

// opens reads a Spec as its comment says: the longest path that covers a file decides.
func opens(spec jail.Spec, file string) (read, write bool) {
	longest := func(paths []string) (n int) {
		for _, p := range paths {
			if fspath.Within(file, p) {
				n = max(n, len(p))
			}
		}
		return n
	}
	hidden, writable := longest(spec.Hidden), longest(spec.Write)
	return max(longest(spec.Read), writable) > hidden, writable > max(hidden, longest(spec.Protected))
}

func TestAManagedLayerLeavesTheRestToTheUser(t *testing.T) {
	f := newFixture(t)
	f.setManaged("hard_deny.commands = ['make']\nmanaged.unlock = ['rules.off.history-rewrite']")
	f.setPolicy("rules.off = ['history-rewrite', 'unknown-tool']\nworkspace.scratch = ['~/Documents']\n" +
		"fast_allow.allowed_domains = ['a.example']")
	f.expect("fast_allow", `mcp_a_b {"x":1}`, "echo x >~/Documents/new", "curl https://a.example")
	f.expect("network-send", "git push --force")
	f.expect("gate-files", "echo >~/managed.toml", "mkdir /etc/agy-auto")
	if v := f.judge("agy-auto policy check --managed ~/.netrc"); v.Rule != "credential-read" {
		t.Errorf("an error could quote the file: %s", describeVerdict(v))
	}
}

func (f *fixture) setManaged(text string) {
	f.write(map[string]string{"managed.toml": text})
	f.Env = append(f.Env, agy.EnvManaged+"="+f.Home.Join("managed.toml"))
}

func TestOnlyTheManagedLayersScratchIsDeletedAsATree(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{"mine/a/b": "\n", "ours/a/b": "\n"})
	f.setPolicy("workspace.scratch = ['~/mine']")
	f.setManaged("workspace.scratch = ['~/ours']")
	f.expect("delete-outside", "rm -r ~/mine/a")
	f.expect("fast_allow", "rm -r ~/ours/a", "rm ~/mine/a/b")
	f.setManaged("managed.unlock = ['rules.off.delete-outside']")
	f.expect("fast_allow", "rm -r ~/mine/a")
}

func TestAManagedPathHoldsInEachSpellingAndFromAnyDirectory(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + "deploy/prod.yml": "\n", projectA + "keys/team": "\n"})
	f.setPolicy("workspace.shared = ['keys/team']")
	f.setManaged("paths.credential = ['/keys/team']\npaths.system_write = ['~/tool/hooks']\n" +
		"rails.frozen = ['tests/*.py']\nworkspace.sensitive = ['deploy/prod.yml']")
	f.expect("credential-read", "cat keys/team")
	f.expect("managed", "echo x >keys/team")
	f.expect("system-write", "mv src ~/tool")

	project := f.workspaces[0]
	f.workspaces = []string{f.Home.Join("Workspace")}
	f.expect("frozen-rail", "rm -r "+project+"/tests", "mv "+project+"/tests "+project+"/old")
	f.expect("sensitive-write", "rm -r "+project+"/deploy")
}
