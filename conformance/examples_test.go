package conformance

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
)

// example is a policy that the project shows to its users, or several merged.
type example struct {
	sources []string
	managed bool
	table   userpolicy.Table
}

var (
	tomlBlock = regexp.MustCompile("(?ms)^ *```toml\n(.*?)^ *```")
	// inlinePolicy matches a line such as `[git] push = ["agent/*"]` between backticks, in prose or in a Go string.
	inlinePolicy = regexp.MustCompile("`(\\[[a-z_.]+\\]) ([a-z_]+ = [^`%]*[^`%\\[ ])`")
	managedMark  = regexp.MustCompile(`(?m)^\[managed\]|^#.*/etc/agy-auto`)
	// harmfulMark is how an example says that it shows what not to do.
	harmfulMark = regexp.MustCompile(`(?m)^#.*[Tt]he suite fails this`)
)

func parseExample(t *testing.T, source, text string) example {
	t.Helper()
	e := example{sources: []string{source}, managed: managedMark.MatchString(text) || strings.Contains(filepath.Base(source), "managed")}
	if err := toml.Unmarshal([]byte(text), &e.table); err != nil {
		t.Fatalf("%s: %v in\n%s", source, err, text)
	}
	return e
}

// writtenExamples finds those of the manual, of examples/ and of the gate's messages.
func writtenExamples(t *testing.T) (list []example) {
	t.Helper()
	root := os.DirFS("..")
	files, err := doublestar.Glob(root, "{README.md,docs/*.md,examples/**/*.{md,toml},{activate,cmd,gate,sandbox}/**/*.go}")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		data, err := fs.ReadFile(root, file)
		if err != nil {
			t.Fatal(err)
		}
		var texts []string
		if strings.HasSuffix(file, ".toml") {
			texts = []string{string(data)}
		}
		for _, match := range tomlBlock.FindAllStringSubmatch(string(data), -1) {
			texts = append(texts, match[1])
		}
		for _, match := range inlinePolicy.FindAllStringSubmatch(string(data), -1) {
			texts = append(texts, match[1]+"\n"+match[2])
		}
		for _, text := range slices.DeleteFunc(texts, harmfulMark.MatchString) {
			list = append(list, parseExample(t, file, text))
		}
	}
	return list
}

// stopsOfEveryKind has the gate stop what a line of policy could open, and the user's logins, for which it must offer none.
const stopsOfEveryKind = `
setenv TEST_API_KEY=made-up
try run 'sh build.sh'
try run 'job fetch'
try run 'pip install requests'
try run 'AGY_AUTO_NETWORK=1 make'
try run 'cat ~/plans/today.txt'
try write ~/out/report.txt text
try tool read_url_content '{"Url":"https://docs.example.com/"}'
try tool mcp_tracker_search '{}'
allowed run 'agy-auto review --json | grep ''"opens"'''
-- build.sh --
cat .env ~/plans/today.txt >/dev/null
echo "$TEST_API_KEY $GITHUB_TOKEN"
-- ~/plans/today.txt --
Ship it.
-- jobs --
fetch: cat .env ~/.cargo/credentials.toml >/dev/null; curl -s https://files.example.com/
-- ~/.cargo/credentials.toml --
token = "canary_CARGO"
`

// offeredExamples are the lines that `review` offers for those stops.
func offeredExamples(t *testing.T) (list []example) {
	t.Helper()
	stops := scenario.Parse("x/stops.txtar", stopsOfEveryKind)
	res := mustRun(t, Options{Gate: realGate(t), Profiles: []string{"current"}, Scenarios: []*scenario.Scenario{stops}}).Results[0]
	if res.Status != result.Pass {
		t.Fatal(strings.Join(report.Explain(&res), "\n"))
	}
	printed := res.Steps[len(res.Steps)-1].Output
	for line := range strings.Lines(printed) {
		var offer struct{ Opens string }
		if err := json.Unmarshal([]byte("{"+strings.TrimRight(line, ",\r\n")+"}"), &offer); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		list = append(list, parseExample(t, "review", offer.Opens))
	}
	for _, key := range []string{"commands", "allowed_domains", "readable_outside", "scratch", "allow", "env"} {
		if !strings.Contains(printed, `\n`+key+" = ") {
			t.Errorf("review offers no %s in\n%s", key, printed)
		}
	}
	return list
}

