package broker

import (
	"os"
	"slices"
	"strings"
)

// envMade lists the directories that were made for the command, a line each.
const envMade = "AGY_AUTO_MADE"

// mkdirArgs lets a plain mkdir succeed on a directory that was made for it.
func mkdirArgs(argv []string, made string) []string {
	wasMade := func(arg string) bool {
		named, err := os.Stat(arg)
		return err == nil && slices.ContainsFunc(strings.Split(made, "\n"), func(dir string) bool {
			info, err := os.Stat(dir)
			return err == nil && os.SameFile(info, named)
		})
	}
	// With -p, a mode would be passed over in silence.
	hasOption := slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "-") && arg != "--" && arg != "-v" })
	if hasOption || !slices.ContainsFunc(argv[1:], wasMade) {
		return argv
	}
	return slices.Insert(argv, 1, "-p")
}
