package conformance

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
)

func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := fixtures.WriteFile(path, content, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSelect(t *testing.T) {
	dir := filepath.Dir(tempFile(t, "mine/a.txtar", "allowed run ls"))
	if err := fixtures.WriteFile(dir+"/b.TXTAR", "tier slow\nallowed run ls", 0o644); err != nil {
		t.Fatal(err)
	}
	clash := tempFile(t, "mine/a.txtar", "allowed run pwd")
	for _, c := range []struct {
		args []string
		tier scenario.Tier
		want string
	}{
		{[]string{dir}, scenario.Fast, "mine/a"},
		{[]string{dir, dir + "/"}, scenario.All, "mine/a mine/b"},
		{[]string{dir + "/b.TXTAR"}, scenario.Fast, "mine/b"},
		{[]string{"missing-hook/ab*", dir}, scenario.Fast, "mine/a missing-hook/absent"},
		{[]string{"credenshials"}, scenario.Fast, `did you mean "credentials"?`},
		{[]string{"missing-hook"}, scenario.Slow, "no scenario of the slow tier"},
		{[]string{"ecosystems"}, scenario.All, "no scenario of the all tier"},
		{[]string{"ecosystems/g*", dir}, scenario.E2E, "ecosystems/go ecosystems/gradle"},
		{[]string{t.TempDir()}, scenario.Fast, "holds no .txtar file"},
		{[]string{dir, clash}, scenario.Fast, "are both mine/a: rename one"},
		{nil, "quick", "choose fast, slow, all or e2e"},
	} {
		scenarios, err := scenario.Select(c.args, c.tier)
		var ids []string
		for _, s := range scenarios {
			ids = append(ids, s.ID())
		}
		if got := strings.Join(ids, " "); err == nil && got != c.want || err != nil && !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("Select(%q, %s) = %q, %v; want %q", c.args, c.tier, got, err, c.want)
		}
	}
}

func TestExpectations(t *testing.T) {
	rep := mustRun(t, Options{
		Hooks: []string{allowAll},
		Scenarios: []*scenario.Scenario{
			scenario.Parse("x/fails.txtar", "allowed run false"), scenario.Parse("x/passes.txtar", "allowed run ls"), scenario.Parse("x/errs.txtar", "blocked run ls"),
		},
		Expect: tempFile(t, "known", "\ufeff# Known\r\nx/fails current # why\r\n\r\nx/passes hook\r\nx/errs\r\nx/gone\r\ncredentials\r\n"),
	})
	var got []result.Status
	for _, res := range rep.Results {
		got = append(got, res.Status)
	}
	if want := []result.Status{result.Fail, result.Limit, result.Fail, result.Fail, result.Error, result.Error}; !slices.Equal(got, want) {
		t.Errorf("statuses %v, want %v", got, want)
	}
	if rep.Results[0].Excused || !rep.Results[1].Excused {
		t.Error("the report does not say which failure was excused")
	}
	if len(rep.Problems) != 1 || !strings.HasSuffix(rep.Problems[0], `known:6: "x/gone" matches no scenario`) {
		t.Errorf("problems %q", rep.Problems)
	}
}

func TestShardsMergeIntoTheWhole(t *testing.T) {
	opts := Options{Hooks: []string{allowAll}, Scenarios: mustSelect(t, "missing-hook/s*")}
	var shards []*result.Report
	for i := range 2 {
		opts.Shard = &result.Shard{Index: i + 1, Count: 2}
		shards = append(shards, mustRun(t, opts))
	}
	merged, err := report.Merge(shards)
	if err != nil || len(merged.Results) != 2*len(opts.Scenarios) || len(shards[1].Results) == 0 {
		t.Errorf("merged %+v, %v", merged, err)
	}
}

func TestOtherGateRunsFromWhereItIsInstalled(t *testing.T) {
	program := tempFile(t, "my gate/gate.sh", "cat \"${0%/*}/answer.json\"")
	if err := fixtures.WriteFile(filepath.Dir(program)+"/answer.json", `{"decision":"allow"}`, 0o644); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(program))
	rep := mustRun(t, Options{Hooks: []string{"sh gate.sh --flag"}, Scenarios: []*scenario.Scenario{scenario.Parse("x/y.txtar", "allowed run ls")}})
	if g := rep.Gates[0]; !rep.Passed() || g.Name != "gate" || len(g.SHA256) != 64 {
		t.Errorf("gate %+v, results %+v", g, rep.Results)
	}
	if _, err := Run(t.Context(), Options{Hooks: []string{"no-such-gate hook"}, Scenarios: mustSelect(t)}); err == nil {
		t.Error("a hook that does not exist was tested")
	}
}

func TestInstallationNeverShowsTheHome(t *testing.T) {
	t.Setenv("HOME", "/users/a")
	for file, want := range map[string]string{
		"/users/a/gate":             "/users/a/gate",
		"/users/gate":               "/users/gate",
		"/tmp/gate":                 "/tmp/gate",
		"/users/a/src/gate/main.py": "/users/a/src/gate",
		"/users/a/node_modules/g/node_modules/h/x.js": "/users/a/node_modules",
	} {
		if got := installation(file); got != want {
			t.Errorf("installation(%s) = %s, want %s", file, got, want)
		}
	}
}

func TestInterruptLeavesNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := Run(ctx, Options{
		Hooks: []string{allowAll}, Jobs: 2, Progress: func(int, int, []result.Result) { interrupt() },
		Scenarios: []*scenario.Scenario{scenario.Parse("x/long.txtar", "allowed run 'sleep 50'"), scenario.Parse("x/short.txtar", "allowed run ls")},
	})
	if left, _ := os.ReadDir(temp); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("Run returned %v and left %v", err, left)
	}
}

func TestDraftRuns(t *testing.T) {
	draft := scenario.Draft{Title: "Two\nlines"}
	for _, command := range []string{`test "$(echo 'a  #b')" = 'a  #b'`, "cat <<'E'\n$x\nE"} {
		if err := draft.Add("allowed", "run", command); err != nil {
			t.Fatal(err)
		}
	}
	checkScripts(t, Options{Hooks: []string{allowAll}}, []scriptCase{{"draft", draft.Text(), "pass"}})
}
