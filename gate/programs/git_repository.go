package programs

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
)

// repository is where one git command works. Its paths are empty if there is none or it cannot be told.
type repository struct {
	git.Repository
	// doubt says why git may work somewhere else.
	doubt string
	// treeNamed says that the call names the work tree, whatever the configuration says.
	treeNamed bool
	// overrides come from -c and the environment.
	overrides []setting
	// config and settings are loaded when they are first needed.
	config   *git.Config
	settings []setting
	// changed says that a ChangeRepository has been reported.
	changed bool
}

// lineFiles is git.FS: the files as a call of the line will find them.
type lineFiles struct{ c *call }

func (f lineFiles) Resolve(name string) (string, bool)    { return f.c.sh.Resolve(literal(name), true) }
func (f lineFiles) Stat(name string) (exists, isDir bool) { return f.c.sh.Stat(literal(name)) }
func (f lineFiles) Read(name string) (string, bool)       { return f.c.fileText(name) }

// findRepository sets c.git, from the call's directory, flags and environment.
func (c *call) findRepository() {
	c.git = &repository{}
	repo, files := c.git, lineFiles{c}
	here, ok := c.resolve(literal("."))
	named, given := c.flagOrVariable("--git-dir", "GIT_DIR")
	switch named = c.at(named); {
	case given && !named.Unknown:
		repo.Repository = git.OpenDir(files, named.Text)
		repo.Tree = here
	case given || !ok:
	case c.has("--bare"):
		repo.Repository = git.OpenDir(files, here)
	default:
		var err error
		if repo.Repository, err = git.Find(files, here); err != nil {
			repo.doubt = "where " + err.Error()
		}
	}
	if named, repo.treeNamed = c.flagOrVariable("--work-tree", "GIT_WORK_TREE"); repo.treeNamed {
		if repo.Tree, ok = c.resolve(named); !ok {
			repo.Dir, repo.Common = "", ""
		}
	}
	// commondir may be a link to any file, whose text would be quoted as a path.
	if !within(repo.Dir, repo.Common) && c.concealsRepositoryFile("commondir") {
		repo.Common, repo.doubt = repo.Dir, "with a common directory that is not read"
	}
}

func (c *call) flagOrVariable(flag, variable string) (Word, bool) {
	if value, given := c.value(flag); given {
		return value, true
	}
	return c.sh.Getenv(variable)
}

func (c *call) useRepository() {
	repo := c.git
	if repo.Dir == "" {
		c.touch(literal("."), lists)
		c.run("outside a known repository")
		return
	}
	c.sh.Emit(effect.Effect{Kind: effect.UseRepository, Path: repo.Dir, WorkTree: repo.Tree, Detail: c.name + " " + c.operand(0).Text})
	config := c.config()
	if slices.ContainsFunc(config.Files, c.isWorkingFile) {
		c.run("with settings from a working file")
	}
	// The broker asks git itself for the configuration, and tells it which repository and work tree to use.
	switch tree := config.WorkTree(lineFiles{c}, repo.Repository); {
	case config.Err != nil:
		c.runsForRepository("with configuration that cannot be read in full")
	case repo.doubt != "":
		c.runsForRepository(repo.doubt)
	case !repo.treeNamed && tree != "" && tree != repo.Tree:
		c.runsForRepository("whose configuration names another work tree")
	}
}

func (c *call) ownsRepository() bool {
	return !c.sh.Conceals(effect.Effect{Kind: effect.UseRepository, Path: c.git.Dir})
}

func (c *call) concealsFile(name string) bool {
	resolved, ok := c.resolve(literal(name))
	return !ok || c.sh.Conceals(effect.Effect{Kind: effect.Read, Path: resolved})
}

// concealsRepositoryFile reports whether nothing of a file in the git directory may be quoted.
func (c *call) concealsRepositoryFile(name string) bool {
	return !c.ownsRepository() && c.concealsFile(c.git.Dir+"/"+name)
}

// fireHooks reports a Run if one of the space-separated hooks is installed, as a file or in the configuration.
func (c *call) fireHooks(names string) {
	if names == "" || c.git.Dir == "" {
		return
	}
	dirs, certain := c.candidates("core.hookspath")
	if !certain {
		dirs = append(dirs, literal(c.git.Common+"/hooks"))
	}
	for name := range strings.SplitSeq(names, " ") {
		holds := func(dir Word) bool {
			hook := under(under(c.top(), c.configuredPath(dir)), literal(name))
			return hook.Unknown || c.exists(hook)
		}
		// Since git 2.54, hook.NAME.event makes a hook of hook.NAME.command.
		defines := func(s setting) bool { return s.key.Matches("hook.*.event") && (s.value.Unknown || s.text == name) }
		if slices.ContainsFunc(dirs, holds) || slices.ContainsFunc(c.settings(), defines) {
			c.runsForRepository("runs the " + name + " hook")
			return
		}
	}
}

// runsForRepository reports code that the repository makes git run, whatever the
// arguments. The jail treats it apart, so it never stands in for the call's own Run.
func (c *call) runsForRepository(what string) {
	c.sh.Emit(effect.Effect{Kind: effect.Run, Hook: true, Detail: c.name + " " + what})
}

// refs are read as the line will find them. The line's view conceals what lies outside the project, so
// those of a linked work tree, or of the repository around the project, come from the disk.
func (c *call) refs() git.Refs {
	if c.concealsFile(c.git.Common+"/HEAD") && c.ownsRepository() {
		return c.config().Refs(git.Disk{}, c.git.Repository)
	}
	return c.config().Refs(lineFiles{c}, c.git.Repository)
}

// mayHaveBranch reports whether there is a branch of this name, or there could be.
func (c *call) mayHaveBranch(name Word) bool {
	return name.Unknown || c.refs().Opaque || c.refs().Target("refs/heads/"+name.Text) != ""
}
