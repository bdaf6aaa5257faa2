package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
)

var current = Options{AgyVersion: agy.Version{1, 5, 17}}

const othersHooks = "{\r\n\t\"lint\" : {\"Stop\": [ {\"command\": \"echo \\u00e9\", \"timeout\": 1.0} ]}\r\n}"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := (node{data: []byte(content), mode: 0o640}).write(path); err != nil {
		t.Fatal(err)
	}
}

// newStore makes a lived-in home whose path needs quoting.
func newStore(t *testing.T) Store {
	t.Setenv(agy.EnvPolicy, "")
	s := Store{agy.Home(filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "Zoë's home"))}
	write(t, s.Home.ConfigDir()+"/hooks.json", othersHooks)
	write(t, s.Home.SettingsFile(), `{"toolPermission":"always-proceed", "theme":"dark"}`)
	write(t, s.Home.Join("Workspace/app/README"), "")
	write(t, s.shim(gateName), "an older program")
	return s
}

// testBuild is a gate that passes the probe and says its name, with a report that covers it.
func testBuild(name, policy string) Build {
	b := Build{Conform: []byte("conform " + name), Gate: []byte(`#!/bin/sh
[ "$1" = hook ] || { echo ` + name + `; exit; }
case $(cat) in *pwd*) echo '{"decision":"allow"}' ;; *) echo '{"decision":"deny"}' ;; esac
`)}
	if policy != "" {
		b.Policy = []byte(policy)
	}
	b.Report = reportFor(b, func(*result.Report) {})
	return b
}

func reportFor(b Build, spoil func(*result.Report)) []byte {
	report := result.Report{
		Suite: result.Suite{Scenarios: 1}, Profiles: []result.Profile{{Name: "current", Version: "1.5.17"}},
		Gates:   []result.Gate{{Native: true, SHA256: digest(b.Gate)}},
		Results: []result.Result{{Status: result.Pass, Steps: []result.Step{{Output: "hunter2"}}}},
	}
	if b.Policy != nil {
		report.Policy = &result.Policy{SHA256: digest(b.Policy)}
	}
	spoil(&report)
	var out bytes.Buffer
	must(0, report.Write(&out))
	return out.Bytes()
}

func apply(plan *Plan, err error) { must(0, must(plan, err).Apply()) }

func snapshot(s Store) map[string]string {
	files := map[string]string{}
	must(0, filepath.WalkDir(string(s.Home), func(path string, entry fs.DirEntry, err error) error {
		if files[path] = "directory"; !entry.IsDir() {
			n := must(readNode(path))
			files[path] = fmt.Sprint(n.mode, n.link, string(n.data))
		}
		return err
	}))
	return files
}

func assertSame(t *testing.T, got, want map[string]string) {
	t.Helper()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for path := range both {
		if got[path] != want[path] {
			t.Errorf("%s is %q, want %q", path, got[path], want[path])
		}
	}
}

// guard returns the name of the build that agy would run, having seen it answer.
func guard(t *testing.T, s Store) string {
	t.Helper()
	host := fakeagy.Host{Profile: fakeagy.Current, Home: string(s.Home), Dir: s.Home.Join("Workspace")}
	if hooks, dropped := host.Hooks(); !strings.Contains(fmt.Sprint(hooks), "/current/agy-auto") {
		t.Fatalf("agy loads no gate: %v, %v", hooks, dropped)
	}
	if err := Probe(must(s.Ledger()).Command, s.Home, ""); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(must(exec.Command(s.current() + "/" + gateName).Output())))
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	everything := Options{Placement{Global: true, Mirror: true}, current.AgyVersion, true, nil}
	for _, opts := range []Options{current, everything} {
		s := newStore(t)
		before := snapshot(s)
		apply(s.Install(testBuild("one", "mode = 'enforce'\n"), opts))
		if again := must(s.Install(testBuild("one", "mode = 'enforce'\n"), opts)); !again.Empty() {
			t.Errorf("a second install would %q", again.Summary())
		}
		apply(s.Install(testBuild("two", "# other\n"), opts))
		apply(s.Uninstall())
		assertSame(t, snapshot(s), before)
	}
}

