package policy

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
)

// Misses reports each path in the policy that names nothing in a project, where a spelling close to it does.
// It leaves out the machine's managed file, which is for all projects and which the user cannot change.
func (p *Policy) Misses(project string) (faults []error) {
	var files, folded []string
	for _, s := range p.Settings {
		k := findKey(s.Key)
		if k == nil || s.Ignored || s.File == managed.File || !k.mayNameProjectFile(s.Value) {
			continue
		}
		if files == nil {
			files, folded = listFiles(project)
		}
		find := func(pattern string) int {
			among := files
			if k.tightens == always {
				pattern, among = fspath.Fold(pattern), folded
			}
			if strings.HasPrefix(s.Key, "paths.credential") {
				pattern = "**/" + pattern
			}
			return indexCovered(among, pattern)
		}
		if !path.IsAbs(s.Value) && find(s.Value) >= 0 {
			continue
		}
		for _, near := range nearPaths(s, project, files) {
			if i := find(near); i >= 0 {
				faults = append(faults, fmt.Errorf("%s: %s holds %q, which names nothing in this project; for %s, write %q%s",
					s.Origin, s.Key, s.Written, files[i], near, rootOnly(s, near)))
				break
			}
		}
	}
	return faults
}

// mayNameProjectFile is false of an absolute path that denies, which anchorInProjects sees to, and of one that the machine has.
func (k *key) mayNameProjectFile(entry string) bool {
	if k.form != glob && k.form != projectGlob {
		return false
	}
	if path.IsAbs(entry) {
		return k.tightens != always && !fspath.Exists(strings.TrimSuffix(entry, "/**"))
	}
	return entry[0] != '~'
}

// indexCovered returns the first of many files that a pattern covers, or -1.
func indexCovered(files []string, pattern string) int {
	// Matching "**/" is slow, and needless for a file that lacks the text after it.
	needed := strings.TrimPrefix(pattern, "**/")
	needed = strings.TrimSuffix(needed[:strings.IndexAny(needed+"*", fspath.GlobCharacters)], "/")
	return slices.IndexFunc(files, func(file string) bool { return strings.Contains(file, needed) && pathglob.Covers(pattern, file) })
}

// nearPaths are what the author of an entry may have meant, the likeliest first.
func nearPaths(s Setting, project string, files []string) []string {
	rel := strings.TrimPrefix(s.Value, "/")
	first, _, _ := strings.Cut(rel, ",")
	near := []string{
		rel, strings.TrimPrefix(rel, project[1:]+"/"), strings.TrimPrefix(rel, path.Base(project)+"/"),
		strings.Replace(rel, "/.*", "/**", 1), first,
	}
	if i := slices.IndexFunc(files, func(file string) bool { return strings.EqualFold(file, rel) }); i >= 0 {
		near = append(near, fspath.Literal(files[i]))
	}
	if !strings.HasPrefix(s.Written, "/") && !strings.HasPrefix(s.Written, "./") {
		near = append(near, "**/"+rel)
	}
	return slices.DeleteFunc(slices.Compact(near), func(pattern string) bool { return !doublestar.ValidatePattern(pattern) })
}

func rootOnly(s Setting, near string) string {
	if near != "**/"+s.Value {
		return ""
	}
	return fmt.Sprintf(", or %q to say that you mean only the project's root", "./"+s.Value)
}

// listFiles returns the paths in a project, less git's and what tools make, and no more than a check can afford.
// It also returns each as fspath.Fold spells it.
func listFiles(project string) (files, folded []string) {
	const most = 200_000
	files = []string{}
	_ = fs.WalkDir(os.DirFS(project), ".", func(rel string, entry fs.DirEntry, err error) error { // What cannot be read suggests nothing.
		if err != nil || len(files) == most {
			return fs.SkipDir
		}
		files, folded = append(files, rel), append(folded, fspath.Fold(rel))
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules" || fspath.Disposable(rel)) {
			return fs.SkipDir
		}
		return nil
	})
	return files, folded
}
