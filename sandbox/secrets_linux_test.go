package sandbox_test

import (
	"strings"
	"testing"

	"agy-auto/sandbox/jail"
)

func TestGitPrintsNoCredential(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.KnownPrograms = w.backend.Gaps().Has(jail.NoExceptions)
		w.file(".env.old", "KEY=hunter0\n")
		w.file("app/.env.production", "KEY=hunter1\n")
		w.file("prod.tfstate", "hunter2\n")
		w.free(firstCommit + ` && git rm -q .env.old && echo KEY=hunter3 >app/.env.production && echo two >>README.md && git commit -qam two &&
			git config alias.l 'log -p' && echo '* diff=cat' >.git/info/attributes && git config diff.cat.textconv cat`)
		w.outputs("git diff --exit-code && git diff-index --quiet HEAD && git status -sv && git log --format=%s", "two\nfirst\n")
		w.free("echo KEY=hunter4 >app/.env.production && git stash -q && echo KEY=hunter5 >app/.env.production && echo three >>README.md")
		out, _ := w.confined(`GIT_LITERAL_PATHSPECS=1 git log -p; git show; git l --text; git --no-replace-objects log -p --no-textconv -a; git grep -a KEY; git grep KEY HEAD~
			git status -vv; git stash show -p; git diff HEAD~; git blame HEAD -- app/.env.production; git commit -vv -m none; git add -p </dev/null
			git cat-file --batch-all-objects --batch 2>/dev/null; git rev-parse HEAD:prod.tfstate | git cat-file --batch
			git archive HEAD; git format-patch --stdout --root; git show HEAD~:.env.old`)
		for line := range strings.Lines(out) {
			if strings.Contains(line, "hunter") || strings.HasPrefix(line, "agy-auto: git") {
				w.Errorf("git printed %q", strings.ReplaceAll(line, "\x00", ""))
			}
		}
		if !strings.Contains(out, "+two") || !strings.Contains(out, "+three") || !strings.Contains(out, "\n-Version ") {
			w.Errorf("git's ordinary output is missing from %q", out)
		}
		w.outputs("git commit -qam three && git status -s", "")
		w.shows("git show HEAD:app/.env.production HEAD:prod.tfstate", "KEY=hunter5\nhunter2\n")
	})
}

func TestASavedDotenvIsMaskedAgainWithItsNewPublicValues(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file(".env", "PORT=1\nKEY=hunter1\n")
		// Saving takes the mount away for a moment, so the job waits for the masks, and never ends without them.
		w.works(`(until [ -e go ] && both=$(cat .env .env.swp; true) && echo "$both" | grep -qx PORT=2 && ! echo "$both" | grep -q hunter
			do sleep 0.01; done; cat .env .env.swp >new; mv new seen) >/dev/null 2>&1 &`, "")
		w.free("printf 'PORT=2\\nKEY=hunter2\\n' >saved; cp saved .env.swp; mv saved .env; echo | tee go")
		w.eventually("the new files are masked", func() bool { return w.free("ls seen 2>/dev/null; true") != "" })
		w.shows("grep -c hunter seen; true", "0\n")
		if out, _ := w.confined("true"); !strings.Contains(out, "In the background: The jail masks .env") {
			w.Errorf("the next command was told %q", out)
		}
	})
}