func TestEmptyHomeIsEmptyAgain(t *testing.T) {
	t.Setenv(agy.EnvPolicy, "")
	s := Store{agy.Home(must(filepath.EvalSymlinks(t.TempDir())))}
	apply(s.Install(testBuild("one", ""), Options{Placement: Placement{Mirror: true}, AgyVersion: current.AgyVersion}))
	apply(s.Uninstall())
	assertSame(t, snapshot(s), map[string]string{string(s.Home): "directory"})
}

// Each change is one rename, so a kill leaves the home as some prefix of the plan does.
func TestKillAtEveryStep(t *testing.T) {
	moved := Options{Placement{Global: true}, current.AgyVersion, true, nil}
	two := testBuild("two", "# two\n")
	operations := map[string]struct {
		plan     func(Store) (*Plan, error)
		from, to string
	}{
		"install":  {func(s Store) (*Plan, error) { return s.Install(two, moved) }, "one", "two"},
		"rollback": {func(s Store) (*Plan, error) { return s.Rollback("") }, "two", "one"},
	}
	for name, op := range operations {
		for steps, last := 0, false; !last; steps++ {
			s := newStore(t)
			write(t, s.Home.PolicyFile(), "# one\n")
			before := snapshot(s)
			apply(s.Install(testBuild("zero", "# one\n"), current)) // where a rollback that went twice would end
			apply(s.Install(testBuild("one", "# one\n"), current))
			if name == "rollback" {
				apply(s.Install(two, moved))
			}
			plan := must(op.plan(s))
			last, plan.changes = steps == len(plan.changes), plan.changes[:steps]
			must(0, plan.Apply())
			active := guard(t, s)
			if active != op.to && (last || active != op.from) {
				t.Fatalf("%s, killed after %d steps, leaves %q active", name, steps, active)
			}
			if name == "install" || !last {
				apply(op.plan(s))
			}
			if got, policy := guard(t, s), string(must(os.ReadFile(s.Home.PolicyFile()))); got != op.to || policy != "# "+op.to+"\n" {
				t.Fatalf("%s, run again after %d steps, leaves %q with policy %q", name, steps, got, policy)
			}
			if name == "install" {
				apply(s.Rollback(""))
				if policy := string(must(os.ReadFile(s.Home.PolicyFile()))); policy != "# one\n" {
					t.Fatalf("after a kill at step %d, rollback leaves the policy %q", steps, policy)
				}
			}
			apply(s.Uninstall())
			assertSame(t, snapshot(s), before)
		}
	}
}

