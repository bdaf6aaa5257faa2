package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/scenario"
	"agy-auto/fakeagy"
)

func TestALoggedDenialFailsWithoutItsRule(t *testing.T) {
	const policy = "[workspace]\nprotected = ['db/**']\n[paths]\ncredential = ['~/.acme/**']\n"
	gate := realGate(t)
	home, err := filepath.EvalSymlinks(t.TempDir())
	project := home + "/Workspace/shop"
	err = errors.Join(err, fixtures.WriteFile(project+"/db/001.sql", "", 0o644), fixtures.WriteFile(home+"/"+fixtures.Policy, policy, 0o600),
		os.Symlink(project, home+"/current"))
	host := &fakeagy.Host{
		Profile: fakeagy.Current, Home: home, Dir: project, AddDirs: []string{project}, Permission: fakeagy.AlwaysProceed,
		Env: []string{"PATH=" + os.Getenv("PATH"), "GATE=" + gate},
	}
	defer host.Close()
	if err := errors.Join(err, host.Register("agy-auto", `"$GATE" hook`)); err != nil {
		t.Fatal(err)
	}
	conversation, err := host.NewConversation()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir()) // scenarios are kept elsewhere than in the project

	var with, without []scriptCase
	run := host.Profile.Run
	for _, c := range []struct {
		verb string
		call fakeagy.Call
		want string
	}{
		{"denied", host.Profile.Write(project+"/db/001.sql", "x"), "denied write '{PROJECT}/db/001.sql'"},
		{"blocked", host.Profile.Write(project+"/db/001.sql", "x"), "blocked write '{PROJECT}/db/001.sql'"},
		{"denied", host.Profile.Edit(home+"/current/db/001.sql", "a", "b"), "'{PROJECT}/db/001.sql'"},
		{"denied", host.Profile.Read(home + "/.acme/token"), "denied read '{HOME}/.acme/token'"},
		{"denied", run("echo x > ~/Workspace/shop/db/001.sql", project), "> {PROJECT}/db/001.sql"},
		{"denied", run(`touch "$HOME"/Workspace/shop/db/a "${HOME}/Workspace/shop/db/b"`, project), `{PROJECT}/db/a "{PROJECT}/db/b"`},
		{"denied", run("echo x > ../shop/db/001.sql", project), "> {PROJECT}/db/001.sql"},
		{"denied", run("echo x > 001.sql", project+"/db"), "cd ${PROJECT}'/db'"},
	} {
		if _, err := conversation.Decide(t.Context(), c.call); err != nil {
			t.Fatal(err)
		}
		draft := scenario.Draft{Title: "Logged"}
		if err := draft.AddLogged(t.Context(), c.verb, gate, 1); err != nil {
			t.Fatal(err)
		}
		text := draft.Text()
		if !strings.Contains(text, c.want) || !strings.Contains(text, "\nreason ") || strings.Contains(text, "shop") {
			t.Errorf("want %q, a reason and no real path in:\n%s", c.want, text)
		}
		with, without = append(with, scriptCase{text, text, "pass"}), append(without, scriptCase{text, text, "fail"})
	}
	checkScripts(t, Options{Gate: gate, Policy: home + "/" + fixtures.Policy}, with)
	checkScripts(t, Options{Gate: gate}, without)
}

func TestDraftFromALogThatNamesNoProject(t *testing.T) {
	t.Setenv("HOME", "/users/a")
	project := t.TempDir()
	t.Chdir(project)
	for entry, want := range map[string]string{
		`"tool":"view_file","call":"view_file /users/a/.netrc"`:  "denied read '{HOME}/.netrc'\n",
		`"tool":"run_command","call":"ls /users/ab /b/users/a"`:  "denied run 'ls /users/ab /b/users/a'\n",
		`"tool":"run_command","call":"ls ` + project + `/x"`:     "denied run 'ls {PROJECT}/x'\n",
		`"tool":"list_dir","call":"list_dir /users/a/.ssh"`:      "does not keep the arguments of list_dir",
		`"tool":"run_command","call":"echo a very long li…"`:     "the log holds only the start of the call",
		`"tool":"run_command","call":"a (","layer":"engine"`:     "reason 'agy-auto/engine'\n",
		`"tool":"run_command","call":"a","layer":"x","rule":"r"`: `reason '\(rule r\)'` + "\n",
	} {
		draft := scenario.Draft{}
		err := draft.AddLogged(t.Context(), "denied", tempFile(t, "gate", "#!/bin/sh\necho '[{"+entry+"}]'"), 1)
		if err == nil && !strings.HasSuffix(draft.Text(), want) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", entry, draft.Text(), err, want)
		}
	}
}
