package gate

import (
	"slices"

	"agy-auto/gate/rules"
)

// findings are those of one call, the most restrictive first.
type findings []rules.Finding

// held returns those that someone must agree to.
func (all findings) held() findings {
	if i := slices.IndexFunc(all, func(f rules.Finding) bool { return f.Authority() == rules.Nobody }); i >= 0 {
		return all[:i]
	}
	return all
}

// distinct leaves out those that would read the same.
func (all findings) distinct() findings {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(f rules.Finding) bool {
		again := seen[f.Short]
		seen[f.Short] = true
		return again
	})
}

func (all findings) has(rule *rules.Rule) bool {
	return slices.ContainsFunc(all, func(f rules.Finding) bool { return f.Rule == rule })
}

// needJail reports whether one lets the call run only because a jail will hold it.
func (all findings) needJail() bool { return slices.ContainsFunc(all, rules.Finding.NeedsJail) }

// needHiding reports whether one counts on the jail to hide the project's credentials.
// If none does, the program table may stand in for a jail that cannot.
func (all findings) needHiding() bool { return slices.ContainsFunc(all, needsHiding) }

func needsHiding(f rules.Finding) bool {
	return f.NeedsJail() && f.Status == rules.Open && f.Rule != rules.Merge
}

// changedPaths returns the paths that their effects would change.
func (all findings) changedPaths() (paths []string) {
	for _, f := range all {
		if f.Effect.Kind.Changes() && f.Effect.Path != "" {
			paths = append(paths, f.Effect.Path)
		}
	}
	return paths
}
