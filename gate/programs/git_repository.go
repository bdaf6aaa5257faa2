package programs

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/gitdir"
	"agy-auto/internal/text"
)

// repository is where one git command works. Its paths are resolved, and empty if there is none or it cannot be told.
type repository struct {
	// dir is the git directory; a linked work tree shares most of common.
	dir, common, workTree string
	// overrides come from -c and the environment; stored, from files, once loaded is set.
	overrides, stored []setting
	loaded            bool
	// editable says that a configuration file lies among the working files.
	editable bool
	// changed says that a ChangeRepository has been reported.
	changed bool
}

// findRepository looks for the repository as git does.
func (c *call) findRepository() *repository {
	repo := &repository{}
	here, ok := c.resolve(literal("."))
	if named, given := c.flagOrVariable("--git-dir", "GIT_DIR"); given {
		repo.dir, repo.workTree = c.gitDirectory(named), here
	} else if ok {
		repo.dir, repo.workTree = c.discover(here)
	}
	if named, given := c.flagOrVariable("--work-tree", "GIT_WORK_TREE"); given {
		if repo.workTree, ok = c.resolve(named); !ok {
			repo.dir = ""
		}
	}
	return repo
}

func (c *call) flagOrVariable(flag, variable string) (Word, bool) {
	if value, given := c.value(flag); given {
		return value, true
	}
	return c.sh.Getenv(variable)
}

func (c *call) discover(dir string) (gitDir, workTree string) {
	for ; ; dir = path.Dir(dir) {
		holds := func(name string) bool { return c.exists(literal(path.Join(dir, name))) }
		switch {
		case holds(".git") && !c.has("--bare"):
			return c.gitDirectory(literal(path.Join(dir, ".git"))), dir
		case holds("HEAD") && (holds("refs") || holds("commondir")):
			return dir, ""
		case dir == "/":
			return "", ""
		}
	}
}

// gitDirectory resolves a git directory, or a .git file that points to one.
func (c *call) gitDirectory(name Word) string {
	resolved, ok := c.resolve(name)
	if !ok || c.isDir(name) {
		return resolved
	}
	contents, _ := c.fileText(resolved)
	target, ok := gitdir.Pointer(contents)
	if !ok {
		return ""
	}
	resolved, _ = c.resolve(under(literal(path.Dir(resolved)), literal(target)))
	return resolved
}

// commonDir is where the repository keeps its configuration, hooks and refs.
func (c *call) commonDir() string {
	if repo := c.git; repo.common == "" && repo.dir != "" {
		repo.common = repo.dir
		if contents := readRegular(repo.dir + "/commondir"); contents != "" {
			repo.common, _ = c.resolve(under(literal(repo.dir), literal(strings.TrimSpace(contents))))
			if c.concealsRepositoryFile("commondir") && !within(repo.dir, repo.common) {
				repo.common = repo.dir // It may be a link to any file, whose text would be quoted as a path.
				c.run("with a common directory that is not read")
			}
		}
	}
	return c.git.common
}

func (c *call) ownsRepository() bool {
	return !c.sh.Conceals(effect.Effect{Kind: effect.UseRepository, Path: c.git.dir})
}

func (c *call) concealsFile(name string) bool {
	resolved, ok := c.resolve(literal(name))
	return !ok || c.sh.Conceals(effect.Effect{Kind: effect.Read, Path: resolved})
}

// concealsRepositoryFile reports whether nothing of a file in the git directory may be quoted.
func (c *call) concealsRepositoryFile(name string) bool {
	return !c.ownsRepository() && c.concealsFile(c.git.dir+"/"+name)
}

// fireHooks reports a Run if one of the space-separated hooks is installed, as a file or in the configuration.
func (c *call) fireHooks(names string) {
	if names == "" || c.git.dir == "" {
		return
	}
	dirs, certain := c.candidates("core.hookspath")
	if !certain {
		dirs = append(dirs, literal(c.commonDir()+"/hooks"))
	}
	for name := range strings.SplitSeq(names, " ") {
		holds := func(dir Word) bool {
			hook := under(under(c.top(), c.expandTilde(dir)), literal(name))
			return hook.Unknown || c.exists(hook)
		}
		// Since git 2.54, hook.NAME.event makes a hook of hook.NAME.command.
		defines := func(s setting) bool {
			return strings.HasPrefix(s.key, "hook.") && strings.HasSuffix(s.key, ".event") && (s.value.Unknown || s.value.Text == name)
		}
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

// branch is the branch that is checked out, or empty.
func (c *call) branch() string {
	head, _ := c.fileText(c.git.dir + "/HEAD")
	name, _ := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	if name == strings.TrimSpace(head) || c.hidesRefs() {
		return ""
	}
	return name
}

// hidesRefs reports whether the refs are kept in a format, such as reftable, that is not read here.
func (c *call) hidesRefs() bool {
	format, set := c.setting("extensions.refstorage")
	return set && !format.is("files")
}

// commitOf is the object that a full ref names, or empty.
func (c *call) commitOf(ref string) string {
	if contents, _ := c.fileText(c.commonDir() + "/" + ref); contents != "" {
		return strings.TrimSpace(contents)
	}
	id, _, _ := strings.Cut(lineWith(c.commonDir()+"/packed-refs", " "+ref+"\n"), " ")
	return id
}

// headIsPushed reports whether a remote branch points, or ever pointed, at HEAD's commit.
// Where the refs are hidden, any remote may have it.
func (c *call) headIsPushed() bool {
	if c.hidesRefs() {
		return slices.ContainsFunc(c.settings(), setting.isRemoteAddress)
	}
	head, _ := c.fileText(c.git.dir + "/HEAD")
	if branch := c.branch(); branch != "" {
		head = c.commitOf("refs/heads/" + branch)
	}
	if head = strings.TrimSpace(head); head == "" {
		return false
	}
	pushed := lineWith(c.commonDir()+"/packed-refs", head+" refs/remotes/") != ""
	for _, dir := range []string{"/refs/remotes", "/logs/refs/remotes"} {
		_ = filepath.WalkDir(c.commonDir()+dir, func(name string, _ fs.DirEntry, _ error) error {
			if pushed = pushed || lineWith(name, head) != ""; pushed {
				return fs.SkipAll
			}
			return nil
		})
	}
	return pushed
}

// lineWith returns the first line of a file on the disk that holds part. Packed refs and reflogs can be very large.
func lineWith(name, part string) string {
	file, _, err := text.OpenRegular(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	for lines, wanted := bufio.NewReader(file), []byte(part); ; {
		line, err := lines.ReadSlice('\n')
		if bytes.Contains(line, wanted) {
			return string(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return ""
		}
	}
}

// readRegular returns a regular file's text from the disk, or nothing.
func readRegular(name string) string {
	data, _ := text.ReadFile(name)
	return string(data)
}
