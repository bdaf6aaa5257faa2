package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/internal/agy"
)

func homeWith(t *testing.T, files map[string]string) agy.Home {
	t.Helper()
	home := agy.Home(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(home.Join(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(home.Join(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestPermissionsMergeEveryFileThatBinds(t *testing.T) {
	home := homeWith(t, map[string]string{
		".gemini/antigravity-cli/settings.json": "\ufeff{\r\n\r\n\"permissions\": {\"deny\": [\"command(git push)\"], \"allow\": [\"command(ls)\"]}}\r\n",
		".gemini/config/config.json":            `{"user_settings": {"global_permission_grants": {"deny": ["command(regex:(a|b))"], "ask": null,}}} // mine`,
		".gemini/config/projects/default.json":  `{"projectResources": {}, "permissionGrants": {"permissionGrants": {"ask": ["mcp(*)"]}}}`,
		"worktree/.git":                         "gitdir: ../my app/.git/worktrees/w",
	})
	project := `{"projectResources": {"resources": [{"gitFolder": {"folderUri": "file://` + home.Join("my%20app") + `"}}]},
		"permissionGrants": {"permissionGrants": {"deny": ["command(rm)"]}}}`
	if err := os.WriteFile(home.ConfigDir()+"/projects/app.json", []byte(project), 0o600); err != nil {
		t.Fatal(err)
	}
	everywhere := "[command(git push) command(regex:(a|b))"
	for dir, bound := range map[string]bool{"my app": true, "my app/web": true, "worktree": true, "my app 2": false} {
		want := everywhere + "] [mcp(*)]"
		if bound {
			want = everywhere + " command(rm)] [mcp(*)]"
		}
		resolved, _ := filepath.EvalSymlinks(string(home))
		rules, err := ReadPermissions(home, []string{filepath.Join(resolved, dir)})
		if got := fmt.Sprint(rules.Deny, rules.Ask); err != nil || got != want {
			t.Errorf("%s: got %s, %v", dir, got, err)
		}
	}
}

func TestUnreadablePermissionsAreAnError(t *testing.T) {
	for _, text := range []string{`{"permissions": {"deny": [`, `{"permissions": {"ask": "command(rm)"}}`, `{"permissions": {"deny": [1]}}`} {
		_, err := ReadPermissions(homeWith(t, map[string]string{".gemini/config/config.json": text}), nil)
		if err == nil || !strings.Contains(err.Error(), "config.json") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestHooklessAgents(t *testing.T) {
	home := homeWith(t, map[string]string{
		".gemini/config/agents/plain.md":                "---\nname: plain\n---\n",
		".gemini/config/agents/heir.md":                 "---\r\ninheritCustomizations: true # as usual\r\n---\r\n",
		".gemini/config/plugins/p/agents/bare/agent.md": "---\r\ninheritCustomizations: False\r\n---\r\n",
		"work/_agents/agents/rogue.json":                `{"name": "Free", "inheritCustomizations": false}`,
	})
	var names []string
	for _, agent := range HooklessAgents(home, []string{home.Join("work/project")}) {
		names = append(names, agent.Names...)
	}
	if want := []string{"bare", "rogue", "Free"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestHooklessAgentsInRegistries(t *testing.T) {
	const hookless = "inheritCustomizations: false"
	home := homeWith(t, map[string]string{
		"work/.agents/agents.json":  "\ufeff{\r\n\r\n// shared\r\n\"inherits\": [{\"path\": \"~/team.json\"},]}\r\n",
		"team.json":                 `{"inherits": [{"path": "team.json"}], "entries": [{"path": "tools/one.md"}]}`,
		"work/tools/one.md":         hookless,
		"work/tools/unlisted.md":    hookless,
		"work/.agents/plugins.json": `{"entries": [{"path": "kit"}]}`,
		"work/kit/p/agents.json":    `{"entries": [{"path": "crew"}]}`,
		"work/kit/p/crew/two.md":    hookless,
	})
	var files []string
	for _, agent := range HooklessAgents(home, []string{home.Join("work")}) {
		files = append(files, filepath.Base(agent.File))
	}
	if want := []string{"one.md", "two.md"}; !slices.Equal(files, want) {
		t.Errorf("got %v, want %v", files, want)
	}
}
