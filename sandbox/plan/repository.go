package plan

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/gitdir"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// Repository is a git repository that was there before the command started.
type Repository struct {
	// Tree is the work tree and Dir its git directory. Common holds the objects,
	// hooks and configuration: it is Dir, but for a linked work tree.
	Tree, Dir, Common string
}

// buildDirs hold what builds download and delete again, clones included.
var buildDirs = []string{"build", "_build", "_deps", ".build", "target", "dist", "out", "tmp", ".cache", ".terraform", ".venv", ".tox", "deps", "vendor"}

// Disposable reports whether a path in a project lies in a directory that builds make.
func Disposable(rel string) bool {
	return slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool { return slices.Contains(buildDirs, name) })
}

func (p *Plan) findRepositories() error {
	nested := p.Found.gitEntries
	for _, project := range p.Grant.Where.Projects {
		if _, tree := gitdir.Own(project, string(p.Grant.Where.Home)); tree != "" && !fspath.WithinAny(tree, p.Grant.Where.Projects) {
			if err := p.enclose(tree); err != nil {
				return err
			}
		}
	}
	for _, entry := range nested {
		tree := path.Dir(entry)
		_, rel, inProject := p.Grant.Where.Project(tree)
		repo, ok := openRepository(tree)
		switch {
		case ok && inProject && (!Disposable(rel) || repo.Dir != entry) && p.genuine(repo):
			p.Repos = append(p.Repos, repo)
		case !inProject && slices.Contains(p.Grant.Write, entry):
			// A person let git change this repository, which takes neither its hooks nor its settings.
			p.Base.Protected = append(p.Base.Protected, entry+"/hooks", entry+"/config")
		case !Disposable(rel):
			p.Base.Protected = append(p.Base.Protected, entry)
		}
	}
	return nil
}

// genuine reports whether a repository's pointers can be believed, given that
// confined code may have written those that lie in a project.
func (p *Plan) genuine(repo Repository) bool {
	if _, rel, ok := p.Grant.Where.Project(repo.Common); ok {
		return slices.Contains(strings.Split(rel, "/"), ".git")
	}
	return !fspath.WithinAny(repo.Dir, slices.Concat(p.Grant.Where.Projects, p.writeGrants)) && repo.namesItsTree()
}

// enclose adds the repository that a project is one part of. Builds need its
// other parts, which its history shows anyway, but not other repositories in it.
func (p *Plan) enclose(tree string) error {
	repo, ok := openRepository(tree)
	if !ok || slices.Contains(p.Repos, repo) || slices.ContainsFunc(p.roots(), func(root string) bool { return fspath.Within(root, tree) }) {
		return nil
	}
	around, err := p.Scan(tree)
	if err != nil {
		return err
	}
	outside := func(paths []string) []string {
		return slices.DeleteFunc(paths, func(file string) bool { return fspath.WithinAny(file, p.Grant.Where.Projects) })
	}
	p.Repos, p.Base.Read = append(p.Repos, repo), append(p.Base.Read, tree)
	p.Found.Credentials, p.Found.Unreadable = append(p.Found.Credentials, outside(around.Credentials)...), append(p.Found.Unreadable, outside(around.Unreadable)...)
	for _, entry := range outside(around.gitEntries) {
		if other, _ := openRepository(path.Dir(entry)); !fspath.Within(other.Common, repo.Common) {
			p.Found.Unreadable = append(p.Found.Unreadable, other.Tree)
		}
	}
	return nil
}

func openRepository(tree string) (Repository, bool) {
	repo := Repository{Tree: tree, Dir: tree + "/.git"}
	info, err := os.Lstat(repo.Dir)
	if err != nil {
		return repo, false
	}
	if !info.IsDir() {
		repo.Dir = follow(repo.Dir)
	}
	if repo.Common = follow(repo.Dir + "/commondir"); repo.Common == "" {
		repo.Common = repo.Dir
	}
	return repo, repo.Dir != "" && (repo.Dir == repo.Common || path.Dir(repo.Dir) == repo.Common+"/worktrees")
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

func (r Repository) namesItsTree() bool {
	config, _ := text.ReadFile(r.Dir + "/config")
	return follow(r.Dir+"/gitdir") == r.Tree+"/.git" || slices.Contains(configPaths(string(config), r.Dir, "", "worktree"), r.Tree)
}

// RepositoryAt returns the known repository that git would find from dir.
func (p *Plan) RepositoryAt(dir string) (Repository, bool) {
	for ; dir != "/"; dir = path.Dir(dir) {
		if i := slices.IndexFunc(p.Repos, func(r Repository) bool { return r.Tree == dir }); i >= 0 {
			return p.Repos[i], true
		}
		if _, err := os.Lstat(dir + "/.git"); err == nil {
			break
		}
	}
	return Repository{}, false
}

// censorTokens masks those that a repository's configuration holds, as after a
// clone from a URL with a password, or a checkout in CI.
func (p *Plan) censorTokens() {
	p.Base.Censored = map[string]string{}
	for _, repo := range p.Repos {
		file, _ := fspath.Resolve(repo.Common, "config", true) // A loop holds nothing.
		if shown, secret := gitdir.Censor(file); secret && !slices.Contains(p.readGrants, file) {
			p.Base.Censored[file] = shown
		}
	}
}

// ReadSettings returns a tool's settings, and whether they exist and hold no secret.
func ReadSettings(file string) (settings string, harmless bool) {
	data, err := text.ReadFile(file)
	return string(data), err == nil && !redact.Contains(string(data))
}

// UserGitConfig lists the user's git configuration and the files that it names.
func (p *Plan) UserGitConfig() (files []string, harmless bool) {
	const mostFiles = 64
	files, harmless = []string{p.Grant.Where.Home.Join(".gitconfig"), p.Grant.Where.Home.Join(".config/git/config")}, true
	var named []string
	for i := 0; i < len(files) && i < mostFiles; i++ {
		// A file in a project is the agent's to write, and opens nothing.
		if p.Policy.Paths.Credential(files[i]) || fspath.WithinAny(files[i], p.Grant.Where.Projects) {
			continue
		}
		config, ok := ReadSettings(files[i])
		harmless = harmless && (ok || config == "") && redact.GitConfig(config) == config
		dir, home := path.Dir(files[i]), string(p.Grant.Where.Home)
		files = append(files, configPaths(config, dir, home, "path")...)
		named = append(named, configPaths(config, "", home, "excludesfile", "attributesfile", "hookspath", "template", "templatedir")...)
	}
	return slices.DeleteFunc(append(files, named...), func(file string) bool { return fspath.WithinAny(file, p.Grant.Where.Projects) }), harmless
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