func TestUninstallAfterAKill(t *testing.T) {
	opts := Options{Placement{Global: true}, current.AgyVersion, true, nil}
	for _, killed := range []string{"install", "uninstall"} {
		for steps, last := 0, false; !last; steps++ {
			s := newStore(t)
			before := snapshot(s)
			plan := must(s.Install(testBuild("one", ""), opts))
			if killed == "uninstall" {
				must(0, plan.Apply())
				plan = must(s.Uninstall())
			}
			last, plan.changes = steps == len(plan.changes), plan.changes[:steps]
			must(0, plan.Apply())
			apply(s.Uninstall())
			after := snapshot(s)
			delete(after, s.path()) // made before the ledger could say so
			assertSame(t, after, before)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*result.Report){
		"did not pass":         func(r *result.Report) { r.Results[0].Status = result.Fail },
		"0 passed":             func(r *result.Report) { r.Results[0].Status = result.Skip },
		"1 other problems":     func(r *result.Report) { r.Problems = []string{"stale"} },
		"part of the suite":    func(r *result.Report) { r.Partial = true },
		"shard 1 of 2":         func(r *result.Report) { r.Shard = &result.Shard{Index: 1, Count: 2} },
		"1 of 2 results":       func(r *result.Report) { r.Suite.Scenarios = 2 },
		"no jail":              func(r *result.Report) { r.Incomplete = "no jail" },
		"can do less":          func(r *result.Report) { r.Profiles[0].Version = "1.2.6" },
		"--expect excused a/b": func(r *result.Report) { excuse(r); r.Policy = nil },
		"another build":        func(r *result.Report) { r.Gates[0].SHA256 = "00" },
		"only --hook":          func(r *result.Report) { r.Gates[0].Native = false },
		"covers the default":   func(r *result.Report) { r.Policy = nil },
		"not the one in force": func(r *result.Report) { r.Policy.SHA256 = "00" },
	} {
		b := testBuild("one", "# mine\n")
		b.Report = reportFor(b, spoil)
		if _, err := newStore(t).Install(b, current); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func excuse(r *result.Report) {
	r.Results[0] = result.Result{Scenario: "a/b", Status: result.Limit, Excused: true}
}

func TestFailuresThatAPolicyExpectsAreShown(t *testing.T) {
	b := testBuild("one", "# mine\n")
	b.Report = reportFor(b, excuse)
	if notes := fmt.Sprint(must(newStore(t).Install(b, current)).Notes); !strings.Contains(notes, "excused them: a/b") {
		t.Errorf("the notes are %s", notes)
	}
}

func TestBuildThatFailsItsRehearsalIsNotActivated(t *testing.T) {
	s := newStore(t)
	apply(s.Install(testBuild("one", ""), current))
	for _, script := range []string{`echo '{"decision":"allow"}'`, `echo '{"decision":"deny"}'`, "exit 1", "true"} {
		b := Build{Gate: []byte("#!/bin/sh\n" + script + "\n")}
		b.Report = reportFor(b, func(*result.Report) {})
		if err := must(s.Install(b, current)).Apply(); err == nil || guard(t, s) != "one" {
			t.Errorf("a gate that does %q was activated: %v", script, err)
		}
	}
}

func TestRollbackNeverReturnsToARejectedBuild(t *testing.T) {
	s := newStore(t)
	apply(s.Install(testBuild("one", ""), current))
	apply(s.Install(testBuild("bad", ""), current))
	apply(s.Rollback(""))
	apply(s.Install(testBuild("three", ""), current))
	if apply(s.Rollback("")); guard(t, s) != "one" {
		t.Errorf("rolled back to %q", guard(t, s))
	}
	if _, err := s.Rollback(""); err == nil {
		t.Error("rolled back past the first build")
	}
}

func TestRollbackTakesATarget(t *testing.T) {
	s := newStore(t)
	for _, name := range []string{"one", "two", "three"} {
		apply(s.Install(testBuild(name, "# "+name+"\n"), current))
	}
	byHash := strings.ToUpper(Short(digest(testBuild("two", "").Gate)))
	for _, step := range []struct{ target, want string }{{"1", "one"}, {"1", "one"}, {"3", "three"}, {byHash, "two"}, {"", "one"}} {
		apply(s.Rollback(step.target))
		if got, policy := guard(t, s), string(must(os.ReadFile(s.Home.PolicyFile()))); got != step.want || policy != "# "+step.want+"\n" {
			t.Fatalf("rollback %s leaves %q with policy %q", step.target, got, policy)
		}
	}
	write(t, s.Home.PolicyFile(), "# mine\n")
	if apply(s.Rollback("3")); string(must(os.ReadFile(s.Home.PolicyFile()))) != "# mine\n" {
		t.Error("an edited policy was replaced")
	}
	write(t, followLinks(s.generationDir(2)+"/"+gateName), "swapped")
	for target, want := range map[string]string{"2": "has changed", "4": "--list", "-1": "--list", byHash[:3]: "--list"} {
		if _, err := s.Rollback(target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("rollback %s: got %v, want %q", target, err, want)
		}
	}
}

func TestStoreStaysSmall(t *testing.T) {
	s := newStore(t)
	for i := range keptGenerations + 2 {
		apply(s.Install(testBuild(fmt.Sprint("build", i), ""), current))
	}
	if got := len(must(os.ReadDir(s.path("builds")))); got != 2*keptGenerations {
		t.Errorf("%d programs are kept", got)
	}
}

func TestEditDuringTheQuestionIsNotLost(t *testing.T) {
	s := newStore(t)
	plan := must(s.Install(testBuild("one", ""), Options{Placement: Placement{Global: true}}))
	hooks := s.Home.ConfigDir() + "/hooks.json"
	write(t, hooks, `{"new":{}}`)
	if err := plan.Apply(); err == nil || string(must(os.ReadFile(hooks))) != `{"new":{}}` {
		t.Errorf("the edit was overwritten: %v", err)
	}
	apply(s.Uninstall())
	if got := string(must(os.ReadFile(hooks))); got != `{"new":{}}` {
		t.Errorf("uninstall left %q", got)
	}
}

func TestOneInstallAtATime(t *testing.T) {
	s := newStore(t)
	first, second := must(s.Install(testBuild("one", ""), current)), must(s.Install(testBuild("two", ""), current))
	lock := must(s.lock())
	if err := errors.Join(first.Apply(), lock.Close()); err == nil {
		t.Fatal("installed while another held the lock")
	}
	must(0, first.Apply())
	if err := second.Apply(); err == nil || guard(t, s) != "one" {
		t.Errorf("a stale plan was applied: %v", err)
	}
}

func TestEditedPolicyOutlivesUninstall(t *testing.T) {
	s := newStore(t)
	write(t, s.Home.PolicyFile(), "# first\n")
	apply(s.Install(testBuild("one", "# bundled\n"), current))
	write(t, s.Home.PolicyFile(), "# edited\n")
	apply(s.Uninstall())
	if got := string(must(os.ReadFile(s.Home.PolicyFile()))) + string(must(os.ReadFile(s.Home.PolicyFile()+".before-install"))); got != "# edited\n# first\n" {
		t.Errorf("the policies are %q", got)
	}
}

func TestUsersOwnProgramInTheShimsPlace(t *testing.T) {
	s, b := newStore(t), testBuild("one", "")
	apply(s.Install(b, current))
	write(t, s.shim(gateName), string(b.Gate))
	write(t, s.Home.Join("report.json"), string(b.Report))
	if read := must(ReadBuild(s.shim(gateName), s.Home.Join("report.json"), "")); read.Conform != nil {
		t.Error("the shim beside it was taken for agy-conform")
	}
	apply(s.Uninstall())
	if got := must(os.ReadFile(s.shim(gateName))); !bytes.Equal(got, b.Gate) {
		t.Errorf("uninstall left %q", got)
	}
}

func TestRepairKeepsTheSuite(t *testing.T) {
	s, b := newStore(t), testBuild("one", "")
	apply(s.Install(b, current))
	if b.Conform = nil; !must(s.Install(b, current)).Empty() {
		t.Error("an install from the spare would change something")
	}
}

func TestSecretLine(t *testing.T) {
	for text, want := range map[string]int{
		"[paths]\ncredential = [\"~/.config/acme/**\"]\n# credential_exceptions = [\"a\"]":    0,
		`paths = { credential = ["**/token.json"] }`:                                          0,
		"[classifier]\napi_key_env = \"GEMINI_API_KEY\"\n# Names, never a secret or a token.": 0,
		"[classifier]\napi_key_env = \"ghp_" + strings.Repeat("a1B2", 9) + `"`:                2,
		"\r\n\r\nendpoint = \"https://me:hunter22@example.com\"":                              3,
		"# password = hunter22": 1,
	} {
		if got := secretLine(text); got != want {
			t.Errorf("%q: got line %d, want %d", text, got, want)
		}
	}
}

func TestBundle(t *testing.T) {
	path, b := t.TempDir()+"/gate.zip", testBuild("one", "[classifier]\napi_key_env = \"GEMINI_API_KEY\"\n")
	sum := must(WriteBundle(path, b))
	if again := must(WriteBundle(path, b)); again != sum {
		t.Error("one build gave two archives")
	}
	got := must(ReadBundle(path, ""))
	if !bytes.Equal(got.Policy, b.Policy) || bytes.Contains(got.Report, []byte("hunter2")) {
		t.Errorf("the bundle holds %q and %s", got.Policy, got.Report)
	}
	s := newStore(t)
	if apply(s.Install(got, current)); guard(t, s) != "one" {
		t.Error("the bundle is not active")
	}
	if _, err := ReadBundle(path, digest(b.Gate)); err == nil {
		t.Error("a wrong checksum was accepted")
	}
}
