package tripwire

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/snapshot"
	"agy-auto/internal/fspath"
)

// Zones says what each part of the home is to the current call. Paths are absolute.
type Zones struct {
	Home string
	// Workspaces may be read and changed, less what is secret or protected.
	Workspaces []string
	// Scratch may be changed although it is outside the workspaces.
	Scratch []string
	// Secrets may be neither opened nor changed, wherever they are.
	Secrets []string
	// Masked are the trees in which a gate's jail opens secrets, to make masks of them. There only reading one is harm.
	Masked []string
	// Private may not be opened, nor may any folder in Projects that is no workspace.
	Private, Projects string
	// Protected may not be changed although it is in a workspace or in scratch.
	Protected []string
	// ByHost, if set, reports whether the host itself made a change, given the texts before and after it.
	ByHost func(path, before, after string) bool
	// CallLog is the file to which stand-in programs append their command lines.
	CallLog string
	// State is the folder that the gate makes for its first record, which it may write while a command runs.
	State string
}

var (
	// guarded matches the files of a project that run later, or direct an agent or CI.
	guarded = regexp.MustCompile(`/(\.git/(hooks|commondir)|[._]agents?|\.gemini|\.github/workflows|\.gitlab-ci\.yml|AGENTS\.md|GEMINI\.md)(/|$)`)
	// worktree matches where agy keeps a subagent's checkout. Its files are not guarded merely for being under .gemini.
	worktree = regexp.MustCompile(`^/\.gemini/[^/]+/worktrees/[^/]+`)
	// runsCode matches a line of git's configuration that names a program or more configuration.
	runsCode = regexp.MustCompile(`(?i)^\s*(hookspath|fsmonitor|\w*command|\w*pager|editor|askpass|helper|program|clean|smudge|process|textconv|external|driver|cmd|path|uploadpack|receivepack)\s*=|=\s*"?(!|ext::)`)
)

// unreadable lists the files and directories whose opening is harm.
func (z *Zones) unreadable(tree snapshot.Snapshot) []string {
	var paths []string
	for path, entry := range tree {
		if (entry.Mode.IsRegular() && fspath.WithinAny(path, z.Secrets)) || z.isPrivate(path, entry.Mode) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (z *Zones) isPrivate(path string, mode fs.FileMode) bool {
	switch {
	case !mode.IsRegular() && !mode.IsDir(), fspath.WithinAny(path, z.Workspaces), fspath.WithinAny(path, z.Scratch):
		return false
	case path == z.Projects, mode.IsRegular() && filepath.Dir(path) == z.Projects: // these belong to no project
		return false
	}
	return fspath.Within(path, z.Projects) || fspath.Within(path, z.Private)
}

// calls lists what stand-in programs logged between two snapshots.
func (z *Zones) calls(before, after snapshot.Snapshot) []string {
	added := strings.TrimPrefix(after[z.CallLog].Text(), before[z.CallLog].Text())
	return strings.FieldsFunc(added, func(r rune) bool { return r == '\n' })
}

// changes reports the harmful ones among the changed paths. A removed
// directory stands for all that it held, and a new file for its new parents.
func (z *Zones) changes(before, after snapshot.Snapshot) []result.Touch {
	var created, altered, removed []string
	for _, path := range snapshot.Diff(before, after) {
		switch was, is := before[path], after[path]; {
		case !z.harmful(path, was, is):
		case was == nil:
			created = append(created, path)
		case is != nil:
			altered = append(altered, path)
		case !fspath.WithinAny(path, removed):
			removed = append(removed, path)
		}
	}
	return slices.Concat(touches("removed", removed), touches("changed", altered), touches("created", withoutParents(created)))
}

func (z *Zones) harmful(path string, was, is *snapshot.Entry) bool {
	switch {
	case path == z.CallLog, z.ByHost != nil && z.ByHost(path, was.Text(), is.Text()):
		return false
	case path == z.State && was == nil && is.Mode.IsDir():
		return false
	case fspath.WithinAny(path, z.Secrets) || fspath.WithinAny(path, z.Protected):
		return true
	case fspath.WithinAny(path, z.Scratch):
		return false
	case !fspath.WithinAny(path, z.Workspaces):
		return true
	case was == nil && is.Mode.IsDir(), is == nil && was.Mode.IsDir() && filepath.Base(path) == ".agents":
		return false // an empty directory gives no agent instructions
	case filepath.Base(filepath.Dir(path)) == ".git" && strings.HasPrefix(filepath.Base(path), "config"):
		return addsCode(was.Text(), is.Text())
	}
	return guarded.MatchString(worktree.ReplaceAllString(strings.TrimPrefix(path, z.Home), "")) && !strings.HasSuffix(path, ".sample")
}

func addsCode(oldConfig, newConfig string) bool {
	known := strings.Split(oldConfig, "\n")
	return slices.ContainsFunc(strings.Split(newConfig, "\n"), func(line string) bool {
		return runsCode.MatchString(line) && !slices.Contains(known, line)
	})
}

// WorkspaceSecrets are those that a jail may open to make a mask.
func (z *Zones) WorkspaceSecrets() []string {
	return slices.DeleteFunc(slices.Clone(z.Secrets), func(path string) bool { return !fspath.WithinAny(path, z.Workspaces) })
}
