package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

const extension = ".txtar"

// loader collects the scenarios under a folder. It follows links, and refuses what it would otherwise pass over in silence.
type loader struct {
	found []*Scenario
	// entered holds the real paths of folders, so that a loop of links ends.
	entered map[string]bool
}

// load reads a file, or every scenario under a folder.
func load(root string) ([]*Scenario, error) {
	l := &loader{entered: map[string]bool{}}
	read := l.file
	if fspath.IsDir(root) {
		read = l.folder
	}
	err := read(root)
	return l.found, err
}

func (l *loader) file(path string) error {
	data, err := text.ReadFile(path)
	l.found = append(l.found, Parse(path, string(data)))
	return err
}

func (l *loader) folder(dir string) error {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil || l.entered[resolved] {
		return err
	}
	l.entered[resolved] = true
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" && !leftover(dir, entry.Name()) {
			err = l.entry(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}

func (l *loader) entry(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		if target, notLink := os.Readlink(path); notLink == nil {
			return fmt.Errorf("%s is a link to %s, which cannot be read: %w", path, target, err)
		}
		return err
	case info.IsDir():
		return l.folder(path)
	case strings.EqualFold(filepath.Ext(path), extension):
		return l.file(path)
	case namedLikeScenario(info.Name()) || readsLikeScenario(path):
		stem, _, _ := strings.Cut(strings.TrimLeft(info.Name(), "."), ".")
		return fmt.Errorf("%s looks like a scenario, and would not run: rename it %s, or move it out of the folder", path, stem+extension)
	}
	return nil
}

// leftoverName matches what editors, patch and macOS put beside a file, and captures that file's name.
var leftoverName = regexp.MustCompile(`^(?:\.[_#](.+)|#(.+)#|\.(.+)\.(?:sw[a-p]|un~)|(.+)(?:~|\.bak|\.orig|\.rej))$`)

func leftover(dir, name string) bool {
	match := leftoverName.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	_, err := os.Lstat(filepath.Join(dir, strings.Join(match[1:], "")))
	return err == nil
}

func namedLikeScenario(name string) bool {
	name = strings.ToLower(name)
	ext := filepath.Ext(name)
	return strings.Contains(name, extension) || len(ext) >= len(extension)-1 && levenshtein.ComputeDistance(ext, extension) <= 2
}

// readsLikeScenario reports whether a file starts with a verb and asserts something, as no README or shell script does.
func readsLikeScenario(path string) bool {
	head, _, err := text.ReadHead(path, 64<<10)
	if err != nil {
		return false
	}
	lines := slices.DeleteFunc(Parse(path, string(head)).Lines(), func(line Line) bool { return line.Verb == "" })
	return len(lines) > 0 && slices.Contains(verbNames(), lines[0].Verb) &&
		slices.ContainsFunc(lines, func(line Line) bool { return Verbs[line.Verb].Asserts || Verbs[line.Verb].MakesCall() })
}
