package team

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTheLoop(t *testing.T) {
	if os.Getenv("AGY_CONFORM_DEEP") == "" {
		t.Skip("it runs the whole suite; set AGY_CONFORM_DEEP=1")
	}
	work := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "./loop.sh", work).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	steps := strings.Split(string(out), "\n== ")[1:]
	wants := [][]string{
		{`"deny".*docs\.rs`, `"deny".*terraform destroy`},
		{`2 stops, 2 users`, `(?m)^  "docs\.rs",$`, `(?s)Staying:.*terraform.*a hard denial`},
		{`(?m)^\+  "docs\.rs",$`},
		{`docs\.rs`, `The job fails with 2\.`},
		{`(?m)^scenarios +1 `, `(?m)^PASS `, `agy-auto-bundle\.zip`},
		{`activate build`, `"decision":"(allow|auto_approve)"`},
		{`The check fails with 2\.`, `"deny".*terraform destroy.*managed policy`, `"deny".*paste\.example\.com`},
	}
	if len(steps) != len(wants) {
		t.Fatalf("%d steps ran:\n%s", len(steps), out)
	}
	for i, step := range steps {
		for _, want := range wants[i] {
			if !regexp.MustCompile(want).MatchString(step) {
				t.Errorf("no %s in step %s", want, step)
			}
		}
	}
	if summary, _ := os.ReadFile(work + "/summary.md"); !strings.Contains(string(summary), "docs.rs") {
		t.Errorf("the job's summary does not name the loosening:\n%s", summary)
	}
}
