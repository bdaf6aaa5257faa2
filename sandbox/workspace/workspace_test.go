package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

var manifests = [][2]string{
	{"package.json", "\ufeff{\"workspaces\": [\"./apps/*\", \"!apps/old\"]}"},
	{"package.json", `{"workspaces": {"packages": ["apps/web/"]}}`},
	{"pnpm-workspace.yaml", "packages:\r\n  # all\r\n  - 'apps/**'\r\n  - \"!**/old\"\r\nonlyBuiltDependencies:\r\n  - apps/old\r\n"},
	{"pnpm-workspace.yaml", "packages: [lib, apps/web]\n"},
	{"Cargo.toml", "[workspace]\nmembers = ['apps/*']\nexclude = ['apps/old']"},
	{"Cargo.toml", "[workspace]\n[dependencies]\nitoa = '1'\nweb = { path = 'apps/web' }"},
	{"pyproject.toml", "[tool.uv.workspace]\nmembers = ['apps/w*']"},
	{"go.work", "go 1.26\nuse (\n\t./apps/web // here\n)\nreplace (\n./apps/old\n)"},
	{"pom.xml", "<modules><module> apps/web </module></modules>"},
	{"settings.gradle", "include ':lib',\n  ':apps:web'\nincludeBuild 'apps/old'"},
	{"settings.gradle.kts", "include(\n\"apps:web\",\n)\n// include(\"apps:old\")"},
}

func TestFind(t *testing.T) {
	for _, m := range manifests {
		home, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		root := home + "/mono"
		for name, text := range map[string]string{
			m[0]: m[1], ".git/HEAD": "", "apps/web/package.json": "", "apps/web/pom.xml": "", "apps/web/node_modules/a/package.json": "",
			"apps/old/package.json": "", "apps/web/nested/.git/HEAD": "",
		} {
			_ = os.MkdirAll(filepath.Dir(root+"/"+name), 0o755)
			if err := os.WriteFile(root+"/"+name, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		find := func(project string, roots ...string) []Workspace {
			return Find(home, []string{root + project}, func() []string { return roots })
		}
		found := find("/apps/web")
		if len(found) != 1 || found[0].Root != root || len(find("/apps/web/src")) != 1 {
			t.Fatalf("%s: found %v", m, found)
		}
		if members := found[0].Members(); !slices.Contains(members, root+"/apps/web") || len(members) != 1 {
			t.Errorf("%s: the members are %v", m, members)
		}
		if wrong := slices.Concat(find("/apps/old"), find(""), find("/apps/web/nested"), find("/apps/web", root+"/apps")); wrong != nil {
			t.Errorf("%s: also found %v", m, wrong)
		}
	}
}

func FuzzManifests(f *testing.F) {
	for _, m := range manifests {
		f.Add(m[1])
	}
	f.Fuzz(func(t *testing.T, manifest string) {
		for i := range tools {
			if members := tools[i].parse(manifest); len(members) > len(manifest) {
				t.Errorf("%s: %q", tools[i].manifest, members)
			}
		}
	})
}
