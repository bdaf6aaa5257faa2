package environ

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/registry"
)

// WithoutRegistryLogins returns the user's environment with its mirrors kept, and their logins left to the proxy.
func WithoutRegistryLogins(p *plan.Plan, inherited List, settings *registry.Settings) (env List) {
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case p.Policy.ShowsVariable(name):
		case registry.IsLoginVariable(name) || slices.Contains(settings.LoginVariables, name):
			continue
		case slices.ContainsFunc(settings.Mirrors, func(m registry.Registry) bool { return strings.Contains(value, "@"+m.Host) }):
			entry = registry.WithoutLogin(entry)
		}
		env = append(env, entry)
	}
	return env
}

// Tools returns what package tools need in order to download: their settings, and places to write.
// env is the command's environment so far, and copies are the files that the jail cannot show in their own places.
func Tools(p *plan.Plan, env List, settings *registry.Settings, snapshot registry.Snapshot, copies []registry.File) (more List) {
	set := func(name, value string) { more = append(more, name+"="+value) }
	extend := func(name, separator, value string) {
		set(name, strings.TrimPrefix(env.With(more...).Get(name)+separator+value, separator))
	}
	for _, name := range settings.LoginVariables {
		if _, shown := env.Lookup(name); !shown {
			set(name, "masked") // Yarn stops at a file that names a variable which is not set.
		}
	}
	for _, f := range copies {
		switch copied := snapshot.Copy(f); {
		case f.Tool == registry.ToolNPM:
			set("npm_config_userconfig", copied)
			set("NPM_CONFIG_USERCONFIG", copied)
		case f.Tool == registry.ToolPip:
			set("PIP_CONFIG_FILE", copied)
		case f.Tool == registry.ToolUV && f.Path == env.Get("UV_CONFIG_FILE"):
			set("UV_CONFIG_FILE", copied)
		case f.Tool == registry.ToolUV: // UV_CONFIG_FILE would turn off the project's settings.
			set("XDG_CONFIG_DIRS", path.Dir(path.Dir(copied))+":/etc/xdg")
		case f.Tool == registry.ToolGo:
			set("GOENV", copied)
		case f.Tool == registry.ToolBundler:
			set("BUNDLE_USER_CONFIG", copied)
		}
	}
	for _, f := range settings.Files {
		if f.Tool == registry.ToolMaven { // Java asks the system for the home, and Maven 3.8 has no variable for its settings.
			extend("MAVEN_OPTS", " ", "-Duser.home="+path.Dir(path.Dir(snapshot.Copy(f))))
		}
	}
	linkSettings(p, settings, snapshot)
	// Only from 3.9 does Maven read a second repository.
	switch maven := p.Caches.Maven; {
	case maven.Fallback == "":
		extend("MAVEN_OPTS", " ", "-Dmaven.repo.local="+maven.Dir)
	case p.Base.Network || p.Downloads():
		extend("MAVEN_OPTS", " ", "-Dmaven.repo.local="+maven.Dir+" -Dmaven.repo.local.tail="+maven.Fallback)
	default:
		extend("MAVEN_OPTS", " ", "-Dmaven.repo.local="+maven.Fallback)
	}
	if !p.Base.Network && !p.Downloads() {
		return more
	}
	if p.HasFile("Gemfile") {
		set("GEM_PATH", env.Get("GEM_PATH")+":"+env.Get("GEM_HOME")+":") // The last colon stands for Ruby's own places.
		set("GEM_HOME", p.Cache+"/gems")
	}
	if p.Policy.Network == "downloads" && !p.Base.Network && !p.Grant.Installs {
		set("npm_config_yes", "false") // Or npx would fetch a program that is not installed.
	}
	return more
}

// linkSettings puts the user's settings into the homes that the projects have of their own for cargo and Gradle.
func linkSettings(p *plan.Plan, settings *registry.Settings, snapshot registry.Snapshot) {
	for _, f := range settings.Files {
		var link string
		switch dir, name := path.Split(f.Path); {
		case f.Tool == registry.ToolGradle && path.Base(dir) == "init.d":
			link = "gradle/init.d/" + name
		case f.Tool == registry.ToolGradle:
			link = "gradle/" + name
		case f.Tool != registry.ToolCargo:
			continue
		case path.Base(dir) == ".cargo" && slices.ContainsFunc(p.Grant.Where.Projects, func(project string) bool {
			return fspath.Within(project, path.Dir(path.Clean(dir)))
		}):
			continue // cargo finds it above the project, and would take each of its flags twice.
		default:
			link = "cargo/" + name
		}
		if target, _ := os.Readlink(p.Cache + "/" + link); target != snapshot.Copy(f) {
			replaceLink(p.Cache, link, snapshot.Copy(f))
		}
	}
}

// replaceLink stays inside the cache, where jailed code may have left links of its own. If it fails, the tool does without.
func replaceLink(cache, link, target string) {
	root, err := os.OpenRoot(cache)
	if err != nil {
		return
	}
	defer root.Close()
	_, _ = root.MkdirAll(path.Dir(link), 0o700), root.Remove(link)
	_ = root.Symlink(target, link)
}
