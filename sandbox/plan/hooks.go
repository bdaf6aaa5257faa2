package plan

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/workspace"
)

// Jailed code must never install a hook that the user's own git would run. So what husky, pre-commit and their like
// install is kept among the project's caches, and only the broker runs it, in the jail.

// JailHooks are the git hooks that jailed code has installed.
type JailHooks struct {
	// Dir holds them under their Names, in a jail that has the Overlays.
	Dir      string
	Names    []string
	Overlays []jail.Overlay
}

func (p *Plan) cacheDir() cache.Dir { return cache.DirOf(p.Grant.Where.Home, p.Grant.Where.Projects) }

// keepsHooks reports whether the command runs unknown code in a jail that can have such hooks.
func (p *Plan) keepsHooks() bool {
	return !p.Grant.ReadOnly() && !p.Grant.KnownPrograms && !p.Base.Backend.Gaps().Has(jail.NoMounts) && jail.CanOverlay(p.Cache)
}

// hookOverlays lie over the directories that installers write to.
func (p *Plan) hookOverlays() (overlays []jail.Overlay) {
	dirs := slices.Clone(p.Policy.GeneratedHooks)
	for _, project := range p.Grant.Where.Projects {
		if repo, ok := p.RepositoryAt(project); ok {
			dirs = append(dirs, repo.Common+"/hooks", repo.Tree+"/.husky")
			if usesLefthook(repo.Tree) {
				dirs = append(dirs, repo.Common+checksumDir)
			}
		}
		dirs = append(dirs, project+"/.husky")
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if workspace.IsPlainDir(dir) {
			o := jail.Overlay{Path: dir, Layers: p.cacheDir().HookLayers(dir), Draft: true}
			if p.Grant.Privileged() {
				o.Layers += "/privileged" // It must not find what other commands have written over guarded files.
			}
			o.Indexes = o.Matches([]string{"*"}) // A copy must not hide the user's later edit.
			overlays = append(overlays, o)
		}
	}
	return overlays
}

// checksumDir is where in a git directory lefthook notes what it has installed.
const checksumDir = "/info"

func usesLefthook(tree string) bool {
	configs, _ := fs.Glob(os.DirFS(tree), "*lefthook.*") // The pattern is good.
	return len(configs) > 0
}

// HookInstallOverlays are those of a command that may install hooks.
func (p *Plan) HookInstallOverlays() []jail.Overlay {
	if !p.Grant.InstallsHooks || !p.keepsHooks() {
		return nil
	}
	return p.hookOverlays()
}

// SetHooksPath keeps an installer's core.hooksPath for the jail, and reports whether it could.
func (p *Plan) SetHooksPath(repo git.Repository, dir string) bool {
	file := p.cacheDir().HooksPathFile(repo.Tree)
	return p.Grant.InstallsHooks && p.keepsHooks() && filepath.IsLocal(dir) &&
		os.MkdirAll(path.Dir(file), 0o700) == nil && os.WriteFile(file, []byte(dir), 0o600) == nil
}

// JailHooks returns those of a repository whose real hooks are in dir.
// A privileged command gets none, since they would share its grant.
func (p *Plan) JailHooks(repo git.Repository, dir string) (hooks JailHooks) {
	if p.Grant.Privileged() || !p.keepsHooks() || !p.cacheDir().HasHooks() {
		return hooks
	}
	hooks.Dir = dir
	if rel, err := text.ReadFile(p.cacheDir().HooksPathFile(repo.Tree)); err == nil && dir == repo.Common+"/hooks" {
		hooks.Dir = path.Join(repo.Tree, string(rel))
		hooks.Names = executables(repo.Tree, path.Clean(string(rel)))
	}
	for _, o := range p.hookOverlays() {
		if o.Path == repo.Common+checksumDir {
			hooks.Overlays = append(hooks.Overlays, o)
		} else if fspath.Within(hooks.Dir, o.Path) {
			hooks.Overlays = append(hooks.Overlays, o)
			hooks.Names = append(hooks.Names, executables(o.Upper(), path.Clean("."+hooks.Dir[len(o.Path):]))...)
		}
	}
	return hooks
}

// executables lists those in a directory beneath top, and follows no link of jailed code's out of there.
func executables(top, rel string) (names []string) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Stat(rel); err != nil || !info.IsDir() {
		return nil // Opening a pipe would never return.
	}
	entries, _ := fs.ReadDir(root.FS(), rel) // There need be no hooks.
	for _, entry := range entries {
		if info, err := root.Stat(rel + "/" + entry.Name()); err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			names = append(names, entry.Name())
		}
	}
	return names
}