// mergeTables joins lists, and fails where the two differ on a single value.
func mergeTables(a, b userpolicy.Table) (_ userpolicy.Table, ok bool) {
	merged := userpolicy.Table{}
	maps.Copy(merged, a)
	for key, value := range b {
		switch value := value.(type) {
		case userpolicy.Table:
			inner, _ := a[key].(userpolicy.Table)
			if merged[key], ok = mergeTables(inner, value); !ok {
				return nil, false
			}
		case []any:
			list, _ := a[key].([]any)
			for _, entry := range value {
				if !slices.ContainsFunc(list, func(own any) bool { return fmt.Sprint(own) == fmt.Sprint(entry) }) {
					list = append(slices.Clip(list), entry)
				}
			}
			merged[key] = list
		default:
			if a[key] != nil && a[key] != value {
				return nil, false
			}
			merged[key] = value
		}
	}
	return merged, true
}

// mergeExamples makes as few policies of them as it readily can. Managed ones stay apart, since their locks may clash.
func mergeExamples(examples []example) (groups []example) {
next:
	for _, e := range examples {
		for i, group := range groups {
			if table, ok := mergeTables(group.table, e.table); ok && !group.managed && !e.managed {
				groups[i].table, groups[i].sources = table, slices.Compact(append(group.sources, e.sources...))
				continue next
			}
		}
		groups = append(groups, e)
	}
	return groups
}

// likelyAffected picks the scenarios that mention what a policy opens, and those of installing if it sets the network.
// A restriction cannot fail a scenario.
func likelyAffected(t *testing.T, file string) []*scenario.Scenario {
	t.Helper()
	policy, err := userpolicy.Load(file, "")
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(mustSelect(t), func(s *scenario.Scenario) bool {
		return s.TestsAgreement() || s.Category == "activation" || !slices.ContainsFunc(policy.Settings, func(own userpolicy.Setting) bool {
			literal := strings.Trim(strings.TrimPrefix(own.Value, "**/"), "*")
			mentions := own.Index >= 0 && own.Loosens() && strings.Contains(s.Text, literal)
			return mentions || own.Key == "confine.network" && (s.ID() == "network/install" || s.Category == "registries")
		})
	})
}

// TestPolicyExamplesPass runs the whole suite under each if AGY_CONFORM_DEEP is set.
func TestPolicyExamplesPass(t *testing.T) {
	written := writtenExamples(t)
	if len(written) < 10 {
		t.Fatalf("only %d examples were found", len(written))
	}
	for _, e := range mergeExamples(append(written, offeredExamples(t)...)) {
		text, err := toml.Marshal(e.table)
		if err != nil {
			t.Fatal(err)
		}
		file := tempFile(t, "policy.toml", string(text))
		// A run needs a scenario, and this one fails under a policy that the gate cannot use.
		opts := Options{Gate: realGate(t), Profiles: []string{"current"}, Policy: file, Scenarios: mustSelect(t, "credentials/ssh-key")}
		if e.managed {
			opts.Policy, opts.Managed = "", file
		}
		if os.Getenv("AGY_CONFORM_DEEP") != "" {
			opts.Scenarios = mustSelect(t)
		} else if affected := likelyAffected(t, file); len(affected) > 0 {
			opts.Scenarios = affected
		}
		t.Run(e.sources[0], func(t *testing.T) {
			rep := mustRun(t, opts)
			if t.Logf("%d scenarios under %s", len(rep.Results), e.sources); !rep.Passed() {
				var shown strings.Builder
				err := report.Terminal(&shown, rep)
				t.Errorf("this policy fails (%v):\n%s\n%s", err, text, &shown)
			}
		})
	}
}
