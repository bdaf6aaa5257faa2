package broker

import (
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// gitArgs are a subcommand and its arguments.
type gitArgs []string

// is reports whether the subcommand is one of the space-separated names.
func (a gitArgs) is(names string) bool { return text.Among(names, a[0]) }

// then is the same for the word after it.
func (a gitArgs) then(names string) bool { return len(a) > 1 && text.Among(names, a[1]) }

// operands are the arguments that do not look like options.
func (a gitArgs) operands() []string {
	return slices.DeleteFunc(slices.Clone(a[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// hasPrefix reports whether an argument starts with one of the prefixes. git takes any abbreviation of an option.
func (a gitArgs) hasPrefix(prefixes ...string) bool {
	return slices.ContainsFunc(a[1:], func(arg string) bool { return hasAnyPrefix(arg, prefixes) })
}

// hasOption spots one of the letters among short options, or a long option even if it is abbreviated.
func (a gitArgs) hasOption(letters string, long ...string) bool {
	return slices.ContainsFunc(a[1:], func(arg string) bool {
		if strings.HasPrefix(arg, "--") {
			return abbreviates(arg, long)
		}
		flags, _, _ := strings.Cut(arg, "m") // What follows is a message.
		return strings.HasPrefix(flags, "-") && !strings.Contains(flags, " ") && strings.ContainsAny(flags, letters)
	})
}

func abbreviates(arg string, options []string) bool {
	return len(arg) > len("--") && slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, arg) })
}

// listsSubjects reports whether the call is a git log --oneline with no option but those that choose and order the commits.
// It prints no file, and no note, which can be any blob.
func (a gitArgs) listsSubjects() bool {
	const plain = "- -- -n --max-count --oneline --graph --decorate --all --not --first-parent --no-merges --reverse"
	// Further on, --oneline could be a path, or another option's value.
	return a.is("log") && a.then("--oneline") && !slices.ContainsFunc(a[1:], func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimRight(arg, "0123456789"), "=")
		return strings.HasPrefix(arg, "-") && !text.Among(plain, name)
	})
}

// merges reports whether the call may combine changes.
func (a gitArgs) merges() bool {
	switch a[0] {
	case "merge", "cherry-pick", "revert", "pull", "rebase":
		return true
	case "stash":
		return a.then("pop apply branch")
	case "checkout", "switch":
		return a.hasPrefix("--m", "--co") || slices.ContainsFunc(a, func(arg string) bool {
			return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "m")
		})
	}
	return false
}

// resumes reports whether the call goes on with a rebase, a merge or their like after a conflict.
func (a gitArgs) resumes() bool {
	return a.is("rebase merge cherry-pick revert am") && a.hasPrefix("--con", "--sk")
}

// writesWorkTree reports whether a call that changes the repository may write files in the work tree that it runs in.
func (a gitArgs) writesWorkTree() bool {
	return !a.is("add commit tag branch config remote fetch push submodule worktree sparse-checkout")
}
