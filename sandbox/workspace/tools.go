package workspace

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Tool says how one package manager or build tool lays a workspace out.
type Tool struct {
	manifest string
	// parse returns the patterns of the members. A manifest that it cannot read has none.
	parse func(manifest string) []string
	// memberMark is a file that each member has.
	memberMark string
	// Shared are the directories at the root that every member's builds write, and Locks the files.
	Shared, Locks []string
	// EmptyLock says that an empty lock file is as good as none.
	EmptyLock bool
	// installed is the directory of each member that an install writes, and built the one that any build may.
	installed, built string
}

var nodeLocks = []string{"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb", ".pnp.cjs", ".pnp.loader.mjs"}

var tools = [...]Tool{
	{
		manifest: "package.json", parse: npmMembers, memberMark: "package.json",
		Shared: []string{"node_modules", ".yarn/cache", ".yarn/unplugged"}, Locks: nodeLocks, installed: "node_modules",
	},
	{
		manifest: "pnpm-workspace.yaml", parse: pnpmMembers, memberMark: "package.json",
		Shared: []string{"node_modules"}, Locks: []string{"pnpm-lock.yaml"}, installed: "node_modules",
	},
	{manifest: "Cargo.toml", parse: cargoMembers, Shared: []string{"target"}, Locks: []string{"Cargo.lock"}, EmptyLock: true},
	{manifest: "pyproject.toml", parse: uvMembers, Shared: []string{".venv"}, Locks: []string{"uv.lock"}},
	{manifest: "go.work", parse: goMembers, Locks: []string{"go.work.sum"}, EmptyLock: true},
	{manifest: "pom.xml", parse: mavenMembers, memberMark: "pom.xml", Shared: []string{"target"}, built: "target"},
	{manifest: "settings.gradle", parse: gradleMembers, Shared: []string{".gradle", "build"}, built: "build"},
	{manifest: "settings.gradle.kts", parse: gradleMembers, Shared: []string{".gradle", ".kotlin", "build"}, built: "build"},
}

// MemberDir names the directory that a command may write in each member, if any.
func (t *Tool) MemberDir(installs bool) string {
	if installs && t.installed != "" {
		return t.installed
	}
	return t.built
}

func npmMembers(manifest string) []string {
	var list struct{ Workspaces []string }
	if json.Unmarshal([]byte(manifest), &list) == nil {
		return list.Workspaces
	}
	var table struct{ Workspaces struct{ Packages []string } }
	_ = json.Unmarshal([]byte(manifest), &table)
	return table.Workspaces.Packages
}

// pnpmMembers reads the one list that it needs, in YAML's block or flow style.
func pnpmMembers(manifest string) (members []string) {
	inList := false
	for line := range strings.Lines(manifest) {
		line, _, _ = strings.Cut(line, "#")
		if key, rest, isKey := strings.Cut(line, ":"); isKey && line[0] != ' ' && line[0] != '-' {
			inList, line = strings.Trim(key, `"' `) == "packages", rest
		}
		for item := range strings.SplitSeq(line, ",") {
			if item = strings.Trim(strings.TrimPrefix(strings.TrimSpace(item), "- "), "[]\"' "); inList && item != "" {
				members = append(members, item)
			}
		}
	}
	return members
}

type memberTable struct{ Members, Exclude []string }

func (t memberTable) patterns() []string {
	for _, excluded := range t.Exclude {
		t.Members = append(t.Members, "!"+excluded)
	}
	return t.Members
}

func cargoMembers(manifest string) []string {
	var file struct {
		Workspace    *memberTable
		Dependencies map[string]any
	}
	if toml.Unmarshal([]byte(manifest), &file) != nil || file.Workspace == nil {
		return nil
	}
	for _, dependency := range file.Dependencies { // The root package's path dependencies are members too.
		table, _ := dependency.(map[string]any)
		if dir, ok := table["path"].(string); ok {
			file.Workspace.Members = append(file.Workspace.Members, dir)
		}
	}
	return file.Workspace.patterns()
}

func uvMembers(manifest string) []string {
	var file struct {
		Tool struct {
			UV struct{ Workspace memberTable }
		}
	}
	_ = toml.Unmarshal([]byte(manifest), &file)
	return file.Tool.UV.Workspace.patterns()
}

func goMembers(manifest string) (members []string) {
	inBlock := false
	for line := range strings.Lines(manifest) {
		line, _, _ = strings.Cut(line, "//")
		rest, uses := strings.CutPrefix(strings.TrimSpace(line), "use")
		if dir := strings.Trim(rest, "()\"` \t"); dir != "" && (uses || inBlock) {
			members = append(members, dir)
		}
		inBlock = (inBlock || uses && strings.Contains(rest, "(")) && !strings.Contains(rest, ")")
	}
	return members
}

func mavenMembers(manifest string) (members []string) {
	for _, element := range strings.Split(manifest, "<module>")[1:] {
		dir, _, _ := strings.Cut(element, "<")
		members = append(members, strings.TrimSpace(dir))
	}
	return members
}

// gradleMembers takes the quoted names of each include, which may go on over several lines.
func gradleMembers(manifest string) (members []string) {
	continued := false
	for line := range strings.Lines(manifest) {
		line, _, _ = strings.Cut(line, "//")
		line = strings.TrimSpace(line)
		includes := continued || strings.HasPrefix(line, "include") && !strings.HasPrefix(line, "includeBuild")
		for i, part := range strings.Split(strings.ReplaceAll(line, "'", `"`), `"`) {
			if includes && i%2 == 1 {
				members = append(members, strings.ReplaceAll(strings.TrimPrefix(part, ":"), ":", "/"))
			}
		}
		continued = includes && (line == "" || slices.Contains([]byte(",("), line[len(line)-1]))
	}
	return members
}
