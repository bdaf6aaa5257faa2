package fakeagy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"agy-auto/fakeagy"
)

// start makes a host in a temporary home that runs whatever hooks let through.
func start(t *testing.T, profile fakeagy.Profile) (*fakeagy.Host, *fakeagy.Conversation) {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &fakeagy.Host{
		Profile: profile, Home: home, Dir: filepath.Join(home, "repo", "app"),
		Env: []string{"PATH=" + os.Getenv("PATH")}, Permission: fakeagy.AlwaysProceed,
	}
	t.Cleanup(h.Close)
	put(t, h.Dir+"/README.md", "one\ntwo\nthree\n")
	c, err := h.NewConversation()
	check(t, err)
	return h, c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func call(t *testing.T, c *fakeagy.Conversation, made fakeagy.Call) *fakeagy.Result {
	t.Helper()
	result, err := c.Call(t.Context(), made)
	check(t, err)
	return result
}

func toJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	check(t, err)
	return string(data)
}

// answer is a hook command that gives a decision.
func answer(decision string) string {
	return `echo '{"decision":"` + decision + `","reason":"because"}'`
}
