package sandbox

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/gitdir"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// repository is a git repository that was there before the command started.
type repository struct {
	// tree is the work tree and dir its git directory. common holds the objects,
	// hooks and configuration: it is dir, but for a linked work tree.
	tree, dir, common string
}

// buildDirs hold what builds download and delete again, clones included.
var buildDirs = []string{"build", "_build", "_deps", ".build", "target", "dist", "out", "tmp", ".cache", ".terraform", ".venv", ".tox", "deps", "vendor"}

func disposable(rel string) bool {
	return slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool { return slices.Contains(buildDirs, name) })
}

func (p *plan) findRepositories() error {
	nested := p.gitEntries
	for _, project := range p.Projects {
		if _, tree := gitdir.Own(project, string(p.Home)); tree != "" && !within(tree, p.Projects) {
			if err := p.enclose(tree); err != nil {
				return err
			}
		}
	}
	for _, entry := range nested {
		tree := path.Dir(entry)
		_, rel, inProject := p.scope.Project(tree)
		repo, ok := openRepository(tree)
		switch {
		case ok && inProject && (!disposable(rel) || repo.dir != entry) && p.genuine(repo):
			p.repos = append(p.repos, repo)
		case !inProject && slices.Contains(p.Write, entry):
			// A person let git change this repository, which takes neither its hooks nor its settings.
			p.base.Protected = append(p.base.Protected, entry+"/hooks", entry+"/config")
		case !disposable(rel):
			p.base.Protected = append(p.base.Protected, entry)
		}
	}
	return nil
}

// genuine reports whether a repository's pointers can be believed, given that
// confined code may have written those that lie in a project.
func (p *plan) genuine(repo repository) bool {
	if _, rel, ok := p.scope.Project(repo.common); ok {
		return slices.Contains(strings.Split(rel, "/"), ".git")
	}
	return !within(repo.dir, slices.Concat(p.Projects, p.lifted)) && repo.namesItsTree()
}

// enclose adds the repository that a project is one part of. Builds need its
// other parts, which its history shows anyway, but not other repositories in it.
func (p *plan) enclose(tree string) error {
	repo, ok := openRepository(tree)
	if !ok || slices.Contains(p.repos, repo) || slices.ContainsFunc(p.roots(), func(root string) bool { return fspath.Within(root, tree) }) {
		return nil
	}
	var around survey
	if err := around.add(p.scope, tree); err != nil {
		return err
	}
	outside := func(paths []string) []string {
		return slices.DeleteFunc(paths, func(file string) bool { return within(file, p.Projects) })
	}
	p.repos, p.base.Read = append(p.repos, repo), append(p.base.Read, tree)
	p.credentials, p.shut = append(p.credentials, outside(around.credentials)...), append(p.shut, outside(around.shut)...)
	for _, entry := range outside(around.gitEntries) {
		if other, _ := openRepository(path.Dir(entry)); !fspath.Within(other.common, repo.common) {
			p.shut = append(p.shut, other.tree)
		}
	}
	return nil
}

func openRepository(tree string) (repository, bool) {
	repo := repository{tree: tree, dir: tree + "/.git"}
	info, err := os.Lstat(repo.dir)
	if err != nil {
		return repo, false
	}
	if !info.IsDir() {
		repo.dir = follow(repo.dir)
	}
	if repo.common = follow(repo.dir + "/commondir"); repo.common == "" {
		repo.common = repo.dir
	}
	return repo, repo.dir != "" && (repo.dir == repo.common || path.Dir(repo.dir) == repo.common+"/worktrees")
}

// follow returns the resolved path that one of git's pointer files holds, or "".
func follow(file string) string {
	data, err := text.ReadFile(file)
	if err != nil {
		return ""
	}
	name, _ := gitdir.Pointer(string(data))
	target, _ := fspath.Resolve(path.Dir(file), name, true)
	return target
}

func (r repository) namesItsTree() bool {
	config, _ := text.ReadFile(r.dir + "/config")
	return follow(r.dir+"/gitdir") == r.tree+"/.git" || slices.Contains(configPaths(string(config), r.dir, "", "worktree"), r.tree)
}

// repositoryAt returns the known repository that git would find from dir.
func (p *plan) repositoryAt(dir string) (repository, bool) {
	for ; dir != "/"; dir = path.Dir(dir) {
		if i := slices.IndexFunc(p.repos, func(r repository) bool { return r.tree == dir }); i >= 0 {
			return p.repos[i], true
		}
		if _, err := os.Lstat(dir + "/.git"); err == nil {
			break
		}
	}
	return repository{}, false
}

// censorTokens masks those that a repository's configuration holds, as after a
// clone from a URL with a password, or a checkout in CI.
func (p *plan) censorTokens() {
	p.base.Censored = map[string]string{}
	for _, repo := range p.repos {
		file, _ := fspath.Resolve(repo.common, "config", true) // A loop holds nothing.
		if shown, secret := gitdir.Censor(file); secret && !slices.Contains(p.asked, file) {
			p.base.Censored[file] = shown
		}
	}
}

// readSettings returns a tool's settings, and whether they exist and hold no secret.
func readSettings(file string) (settings string, harmless bool) {
	data, err := text.ReadFile(file)
	return string(data), err == nil && !redact.Contains(string(data))
}

// userGitConfig lists the user's git configuration and the files that it names.
func userGitConfig(scope *policy.Scope) (files []string, harmless bool) {
	const mostFiles = 64
	files, harmless = []string{scope.Home.Join(".gitconfig"), scope.Home.Join(".config/git/config")}, true
	var named []string
	for i := 0; i < len(files) && i < mostFiles; i++ {
		// A file in a project is the agent's to write, and opens nothing.
		if _, secret := scope.Credential(files[i]); secret || within(files[i], scope.Projects) {
			continue
		}
		config, ok := readSettings(files[i])
		harmless = harmless && (ok || config == "") && redact.GitConfig(config) == config
		dir, home := path.Dir(files[i]), string(scope.Home)
		files = append(files, configPaths(config, dir, home, "path")...)
		named = append(named, configPaths(config, "", home, "excludesfile", "attributesfile", "hookspath", "template", "templatedir")...)
	}
	return slices.DeleteFunc(append(files, named...), func(file string) bool { return within(file, scope.Projects) }), harmless
}

// configPaths returns the values of keys in git configuration, as paths. Relative
// ones start from dir, or are left out if that is empty.
func configPaths(config, dir, home string, keys ...string) (paths []string) {
	for line := range strings.Lines(config) {
		key, value, _ := strings.Cut(line, "=")
		value = strings.Trim(value, " \t\r\n\"")
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			value = home + "/" + rest
		}
		if !slices.Contains(keys, strings.ToLower(strings.TrimSpace(key))) || value == "" {
			continue
		}
		if path.IsAbs(value) {
			paths = append(paths, path.Clean(value))
		} else if dir != "" {
			paths = append(paths, path.Join(dir, value))
		}
	}
	return paths
}
