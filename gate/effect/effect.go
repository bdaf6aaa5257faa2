// Package effect is the vocabulary between what a call does and how it is
// judged. Analysers produce effects and know no policy; rules read effects and
// know no shell syntax.
package effect

import (
	"cmp"
	"slices"

	"agy-auto/internal/git"
	"agy-auto/sandbox/grant"
)

// Kind is what an effect does.
type Kind uint8

// The kinds of effect. The first four act on Effect.Path.
const (
	// List learns names or metadata, but no contents.
	List Kind = iota
	// Read learns a file's contents.
	Read
	// Write creates a path, or changes its contents or metadata.
	Write
	// Delete removes a path, or moves it away.
	Delete

	// Invoke records a program and its arguments in Effect.Argv, for rules that
	// users write about commands. It is harmless by itself.
	Invoke
	// Run executes code that the analysis cannot see into. Effect.Path is the
	// script or program, when the call names one.
	Run
	// Eval hands a shell text that cannot be resolved.
	Eval

	// Fetch asks Effect.Host for something and sends nothing but the URL.
	Fetch
	// Send gives Effect.Host local data, or changes something there.
	Send
	// Listen opens a port that the user may want to reach.
	Listen
	// Install downloads packages. A target outside the project is a Write of its own.
	Install
	// Publish releases a package, an image or a release to the world.
	Publish
	// ReadRemote reads from the project's own forge or an existing git remote.
	ReadRemote

	// UseRepository is git at work on the repository whose git directory is
	// Effect.Path and whose work tree is Effect.WorkTree. Its configuration can run programs.
	UseRepository
	// ChangeRepository is everyday git that writes to the git directory Effect.Path.
	ChangeRepository
	// DiscardWork loses uncommitted or unmerged work.
	DiscardWork
	// AddRemote gives a repository the remote Effect.Remote, and does not reach it.
	AddRemote
	// SkipCommit drops the commit at which a rebase has stopped, in the git directory Effect.Path.
	SkipCommit
	// RewriteHistory changes or drops commits that others may have.
	RewriteHistory
	// ImportObjects gives a repository commits, trees or index entries that were not made from its working files.
	ImportObjects
	// UseObject checks out, stages or names the object whose id starts with Effect.Name. Its paths are UseRepository's.
	UseObject
	// Merge is git combining changes. It follows renames, so only the result shows which paths it writes.
	Merge
	// Untrack stages the removal of Effect.Files, and leaves them in the work tree.
	Untrack
	// Attach makes Effect.Path a further work tree, or the git directory, of the repository at Effect.WorkTree.
	// The path is empty for a directory from mktemp.
	Attach
	// ConfigureCode makes git or another tool run a program later.
	ConfigureCode

	// Elevate takes another user's rights.
	Elevate
	// ChangeSystem alters services, schedules, devices, users or power state.
	ChangeSystem
	// Signal ends or signals processes that the call did not start.
	Signal
	// RevealSecret prints a credential that is not in a file: a keychain's, a CLI's token.
	RevealSecret
	// ShowVariable uses the value of the inherited variable Effect.Name, or
	// prints the whole environment when that is empty.
	ShowVariable
	// ControlAgent approves, installs or reconfigures the gate, reaches agy's
	// local server, or starts an agent that the gate would not see.
	ControlAgent
	// UnknownTool is a tool call whose effects the gate does not know.
	UnknownTool
)

var kindNames = [...]string{
	List: "list", Read: "read", Write: "write", Delete: "delete",
	Invoke: "invoke", Run: "run", Eval: "eval",
	Fetch: "fetch", Send: "send", Listen: "listen", Install: "install", Publish: "publish", ReadRemote: "read-remote",
	UseRepository: "use-repository", ChangeRepository: "change-repository",
	DiscardWork: "discard-work", SkipCommit: "skip-commit",
	AddRemote: "add-remote", RewriteHistory: "rewrite-history", ConfigureCode: "configure-code",
	ImportObjects: "import-objects", UseObject: "use-object", Merge: "merge", Untrack: "untrack", Attach: "attach",
	Elevate: "elevate", ChangeSystem: "change-system", Signal: "signal", RevealSecret: "reveal-secret",
	ShowVariable: "show-variable", ControlAgent: "control-agent", UnknownTool: "unknown-tool",
}

func (k Kind) String() string { return kindNames[k] }

// Is reports whether k is one of the kinds.
func (k Kind) Is(kinds ...Kind) bool { return slices.Contains(kinds, k) }

// OnPath reports whether the kind acts on the file at Effect.Path.
func (k Kind) OnPath() bool { return k <= Delete }

// Changes reports whether the kind changes what is at Effect.Path.
func (k Kind) Changes() bool { return k == Write || k == Delete || k == ChangeRepository }

