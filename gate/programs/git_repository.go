package programs

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// repository is where one git command works. Its paths are empty if there is none or it cannot be told.
type repository struct {
	git.Repository
	call   *call
	config *configuration
	// doubt says why git may work somewhere else.
	doubt string
	// treeNamed says that the call names the work tree, whatever the configuration says.
	treeNamed bool
}

// lineFiles is git.FS: the files as a call of the line will find them.
type lineFiles struct{ *workdir }

func (d *workdir) gitFiles() git.FS { return lineFiles{d} }

func (f lineFiles) Resolve(name string) (string, bool)    { return f.sh.Resolve(literal(name), true) }
func (f lineFiles) Stat(name string) (exists, isDir bool) { return f.sh.Stat(literal(name)) }
func (f lineFiles) Read(name string) (string, bool)       { return f.fileText(name) }

// findRepository sets c.git, from the call's directory, flags and environment.
func findRepository(c *call) {
	c.git = &repository{call: c, config: &configuration{call: c}}
	repo, files := c.git, c.gitFiles()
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
	if repo.Dir != "" && !fspath.Within(repo.Dir, repo.Common) && c.git.conceals("commondir") {
		repo.Common, repo.doubt = repo.Dir, "with a common directory that is not read"
	}
}

func (c *call) flagOrVariable(flag, variable string) (Word, bool) {
	if value, given := c.value(flag); given {
		return value, true
	}
	return c.sh.Getenv(variable)
}

// runsForRepository reports code that the repository makes git run, whatever the
// arguments. The jail treats it apart, so it never stands in for the call's own Run.
func (c *call) runsForRepository(what string) {
	c.sh.Emit(effect.Effect{Kind: effect.Run, Hook: true, Detail: c.name + " " + what})
}

// top is the work tree's root.
func (r *repository) top() Word {
	if r.Tree == "" {
		return unknown("the work tree")
	}
	return literal(r.Tree)
}

// use reports the repository, and the code that its configuration may bring in.
func (r *repository) use() {
	c := r.call
	if r.Dir == "" {
		c.touch(literal("."), lists)
		c.run("outside a known repository")
		return
	}
	c.sh.Emit(effect.Effect{Kind: effect.UseRepository, Path: r.Dir, WorkTree: r.Tree, Detail: c.name + " " + c.operand(0).Text})
	config := r.config.files()
	var included []string
	for _, file := range config.Files {
		if r.config.isWorkingFile(file) {
			included = append(included, file.Path)
		}
	}
	if len(included) > 0 {
		c.sh.Emit(effect.Effect{Kind: effect.Run, Hook: true, Files: included, Detail: c.name + " with settings from a working file"})
	}
	// The broker asks git itself for the configuration, and tells it which repository and work tree to use.
	switch tree := config.WorkTree(c.gitFiles(), r.Repository); {
	case config.Err != nil:
		c.runsForRepository("with configuration that cannot be read in full")
	case r.doubt != "":
		c.runsForRepository(r.doubt)
	case !r.treeNamed && tree != "" && tree != r.Tree:
		c.runsForRepository("whose configuration names another work tree")
	}
}

func (r *repository) isOwn() bool {
	return !r.call.sh.Conceals(effect.Effect{Kind: effect.UseRepository, Path: r.Dir})
}

// conceals reports whether nothing of a file in the git directory may be quoted.
func (r *repository) conceals(name string) bool {
	return !r.isOwn() && r.call.concealsFile(r.Dir+"/"+name)
}

