package rails

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

const start = `git init -q -b main; mkdir -p .agents tests/unit src svc/.agents svc/spec
printf '\357\273\277[rails]\r\nfrozen = ["tests", "*.lock", "vendor/lib/spec/**"]\r\n' > .agents/agy-auto.toml
echo 'rails.frozen = ["spec/*.md"]' > svc/.agents/agy-auto.toml
for f in tests/unit/a.py 'tests/é b.py' deps.lock src/main.py svc/spec/api.md; do echo 1 > "$f"; done
save() { git add -A; git commit -q -m change; }
save; git checkout -q -b work
`

func repo(tb testing.TB, script string) string {
	tb.Helper()
	tb.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	tb.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		tb.Setenv(name, "test")
	}
	cmd := exec.Command("sh", "-ec", start+script)
	cmd.Dir = tb.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func TestGuard(t *testing.T) {
	for script, want := range map[string]string{
		`echo 2 > src/main.py; echo 1 > src/x.lock; mkdir spec; echo 1 > spec/a.md; save`: "",
		`git checkout -q main; echo 2 > deps.lock; save; git checkout -q work`:            "",
		`echo '# why' >> .agents/agy-auto.toml; save`:                                     "",

		`echo 2 > 'tests/é b.py'; save`:                     "tests/é b.py: modified",
		`git mv tests/unit/a.py src/a.py; save`:             "tests/unit/a.py: deleted or renamed",
		`git mv src/main.py tests/main.py; save`:            "tests/main.py: added",
		`chmod +x deps.lock; save`:                          "deps.lock: mode changed",
		`ln -sf src/main.py deps.lock; save`:                "deps.lock: mode changed",
		`echo 1 > NEW.LOCK; save`:                           "NEW.LOCK: added",
		`ln -s src vendor; save`:                            "vendor: added",
		`echo 2 > svc/spec/api.md; save`:                    "svc/spec/api.md: modified",
		`rm -r svc/.agents; ln -s ../src svc/.agents; save`: "svc/.agents/agy-auto.toml: rail removed",
		`echo 1 > tests/unit/new.py`:                        "tests/unit/new.py: uncommitted",
		`git rm -q svc/.agents/agy-auto.toml; save`:         "svc/.agents/agy-auto.toml: rail removed",

		`echo 2 > deps.lock; save; git replace HEAD main; git reset -q`:                                                                        "deps.lock: modified",
		`git checkout -q main; echo 2 > deps.lock; save; git checkout -q work; echo 2 > src/main.py; save; git merge -q -s ours -m merge main`: "deps.lock: modified",
		`echo '[' > svc/.agents/agy-auto.toml; echo 2 > svc/spec/api.md; save`:                                                                 "svc/.agents/agy-auto.toml: rail removed, svc/spec/api.md: modified",
	} {
		outcome, err := Guard(repo(t, script)+"/svc", "main", "")
		var got []string
		for _, v := range outcome.Violations {
			if !strings.Contains(script, "replace") || v.Change != "uncommitted" {
				got = append(got, v.Path+": "+v.Change)
			}
		}
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("%s\n got %q, %v\nwant %q", script, got, err, want)
		}
	}
}

func TestGuardFailsRatherThanPass(t *testing.T) {
	for _, c := range []struct{ script, base, want string }{
		{"", "nowhere", "names no commit"},
		{"", "--all", "names no commit"},
		{"git checkout -q --orphan other; git commit -q -m other", "main", "share no commit"},
		{"echo 'rails.frozn = []' > .agents/agy-auto.toml; save", "work", "frozen"},
		{"ln -sf /etc/rails .agents/agy-auto.toml; save", "work", "not a file inside the repository"},
	} {
		if _, err := Guard(repo(t, c.script), c.base, ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func BenchmarkGuard(b *testing.B) {
	for _, files := range []int{20_000, 200_000} {
		dir := repo(b, fmt.Sprintf(`blob=$(git hash-object deps.lock)
fill() { seq "$1" | awk -v blob=$blob -v name="$2" '{printf "100644 %%s\tsrc/%%d/%%s%%d\n", blob, $1 / 100, name, $1}' | git update-index --index-info; git commit -q -m fill; }
fill %d old; git branch -f main; fill %d new`, files, files/100))
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			for b.Loop() {
				if outcome, err := Guard(dir, "main", "work"); err != nil || outcome.Changes != files/100 {
					b.Fatal(outcome, err)
				}
			}
		})
	}
}
