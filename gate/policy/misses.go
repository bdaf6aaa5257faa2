package policy

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
)

// anchorInProjects gives a denied path such as /src/x the meaning that it has in a .gitignore,
// beside its own, unless the machine has that path. A guess may close more, but never opens.
func (p *Policy) anchorInProjects(projects []string) {
	if p.Managed != nil {
		p.Managed.policy.anchorInProjects(projects)
	}
	anchored := []string{"workspace.protected", "workspace.sensitive", "paths.credential"}
	for _, s := range p.Settings {
		if !strings.HasPrefix(s.Value, "/") || !slices.Contains(anchored, s.Key) {
			continue
		}
		first, _, _ := strings.Cut(s.Value[1:], "/")
		fixed := s.Value
		if fspath.IsGlob(fixed) {
			fixed, _ = doublestar.SplitPattern(fixed)
		}
		// The system's own directories need no protecting, so /lib is the project's if it has one.
		if fspath.IsGlob(first) || fspath.Exists(fixed) && (s.Key == "paths.credential" || !slices.Contains(systemPlaces, fixed)) {
			continue
		}
		list, _ := findKey(s.Key).field(p).(*[]string)
		for _, project := range projects {
			if !fspath.Exists("/"+first) || fspath.Exists(project+"/"+first) {
				guess := s
				if guess.Value = s.Value[1:]; s.Key == "paths.credential" { // A relative one would match in any directory.
					guess.Value = Literal(project) + s.Value
				}
				// The layers share their lists' arrays.
				*list, p.Settings = append(slices.Clip(*list), guess.Value), append(slices.Clip(p.Settings), guess)
			}
		}
	}
}

// Misses reports each path in the policy that names nothing in a project, where a spelling close to it does.
// It leaves out the machine's managed file, which is for all projects and which the user cannot change.
func (p *Policy) Misses(project string) (faults []error) {
	var files []string
	for _, s := range p.Settings {
		k := findKey(s.Key)
		if k == nil || k.form != glob && k.form != projectGlob || s.Ignored || s.File == managed.File || s.Value[0] == '~' {
			continue
		}
		denies := k.tightens == always
		if path.IsAbs(s.Value) && (denies || fspath.Exists(strings.TrimSuffix(s.Value, "/**"))) {
			continue
		}
		if files == nil {
			files = listFiles(project)
		}
		prefix := ""
		if strings.HasPrefix(s.Key, "paths.credential") {
			prefix = "**/"
		}
		find := func(pattern string) int {
			if denies {
				pattern = fspath.Fold(pattern)
			}
			return slices.IndexFunc(files, func(file string) bool {
				if denies {
					file = fspath.Fold(file)
				}
				return Covers(prefix+pattern, file)
			})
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

// nearPaths are what the author of an entry may have meant, the likeliest first.
func nearPaths(s Setting, project string, files []string) []string {
	rel := strings.TrimPrefix(s.Value, "/")
	first, _, _ := strings.Cut(rel, ",")
	near := []string{
		rel, strings.TrimPrefix(rel, project[1:]+"/"), strings.TrimPrefix(rel, path.Base(project)+"/"),
		strings.Replace(rel, "/.*", "/**", 1), first,
	}
	if i := slices.IndexFunc(files, func(file string) bool { return strings.EqualFold(file, rel) }); i >= 0 {
		near = append(near, Literal(files[i]))
	}
	if !strings.HasPrefix(s.Written, "/") && !strings.HasPrefix(s.Written, "./") {
		near = append(near, "**/"+rel)
	}
	return slices.DeleteFunc(near, func(pattern string) bool { return !doublestar.ValidatePattern(pattern) })
}

func rootOnly(s Setting, near string) string {
	if near != "**/"+s.Value {
		return ""
	}
	return fmt.Sprintf(", or %q to say that you mean only the project's root", "./"+s.Value)
}

// listFiles returns the paths in a project, less git's and what tools make, and no more than a check can afford.
func listFiles(project string) []string {
	const most = 200_000
	files := []string{}
	_ = fs.WalkDir(os.DirFS(project), ".", func(rel string, entry fs.DirEntry, err error) error { // What cannot be read suggests nothing.
		if err != nil || len(files) == most {
			return fs.SkipDir
		}
		files = append(files, rel)
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules" || fspath.Disposable(rel)) {
			return fs.SkipDir
		}
		return nil
	})
	return files
}
