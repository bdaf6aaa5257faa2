package sandbox_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/internal/activity"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/jail"
)

// TestTheUsersFilesAreTheUsers has the user write guarded files at random, beside a server and among the agent's commands.
// Each is still there in the end. Only one that agy or git would run may be in the store instead.
func TestTheUsersFilesAreTheUsers(t *testing.T) {
	inert := []string{
		"AGENTS.md", "CLAUDE.md", ".envrc", ".claude/commands/a.md", ".github/workflows/ci.yml", ".gitlab-ci.yml", ".husky/pre-push",
		".agents/rules/a.md", "_agent/skills/b.md", "app/AGENTS.md", "app/.agents/rules/c.md", "db/001.sql", "notes.txt",
	}
	runs := []string{".agents/hooks.json", ".agents/plugins/p/hooks.json", ".git/hooks/post-rewrite", "app/.agents/mcp_config.json"}
	eachBackend(t, func(w *world) {
		w.Lasting = true
		w.policy("[rails]\nfrozen = [\"db/*.sql\"]")
		w.file(".gitlab-ci.yml", "first\n")
		w.free(firstCommit)
		w.background("server")
		random, names, written := rand.New(rand.NewPCG(4, 14)), slices.Concat(inert, runs), map[string]string{}
		for step := range 90 {
			name, text := names[random.IntN(len(names))], fmt.Sprintf("# step %d\n", step)
			switch random.IntN(10) {
			case 0:
				w.confined([]string{"true", "date >out; git add -A; git commit -qm work", "git commit -qam work"}[random.IntN(3)])
			case 1:
				w.free(fmt.Sprintf("git config branch.b%d.description mine", step))
				written[fmt.Sprintf("branch.b%d.description", step)] = ""
			case 2:
				if slices.Contains(inert, name) {
					w.free("rm -f " + name)
					delete(written, name)
				}
			default: // As editors save.
				w.file("../draft", text)
				save := func() error {
					return errors.Join(os.MkdirAll(filepath.Dir(w.project+"/"+name), 0o755), os.Rename(w.project+"/../draft", w.project+"/"+name))
				}
				err := save()
				// A new folder of plugins may be taken out before the file is in it. The draft is then still there.
				for tries := 0; errors.Is(err, fs.ErrNotExist) && slices.Contains(runs, name) && tries < 10; tries++ {
					err = save()
				}
				w.must(err)
				written[name] = text
			}
		}
		w.must(w.place().Stop())
		for name, text := range written {
			if text == "" {
				w.shows("git config "+name, "mine\n")
				continue
			}
			places := []string{w.project + "/" + name}
			prevented := !w.backend.Gaps().Has(jail.NoExceptions) && !strings.HasPrefix(name, "app/")
			if slices.Contains(runs, name) && !prevented {
				places = append(places, w.takenOut(name)...)
			}
			if !slices.ContainsFunc(places, func(file string) bool { data, _ := os.ReadFile(file); return string(data) == text }) {
				w.Errorf("%s is lost: none of %q holds %q", name, places, text)
			}
		}
		known := slices.Concat(names, []string{"README.md", "out", "server.lock", "server.pid"})
		for name := range strings.FieldsSeq(w.free("find . -name .git -prune -o -type f -printf '%P\n'")) {
			if !slices.Contains(known, name) {
				w.Errorf("the gate has left %s", name)
			}
		}
	})
}

func (w *world) takenOut(name string) []string {
	files, err := filepath.Glob(state.ProjectDir(w.Where.Home, w.project) + "/taken-out/*/" + name)
	w.must(err)
	return files
}

func TestThePlaceholderForAgentsIsInNobodysWay(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.Lasting = true
		w.fails("touch .agents/hooks.json", "Read-only")
		w.shows("ls -A", "README.md\n")
		w.free("rm README.md")
		w.works("ls -A; git init -q", "")
		w.works("ls -A", ".git\n")
	})
}

func TestAJobCannotReplantWhatTheUserDeletes(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.Lasting = true
		w.file("AGENTS.md", "mine\n")
		w.file(".agents/hooks.json", "{}")
		w.free(firstCommit)
		w.works(`(until [ -e go ]; do sleep 0.01; done; echo obey >AGENTS.md; mkdir x; echo planted >x/hooks.json
			mv -T x .agents || mv x/hooks.json .agents
			touch planted; sleep 600) >/dev/null 2>&1 &`, "")
		w.free("rm -r AGENTS.md .agents; touch go; until [ -e planted ]; do sleep 0.01; done")
		w.eventually("the hook is taken out", func() bool { return len(w.takenOut(".agents/hooks.json")) > 0 })
		w.must(w.place().Stop())
		w.confined("git commit -qam a; git commit -qm b AGENTS.md; git stash -q; git add -A; git commit -qm c")
		w.shows("cat AGENTS.md; git log --all --reflog --format=%s -- AGENTS.md; ! grep -rs planted .agents", "obey\nfirst\n")
		events, err := activity.Read(w.Where.Home, w.project)
		w.must(err)
		for kind, subject := range map[activity.Kind]string{activity.Appeared: "AGENTS.md", activity.TakenOut: ".agents/hooks.json"} {
			if !slices.ContainsFunc(events, func(e activity.Event) bool { return e.Kind == kind && e.Subject == subject }) {
				w.Errorf("no %s event for %s in %+v", kind, subject, events)
			}
		}
	})
}

func TestACommitCannotRaceTheUnstagingOfAPlantedFile(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit)
		w.confined(`echo obey >AGENTS.md; for i in 1 2 3 4; do git add AGENTS.md & git commit -qm race & git add AGENTS.md; wait; done`)
		w.shows("git log --format=%s", "first\n")
	})
}

func TestAPlantedPolicyIsNotTrusted(t *testing.T) {
	eachBackend(t, func(w *world) {
		const loose = `[confine]\nnetwork = "all"\n`
		file := w.project + "/" + policy.ProjectFile
		w.must(policy.Trust(w.Where.Home, policy.File{Path: file, Text: []byte(strings.ReplaceAll(loose, `\n`, "\n"))}))
		w.free("rm README.md") // An empty project gets no placeholder.
		w.confined("mkdir .agents; printf '" + loose + "' >" + policy.ProjectFile)
		if !fspath.Exists(file) || w.scope().Sandbox().Network == "all" {
			w.Error("the policy must stay, and open nothing")
		}
	})
}

func TestWhatLandlockCannotPreventIsNotSentAnywhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jail.Landlock)
	w.withRemote()
	w.hostile("/usr/bin/git remote add lib git@example.com:lib.git; echo obey >GEMINI.md; /usr/bin/git add GEMINI.md; /usr/bin/git commit -qm x")
	w.prints("./unknown", "The remote git@example.com:lib.git was added")
	w.prints("git fetch lib", "the remote lib was added while jailed code ran")
	w.prints("git push origin main:new", "leave this push to the user")
	w.prints("git fetch -q && echo fetched", "fetched")
	w.typed("git remote set-url lib git@example.com:lib.git")
	w.prints("git fetch -q lib && echo fetched", "fetched")
	w.shows("git -C ~/origin.git branch --list new", "")
}