// fireHooks reports a Run if one of the space-separated hooks is installed, as a file or in the configuration.
func (r *repository) fireHooks(names string) {
	if r.Dir == "" {
		return
	}
	dirs, certain := r.config.candidates("core.hookspath")
	if !certain {
		dirs = append(dirs, literal(r.Common+"/hooks"))
	}
	for name := range strings.SplitSeq(names, " ") {
		holds := func(dir Word) bool {
			hook := under(under(r.top(), r.config.path(dir)), literal(name))
			return hook.Unknown || r.call.exists(hook)
		}
		// Since git 2.54, hook.NAME.event makes a hook of hook.NAME.command.
		defines := func(s setting) bool { return s.key.Matches("hook.*.event") && (s.value.Unknown || s.text == name) }
		if slices.ContainsFunc(dirs, holds) || slices.ContainsFunc(r.config.all(), defines) {
			r.call.runsForRepository("runs the " + name + " hook")
			return
		}
	}
}

// opensEditor reports that git would start the user's editor.
func (r *repository) opensEditor() {
	editor, set := r.call.sh.Getenv("GIT_EDITOR")
	if !set {
		editor, set = r.config.get("core.editor")
	}
	if !set || !isIdleCommand(editor) {
		r.call.runsForRepository("opens an editor")
	}
}

// usesDrivers reports a Run if the configuration has git start one of the
// project's own files, which anything that works in the project can change.
func (r *repository) usesDrivers() {
	c := r.call
	if r.Tree == "" {
		return
	}
	for _, s := range r.config.all() {
		if !s.key.Is(git.Inspector) {
			continue
		}
		for word := range strings.FieldsSeq(s.text) {
			file := under(r.top(), literal(strings.Trim(word, `"'`)))
			if resolved, _ := c.resolve(file); fspath.Within(resolved, r.Tree) && c.exists(file) && !c.isDir(file) {
				c.runsForRepository("starts a working file as a driver")
			}
		}
	}
}

// refs are read as the line will find them. The line's view conceals what lies outside the project, so
// those of a linked work tree, or of the repository around the project, come from the disk.
func (r *repository) refs() git.Refs {
	if r.call.concealsFile(r.Common+"/HEAD") && r.isOwn() {
		return r.config.files().Refs(git.Disk{}, r.Repository)
	}
	return r.config.files().Refs(r.call.gitFiles(), r.Repository)
}

// mayHaveBranch reports whether there is a branch of this name, or there could be.
func (r *repository) mayHaveBranch(name Word) bool {
	return name.Unknown || r.refs().Opaque || r.refs().Target("refs/heads/"+name.Text) != ""
}

// resetsBranch reports the loss of a branch's commits, if there is such a branch.
func (r *repository) resetsBranch(name Word) {
	if r.mayHaveBranch(name) {
		r.call.does(discards, "resets "+name.Text)
	}
}

// switchNote is a file that only the line's view has, and that names the branch which the line has switched to.
// HEAD itself is left as it is: every git call reads that, and none should hang on whether the switch succeeds.
const switchNote = "/agy-auto-switch"

func (r *repository) currentBranch() string {
	if name := r.Dir + switchNote; r.call.exists(literal(name)) {
		branch, _ := r.call.fileText(name)
		return strings.TrimSpace(branch)
	}
	return r.refs().Branch()
}

// notesSwitch tells the rest of the line which branch a checkout or a switch leads to.
func (r *repository) notesSwitch() {
	c := r.call
	name, creates := c.value("-b -B -c -C --create --force-create --orphan")
	if !creates {
		if name = c.operand(0); len(c.operands) != 1 || c.dashes || c.has("-d --detach") || !r.mayHaveBranch(name) {
			return
		}
	}
	if !name.Unknown && r.Dir != "" {
		c.sh.Wrote(literal(r.Dir+switchNote), printsLine(name.Text))
	}
}

func (r *repository) printsBranch() Stream {
	return func() Word {
		// Only the line's own view knows of a switch earlier in it.
		if branch := r.config.files().Refs(r.call.gitFiles(), r.Repository).Branch(); branch != "" {
			return literal(branch + "\n")
		}
		return unknown("the current branch")
	}
}

func (r *repository) hasConflict() bool {
	for name := range strings.SplitSeq("MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD AUTO_MERGE", " ") {
		if r.call.exists(literal(path.Join(r.Dir, name))) {
			return true
		}
	}
	return false
}
