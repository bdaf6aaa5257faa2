package checkpoint

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// Settings are what the policy says of checkpoints.
type Settings struct {
	Off bool `json:"-"`
	// MaxBytes bounds one project's store, and MaxFile the files that go into it.
	MaxBytes int64         `json:"max_bytes"`
	MaxFile  int64         `json:"max_file"`
	Keep     time.Duration `json:"keep"`
	// Exclude are globs, relative to the project.
	Exclude []string `json:"exclude,omitempty"`
}

func (s *Settings) equal(other *Settings) bool {
	return s.MaxBytes == other.MaxBytes && s.MaxFile == other.MaxFile && s.Keep == other.Keep && slices.Equal(s.Exclude, other.Exclude)
}

// coverage decides what a checkpoint leaves out. Its paths are relative to the project.
type coverage struct {
	Settings
	project string
	// own are the gate's directories, should the project hold them.
	own []string
	// history are the trees whose git directories are covered.
	history []string
	// whole are the trees in which nothing is left out.
	whole []string
	// trackedDirs holds, for each work tree that was asked about, the directories with a file in its index.
	trackedDirs map[string]map[string]bool
}

func newCoverage(home agy.Home, project string, settings Settings) coverage {
	return coverage{
		Settings: settings, project: project, own: relativeTo(project, []string{home.StateDir(), home.CacheDir()}),
		trackedDirs: map[string]map[string]bool{},
	}
}

// relativeTo keeps the paths that lie in the project.
func relativeTo(project string, paths []string) (rels []string) {
	for _, p := range paths {
		if fspath.Within(p, project) {
			rels = append(rels, path.Clean("./"+p[len(project):]))
		}
	}
	return rels
}

func withinAny(rel string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(rel, dir) })
}

const gitDir = ".git"

// repositoryOf returns the git directory that a path is or lies in, if any.
func repositoryOf(rel string) (dir string, found bool) {
	if !strings.Contains(rel, gitDir) {
		return "", false
	}
	above, _, found := strings.Cut("/"+rel+"/", "/"+gitDir+"/")
	return strings.TrimPrefix(above+"/"+gitDir, "/"), found
}

func inRepository(rel string) bool {
	_, found := repositoryOf(rel)
	return found
}

const (
	// maxEntries is the most paths that a project may have, beside what is left out.
	maxEntries = 2_000_000
	// maxPath is the longest path at which a directory is entered.
	maxPath = 4096
)

// kind returns what a checkpoint makes of an entry of the directory parent. was is what the last one made of it.
func (c *coverage) kind(parent int, rel string, e *Entry, was Kind) Kind {
	// A directory that has been saved stays so. Otherwise the agent could plant a marker in it, and then delete it for good.
	name, mayLeaveOut := path.Base(rel), e.Kind == Dir && was != Dir
	switch {
	case slices.Contains(c.own, rel):
		return Excluded
	case e.Kind == Dir && len(rel) > maxPath:
		return Unreadable
	case rel == root || withinAny(rel, c.whole):
		return e.Kind
	case mayLeaveOut && name == gitDir && !withinAny(rel, c.history) && !fspath.Disposable(rel):
		return Repository // The jail protects it, but for where builds must be able to delete their clones.
	case inRepository(rel): // History is saved whole or not at all.
		return e.Kind
	case slices.ContainsFunc(c.Exclude, func(glob string) bool { return excludes(glob, rel) }):
		return Excluded
	case e.Kind == File && e.Size > c.MaxFile:
		return Large
	case mayLeaveOut && rebuildable(parent, name) && !c.tracked(rel):
		return Rebuildable
	}
	return e.Kind
}

// tracked reports whether git tracks a file in a directory. People edit those, whatever its name: a test's node_modules, say.
func (c *coverage) tracked(rel string) bool {
	dir := c.project + "/" + rel
	tree := git.Top(path.Dir(dir))
	if tree == "" {
		return false
	}
	if c.trackedDirs[tree] == nil {
		dirs := map[string]bool{}
		if repo, _ := git.Open(git.Disk{}, tree); repo.Dir != "" {
			_ = repo.WalkIndex(func(e git.IndexEntry) { // Without it the name decides.
				for end := bytes.LastIndexByte(e.Name, '/'); end > 0 && !dirs[string(e.Name[:end])]; {
					dirs[string(e.Name[:end])] = true
					end = bytes.LastIndexByte(e.Name[:end], '/')
				}
			})
		}
		c.trackedDirs[tree] = dirs
	}
	return c.trackedDirs[tree][dir[len(tree)+1:]]
}

func excludes(glob, rel string) bool {
	return doublestar.MatchUnvalidated(path.Clean(glob), rel)
}

// rebuildable reports whether a tool has made the directory, and can make it again.
func rebuildable(parent int, name string) bool {
	has := func(file string) bool { return unix.Faccessat(parent, file, unix.F_OK, 0) == nil }
	switch name {
	case "node_modules", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".angular", ".turbo", ".parcel-cache",
		"__pycache__", ".venv", ".tox", ".nox", ".gradle", ".dart_tool", ".zig-cache", ".stack-work":
		return true
	case "target":
		if has("Cargo.toml") || has("pom.xml") || has("build.sbt") {
			return true
		}
	}
	// People also make a virtual environment in the very folder that has their code, so the name must say so too.
	if has(name + "/pyvenv.cfg") {
		return strings.Contains(strings.ToLower(name), "env")
	}
	return tagged(parent, name)
}

// tagged follows the Cache Directory Tagging Specification.
func tagged(parent int, name string) bool {
	const signature = "Signature: 8a477f597d28d172789f06886806bc55"
	tag, err := unix.Openat(parent, name+"/CACHEDIR.TAG", readFlags, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tag)
	start := make([]byte, len(signature))
	_, err = unix.Read(tag, start)
	return err == nil && string(start) == signature
}
