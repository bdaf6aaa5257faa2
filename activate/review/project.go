// Package review shows a person what an agent has done in a project, and takes it back.
package review

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
	"agy-auto/sandbox/checkpoint"
)

// Project is one whose record a person looks at.
type Project struct {
	Home agy.Home
	Root string
	// Here is the person's directory, from which they name paths and type the commands that are shown.
	Here string
}

// Find returns the project that is named, or else the nearest with a record at or above the working directory.
func Find(home agy.Home, named string) (Project, error) {
	here, err := os.Getwd()
	if err != nil && !filepath.IsAbs(named) {
		return Project{}, fmt.Errorf("the working directory is gone; name the project's full path with --project: %w", err)
	}
	p := Project{Home: home}
	if p.Here, err = fspath.Resolve("/", cmp.Or(here, named), true); err != nil {
		return p, err
	}
	if named == "" {
		root, _ := activity.Find(home, p.Here)
		p.Root = cmp.Or(root, p.Here)
		return p, nil
	}
	if p.Root, err = fspath.Resolve(p.Here, named, true); err != nil {
		return p, err
	}
	// A project that has been deleted still has its record.
	if root, _ := activity.Find(home, p.Root); root != p.Root {
		_, err = os.Stat(p.Root)
	}
	return p, err
}

// open returns no store, and no error, for a project without checkpoints.
func (p Project) open() (*checkpoint.Store, error) {
	store, err := checkpoint.Open(p.Home, p.Root)
	if errors.Is(err, checkpoint.ErrNone) {
		return nil, nil
	}
	return store, err
}

// relative returns the person's paths as the project's. A link stands for itself.
func (p Project) relative(paths []string) (rels []string, err error) {
	for _, given := range paths {
		if given == "" {
			return nil, errors.New("a path is empty")
		}
		// A directory that the agent has replaced by a link is still the one that the checkpoint knows.
		file := filepath.Join(p.Here, given)
		if filepath.IsAbs(given) {
			file = filepath.Clean(given)
		}
		if !fspath.Within(file, p.Root) {
			file, _ = fspath.Resolve(p.Here, given, false) // A loop is in no project.
		}
		if !fspath.Within(file, p.Root) {
			return nil, fmt.Errorf("%q is outside the project %s", given, p.name())
		}
		rels = append(rels, filepath.Clean("./"+file[len(p.Root):]))
	}
	return rels, nil
}

func (p Project) name() string {
	if rest, ok := strings.CutPrefix(p.Root, string(p.Home)+"/"); ok {
		return redact.Line("~/" + rest)
	}
	return redact.Line(p.Root)
}

// command is the agy-auto command that acts on this project when it is typed in Here.
func (p Project) command(words ...string) string {
	if root, _ := activity.Find(p.Home, p.Here); root != p.Root {
		words = slices.Insert(words, 1, "--project", shellWord(p.Root))
	}
	return "agy-auto " + strings.Join(words, " ")
}

func (p Project) undoCommand(to checkpoint.ID, rels ...string) string {
	const mostNamed = 8
	if len(rels) > mostNamed {
		rels = slices.DeleteFunc([]string{commonDir(rels)}, func(dir string) bool { return dir == "." })
	}
	words := []string{"undo", "--to", strconv.FormatUint(uint64(to), 10)}
	for _, rel := range rels {
		file := filepath.Join(p.Root, rel)
		if fspath.Within(p.Here, p.Root) {
			file, _ = filepath.Rel(p.Here, file) // Both are absolute.
		}
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		words = append(words, shellWord(file))
	}
	return p.command(words...)
}

// commonDir returns the deepest directory that holds all of the paths.
func commonDir(rels []string) string {
	dir := filepath.Dir(rels[0])
	for _, rel := range rels {
		for dir != "." && !strings.HasPrefix(rel, dir+"/") {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

// shellWord spells a name so that it is safe both to print and to paste.
func shellWord(s string) string {
	switch {
	case strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "":
		return s
	case redact.Line(s) == s:
		return text.Quote(s)
	}
	var word strings.Builder
	for _, b := range []byte(s) {
		if b < ' ' || b > '~' || strings.IndexByte(`'\!`, b) >= 0 {
			fmt.Fprintf(&word, `\%03o`, b)
		} else {
			word.WriteByte(b)
		}
	}
	return "$'" + word.String() + "'"
}
