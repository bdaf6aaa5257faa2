package git

import "slices"

// ClientHooks are those that git runs for work in a clone.
var ClientHooks = [...]string{
	"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg",
	"post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-auto-gc", "post-rewrite", "post-index-change",
	"reference-transaction", "sendemail-validate",
}

// IsClientHook reports whether a file's name is among ClientHooks.
func IsClientHook(name string) bool { return slices.Contains(ClientHooks[:], name) }

// HuskyDir is where husky generates hooks, each of which runs the file of its name beside that directory.
const HuskyDir = "_"
