package plan

import (
	"errors"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

func (p *Plan) findRepositories() error {
	nested := p.Found.gitEntries
	for _, project := range p.Grant.Where.Projects {
		if _, tree := git.Own(project, string(p.Grant.Where.Home)); tree != "" && !fspath.WithinAny(tree, p.Grant.Where.Projects) {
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
		case inProject && rel != "" && fspath.WithinAny(tree, p.Grant.Write) && p.Grant.KnownPrograms:
			// It lies in a folder that the line moves or removes.
		case ok && inProject && (!fspath.Disposable(rel) || repo.Dir != entry) && p.genuine(repo):
			p.Repos = append(p.Repos, repo)
		case !fspath.Disposable(rel):
			p.Base.Protected = append(p.Base.Protected, entry)
		}
	}
	return nil
}

// genuine reports whether a repository's pointers can be believed, given that
// confined code may have written those that lie in a project.
func (p *Plan) genuine(repo git.Repository) bool {
	if _, rel, ok := p.Grant.Where.Project(repo.Common); ok {
		return slices.Contains(strings.Split(rel, "/"), ".git")
	}
	return !fspath.WithinAny(repo.Dir, slices.Concat(p.Grant.Where.Projects, p.writeGrants)) && repo.NamesItsTree()
}

// enclose adds the repository that a project is one part of. Builds need its
// other parts, which its history shows anyway, but not other repositories in it.
func (p *Plan) enclose(tree string) error {
	repo, ok := openRepository(tree)
	inTree := func(root string) bool { return fspath.Within(root, tree) }
	if !ok || slices.Contains(p.Repos, repo) || slices.ContainsFunc(p.roots(), inTree) {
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
	p.Found.Credentials = append(p.Found.Credentials, outside(around.Credentials)...)
	p.Found.Unreadable = append(p.Found.Unreadable, outside(around.Unreadable)...)
	for _, entry := range outside(around.gitEntries) {
		if other, _ := openRepository(path.Dir(entry)); !fspath.Within(other.Common, repo.Common) {
			p.Found.Unreadable = append(p.Found.Unreadable, other.Tree)
		}
	}
	return nil
}

// openRepository returns the repository in tree, and whether its parts lie as git itself lays them out.
func openRepository(tree string) (git.Repository, bool) {
	repo, _ := git.Open(git.Disk{}, tree)
	repo.Tree = tree
	return repo, repo.Dir != "" && (repo.Dir == repo.Common || path.Dir(repo.Dir) == repo.Common+"/worktrees")
}

// RepositoryAt returns the repository that git would find from dir, if it was there before the command started.
// A work tree or a submodule that git has since added to such a repository counts too.
func (p *Plan) RepositoryAt(dir string) (git.Repository, bool) {
	tree := git.Top(dir)
	if i := slices.IndexFunc(p.Repos, func(r git.Repository) bool { return r.Tree == tree }); i >= 0 {
		return p.Repos[i], true
	}
	repo, ok := openRepository(tree)
	holds := func(r git.Repository) bool { return repo.Dir != r.Common && fspath.Within(repo.Dir, r.Common) }
	if !ok || !fspath.WithinAny(tree, p.Writable()) || !slices.ContainsFunc(p.Repos, holds) {
		return git.Repository{}, false
	}
	// git names a work tree in /tmp as the jail does.
	pointer, _ := text.ReadFile(repo.Dir + "/gitdir")
	if repo.NamesItsTree() || p.OutsidePath(strings.TrimSpace(string(pointer))) == tree+"/.git" {
		return repo, true
	}
	return git.Repository{}, false
}

// censorTokens masks those that a repository's configuration holds, as after a
// clone from a URL with a password, or a checkout in CI.
func (p *Plan) censorTokens() {
	p.Base.Censored = map[string]string{}
	for _, repo := range p.Repos {
		for _, name := range git.ConfigFiles(repo.Common, string(p.Grant.Where.Home)) {
			file, _ := fspath.Resolve("/", name, true) // A loop holds nothing.
			if shown, secret := git.CensorFile(file); secret && !slices.Contains(p.readGrants, file) {
				p.Base.Censored[file] = shown
			}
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
	// A file in a project is the agent's to write, and opens nothing.
	inProject := func(file string) bool { return fspath.WithinAny(path.Clean(file), p.Grant.Where.Projects) }
	config := git.Config{
		Home: string(p.Grant.Where.Home),
		Skip: func(file *git.File) bool {
			return inProject(file.Path) || p.Policy.Paths.Credential(path.Clean(file.Path))
		},
	}
	config.LoadGlobal(git.NoEnv)
	harmless = true
	for _, file := range config.Files {
		files = append(files, path.Clean(file.Path))
		harmless = harmless && !redact.Contains(file.Text) && git.Censor(file.Text) == file.Text
	}
	for _, s := range config.Settings {
		if name, ok := git.ExpandPath(s.Value, config.Home); ok && path.IsAbs(name) && s.Key.Is(git.Resource) {
			files = append(files, path.Clean(name))
		}
	}
	return slices.DeleteFunc(files, inProject), harmless && !errors.Is(config.Err, text.ErrTooLarge)
}
