package git

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// maxFiles bounds the files of one Config. Conditional includes are all followed, and may form a cycle that git never takes.
const maxFiles = 100

var (
	errTooManyFiles = errors.New("too many configuration files")
	errInclude      = errors.New("an include that only git can find")
)

// Scope is whose configuration a file is part of, in the words of git config --show-scope.
type Scope string

// The scopes, the weakest first.
const (
	System   Scope = "system"
	Global   Scope = "global"
	Local    Scope = "local"
	Worktree Scope = "worktree"
)

// File is a configuration file, which need not exist.
type File struct {
	// Path is not cleaned, since ".." may follow a link.
	Path  string
	Scope Scope
	// IncludedBy is nil for a file that git looks for by itself.
	IncludedBy *File
	// Conditional marks a file that git may not read, such as one behind an includeIf.
	Conditional bool
	// Text is what Load read.
	Text string
}

// Config is the configuration that git may see. Fill in the first two fields, and Load the weakest scope first.
type Config struct {
	// Home is what ~ stands for, or empty if that is not known.
	Home string
	// Skip, if set, names files that must not be read.
	Skip func(*File) bool

	Files    []*File
	Settings Settings
	// Err says why git might see settings that are missing here.
	Err error
}

// Getenv looks a variable up in git's environment.
type Getenv func(name string) (value string, set bool)

// NoEnv is the Getenv for when a command's environment must not choose what is opened.
func NoEnv(string) (string, bool) { return "", false }

// LoadSystem adds the files that may be git's system configuration. Its place is fixed when git is built.
func (c *Config) LoadSystem(files FS, getenv Getenv) {
	for _, name := range systemFiles(files, getenv) {
		c.Load(&File{Path: name, Scope: System, Conditional: true})
	}
}

func systemFiles(files FS, getenv Getenv) []string {
	if name, set := getenv("GIT_CONFIG_SYSTEM"); set {
		return []string{name}
	}
	names := []string{"/etc/gitconfig"}
	if runtime.GOOS == "darwin" {
		names = append(names, "/Library/Developer/CommandLineTools/usr/share/git-core/gitconfig",
			"/Applications/Xcode.app/Contents/Developer/usr/share/git-core/gitconfig")
	}
	search, _ := getenv("PATH")
	for dir := range strings.SplitSeq(search, ":") {
		if exists, _ := files.Stat(dir + "/git"); exists && path.IsAbs(dir) {
			// Homebrew's file lies beside the link to git, and conda's beside git itself.
			program, _ := files.Resolve(dir + "/git")
			names = append(names, path.Join(dir, "../etc/gitconfig"), path.Join(program, "../../etc/gitconfig"))
			break
		}
	}
	return slices.Compact(names)
}

// LoadGlobal adds the user's configuration.
func (c *Config) LoadGlobal(getenv Getenv) {
	names := make([]string, 2)
	if c.Home != "" {
		names = []string{c.Home + "/.config/git/config", c.Home + "/.gitconfig"}
	}
	if dir, _ := getenv("XDG_CONFIG_HOME"); dir != "" {
		names[0] = dir + "/git/config"
	}
	if name, set := getenv("GIT_CONFIG_GLOBAL"); set {
		names = []string{name}
	}
	for _, name := range names {
		c.Load(&File{Path: name, Scope: Global})
	}
}

// LoadRepository adds a repository's configuration.
func (c *Config) LoadRepository(r Repository) {
	c.Load(&File{Path: r.Common + "/config", Scope: Local})
	if s, _ := c.format("extensions.worktreeconfig"); s.True() {
		c.Load(&File{Path: r.Dir + "/config.worktree", Scope: Worktree})
	}
}

// format returns a setting of the repository's layout, for which git looks at no other scope and follows no include.
func (c *Config) format(key Key) (Setting, bool) {
	for _, s := range slices.Backward(c.Settings) {
		inRepository := s.File.Scope == Local || s.File.Scope == Worktree && key.Section() == "core"
		if s.Key == key && inRepository && s.File.IncludedBy == nil {
			return s, true
		}
	}
	return Setting{}, false
}

// Load adds a file and those that it includes, whatever an includeIf's condition says.
func (c *Config) Load(file *File) {
	if len(c.Files) == maxFiles {
		c.Err = errTooManyFiles
		return
	}
	if file.Path == "" {
		return
	}
	if c.Files = append(c.Files, file); c.Skip != nil && c.Skip(file) {
		return
	}
	var err error
	// What cannot be opened holds nothing for git either. But git reads a pipe, and a file of any size.
	file.Text, err = readFile(file.Path)
	if err != nil && !isAbsent(err) && !errors.Is(err, fs.ErrPermission) && file.Path != os.DevNull {
		c.Err = err
	}
	settings, err := Parse(file.Text)
	if err != nil {
		c.Err = err
	}
	c.Settings = slices.Grow(c.Settings, len(settings))
	for _, s := range settings {
		s.File = file
		if c.Settings = append(c.Settings, s); s.Key.Is(Include) {
			c.include(s)
		}
	}
}

func (c *Config) include(s Setting) {
	name, ok := ExpandPath(s.Value, c.Home)
	if !ok {
		c.Err = errInclude
		return
	}
	dir, _ := path.Split(s.File.Path)
	c.Load(&File{
		Path: fspath.Under(dir, name), Scope: s.File.Scope, IncludedBy: s.File,
		Conditional: s.File.Conditional || s.Key != "include.path",
	})
}

// ExpandPath returns the path that a value names, which may be relative. ok is false if only git can tell.
func ExpandPath(value, home string) (name string, ok bool) {
	if value == "~" || strings.HasPrefix(value, "~/") {
		return home + value[1:], home != ""
	}
	return value, !strings.HasPrefix(value, "~") && !strings.HasPrefix(value, "%(prefix)/") && !strings.HasPrefix(value, ":(optional)")
}

// Inert reports whether a git directory has a configuration of its own, by which git runs no program.
func Inert(gitDir string) bool {
	config, err := readFile(gitDir + "/config")
	settings, syntaxErr := Parse(config)
	if err != nil || syntaxErr != nil || fspath.Lexists(gitDir+"/commondir") || fspath.Lexists(gitDir+"/config.worktree") {
		return false
	}
	return !slices.ContainsFunc(settings, func(s Setting) bool { return s.Key.Is(RunsCode) })
}

// readFile returns a regular file's bytes as they are: a byte order mark means something to git.
func readFile(name string) (string, error) {
	data, whole, err := text.ReadWhole(name, text.MaxFile)
	if err == nil && !whole {
		return "", &fs.PathError{Op: "read", Path: name, Err: text.ErrTooLarge}
	}
	return string(data), err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