// OnRepository reports whether the kind acts on the git directory at Effect.Path.
func (k Kind) OnRepository() bool { return k == UseRepository || k == ChangeRepository }

// Extent is how much of a path an effect covers.
type Extent uint8

// The extents.
const (
	// Exact is the path itself.
	Exact Extent = iota
	// Tree is the path and everything beneath it.
	Tree
	// Some is an unknown selection of the entries beneath the path, as from
	// find -name or an unpacked archive.
	Some
)

// Packages says which an Install downloads.
type Packages uint8

// The kinds of Packages, from the widest.
const (
	// FromAnywhere may need more than a registry that the jail can download from.
	FromAnywhere Packages = iota
	// Named are in such a registry, and the call names them.
	Named
	// Declared are those that the project's own files list.
	Declared
)

// Effect is one thing that a call would do. Each field has one meaning, and is empty for the kinds that it does not go with.
type Effect struct {
	Kind Kind
	// Program names the program, or the redirection operator, that has the effect. It is "*" for several.
	Program string
	// Detail names the cause in the caller's own terms, such as "git reset --hard".
	Detail string

	// Path is absolute, with links and ".." resolved as the kernel would resolve
	// them. It is empty when the analysis could not resolve it.
	Path string
	// Link is the symbolic link that the call named, when Path is where it leads.
	Link string
	// Unignored is a work tree whose ignored files the Read of a Tree passes over, as `git add` does.
	Unignored string
	Extent    Extent
	// Aliased marks a Path that the call reaches through a link outside the trees that the agent works in.
	Aliased bool
	// Indirect marks a Path that the call reaches through any link, or by way of "..".
	Indirect bool
	// FollowsLinks marks a Tree that is walked through symbolic links.
	FollowsLinks bool
	// Folder marks a Write that makes a directory at Path, and can do with one that is there.
	Folder bool

	// Scripted marks an effect that is a guess: it was found in a script, or in a line whose
	// syntax is not followed. The call needs a jail, to which a rule may leave the last word.
	Scripted bool
	// Conditional marks a Scripted effect on a branch that the script may not take.
	Conditional bool
	// Loaded marks a Scripted read that the line itself asks for, as by --env-file. Where no jail stops it, it is a plain read.
	Loaded bool
	// Hook marks a Run that the jail's own git makes safe: a hook of the
	// repository, or a repository nested in it.
	Hook bool
	// Unlisted marks a Run that stands only for an option which the table lacks, or for an argument that may be one.
	Unlisted bool
	// Packages says which an Install downloads.
	Packages Packages

	// Dir is where a Run starts, if that is known.
	Dir string
	// Host is a lower-case host name, with ":port" when one was given. It is
	// empty when the analysis could not resolve it.
	Host string
	// Name is the variable of a ShowVariable, the object of a UseObject or the tool of an UnknownTool.
	Name string
	// Argv is an Invoke's. A word that could not be resolved stands as it was typed.
	Argv []string
	// Call goes with an Invoke, in the line itself, of a program that the broker serves.
	Call *grant.Call

	// WorkTree is the root of the repository's working files.
	WorkTree string
	// Files are those that an Untrack takes out of the index, or the working files whose settings a Run obeys.
	Files []string
	// Discard goes with a DiscardWork that drops nothing but changes to working files.
	Discard *git.Discard
	// Remote goes with AddRemote, with git's ReadRemote, and with the Send of a plain push or pull request.
	Remote *Remote
}

// Remote is what a call of git or gh does with a repository's configured remotes.
type Remote struct {
	Repository git.Repository
	// Name is empty if the call may use any of them.
	Name      string
	Addresses []string
	// Sources are the revisions that it sends, and Text what it posts with them, as far as that can be told.
	Sources []string
	Text    string
	// Branches are the remote's that it updates. They are nil unless the call is known to do no more.
	Branches []string
}

// Glob is the Program of a List by which the shell expands a pattern.
const Glob = "(glob)"

// Target is the path, host or name that the effect acts on, if it has one.
func (e Effect) Target() string { return cmp.Or(e.Path, e.Host, e.Name) }

// String describes the effect in a few words.
func (e Effect) String() string {
	subject := e.Detail
	switch {
	case e.Kind.OnPath() && e.Path == "":
		subject = "an unresolved path (" + e.Detail + ")"
	case e.Kind.OnPath():
		subject = e.Path + [...]string{Exact: "", Tree: " (recursive)", Some: " (some files in it)"}[e.Extent]
	case e.Host != "":
		subject = e.Host
	case e.Name != "":
		subject = e.Name
	}
	return e.Kind.String() + " " + subject
}
