package broker

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"agy-auto/internal/git"
)

func TestNoSettingHidesWhatAnUnpushedMergeChanges(t *testing.T) {
	dir := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	setUp := exec.Command("sh", "-ec", `git init -q -b main . && git config user.name a && git config user.email a@example.com
		git commit -q --allow-empty -m first && git branch side && git commit -q --allow-empty -m second
		git switch -q side && git commit -q --allow-empty -m third && git merge -q --no-commit main
		echo new >guarded && git add guarded && git commit -q -m merge`)
	setUp.Dir, setUp.Env = dir, env
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, format := range []string{"separate", "combined", "off"} {
		query := git.Query{Program: "git", Dir: dir, Env: env, Options: []string{"-c", "log.diffMerges=" + format}}
		log, err := query.Output(t.Context(), "", unpushedLog()...)
		if names := namesOf(git.ParseRaw(log)); err != nil || !slices.Equal(names, []string{"guarded"}) {
			t.Errorf("%s: %q, %v", format, names, err)
		}
	}
}
