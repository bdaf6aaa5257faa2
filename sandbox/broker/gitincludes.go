package broker

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
)

// checkIncludes refuses a call for the working files that git's configuration includes.
// git obeys one only in its own jail, and only while it is as the user left it.
func (g *gitCall) checkIncludes(v grant.Verdict) error {
	// The verdict has those of the call's own work tree. A linked one also obeys those of the main one.
	elsewhere := func(file string) bool { return !fspath.Within(file, path.Dir(g.repo.Common)) }
	files := slices.Concat(v.Includes, slices.DeleteFunc(slices.Clone(g.plan.Policy.GitIncludes), elsewhere))
	switch {
	case len(files) == 0:
		return nil
	case v.Need == grant.Keys:
		return obeysWorkingFile(path.Clean(files[0]))
	}
	g.broker.repair.Sweep()
	if i := slices.IndexFunc(files, g.mayBePlanted); i >= 0 {
		return planted(path.Clean(files[i]))
	}
	return nil
}

func obeysWorkingFile(file string) refusal {
	return refusal("it would obey the working file " + file + " outside the jail. Leave it to the user")
}

// mayBePlanted reports whether jailed code has had a say in an included file, or could have. Call Sweep first.
func (g *gitCall) mayBePlanted(included string) bool {
	var info unix.Stat_t
	file := path.Clean(included)
	if !slices.Contains(g.plan.Policy.GitIncludes, file) || !g.broker.trusts(included) || unix.Stat(file, &info) != nil || info.Nlink > 1 {
		return true
	}
	return g.broker.repair.Unconfirmed(file)
}
