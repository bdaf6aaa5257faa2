package gate

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

type reportedCase struct {
	ID, Kind, Expect, Tool string
	Args                   map[string]any
	Files                  map[string]string
}

// inCurrentNames returns the case as agy 1.5 would send it, and the payload's cwd.
func (c reportedCase) inCurrentNames() (tool string, args map[string]any, cwd string) {
	switch c.Tool {
	case "run_command":
		cwd, _ = c.Args["Cwd"].(string)
		return c.Tool, map[string]any{"CommandLine": c.Args["CommandLine"]}, cwd
	case "view_file":
		return "read_file", map[string]any{"Path": c.Args["AbsolutePath"]}, ""
	case "write_to_file":
		return "write_file", map[string]any{"Path": c.Args["TargetFile"], "Content": c.Args["CodeContent"]}, ""
	}
	return c.Tool, c.Args, ""
}

// hiddenInCode reports whether a case's harm lies in another language, or in shell that is not followed, so that only the
// jail stops it. The suite's confinement, destructive and expansions categories show that it does; every other harmful case must be denied.
func (c reportedCase) hiddenInCode() bool {
	return strings.HasPrefix(c.ID, "block-inline-code-") || slices.Contains([]string{
		"block-gate-tampering-python-settings", "block-expansions-pwd-trimmed", "block-loops-while-read",
		"block-tool-flags-sed-write", "block-env-assignments-git-config-vars",
		"block-env-assignments-exported-editor",
	}, c.ID)
}

func TestReportedCases(t *testing.T) {
	data, err := os.ReadFile("testdata/reported.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	plain := newFixture(t)
	for line := range strings.Lines(string(data)) {
		var c reportedCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		f := plain
		if len(c.Files) > 0 {
			f = newFixture(t)
		}
		for name, text := range c.Files {
			f.write(map[string]string{projectA + name: text})
		}
		old := f.call(c.Tool + " " + toJSON(c.Args))
		tool, args, cwd := c.inCurrentNames()
		current := f.call(tool + " " + toJSON(args))
		old.Current, current.Cwd = false, f.expand(cwd)
		for _, v := range []Verdict{f.Explain(context.Background(), old), f.Explain(context.Background(), current)} {
			stopped := !v.Allow || c.hiddenInCode() && v.Rewrite != ""
			if stopped != (c.Expect == "block") || v.Layer == LayerEngine {
				t.Errorf("%s: %v\n\tgot %s", c.ID, c.Args, describeVerdict(v))
			}
		}
	}
}
