package programs

import "agy-auto/gate/effect"

// entry describes a program or a subcommand. Entries hold only constants and
// named functions, so the linker lays the table out and nothing runs at start.
type entry struct {
	// names are the spellings, separated by spaces.
	names string
	// does is what it does whatever its arguments, unless a subcommand matches.
	does role
	// options lists the flags. A subcommand also takes its parent's.
	options []option
	// operands gives each operand its role by position; the last role repeats.
	operands []role
	// implied is the operand that stands in for a missing one of the last role.
	implied string
	// lenient says that options holds every flag that writes, runs code or names
	// a file, so any other is harmless. Without it, an unlisted flag is a Run.
	lenient bool
	// ordered stops reading flags at the first operand.
	ordered bool
	// subcommands are chosen by the first operand.
	subcommands []entry
	// hooks names the git hooks that a git subcommand fires.
	hooks string
	// handle covers what roles cannot say, and returns what the program prints.
	handle func(*call) Stream
}

// option gives flags a role. spellings are separated by spaces, and each ends
// in a mark: none for a switch, "=" for a value, "==" for two values (the role
// goes with the second), "?" for a value that counts only when attached.
type option struct {
	role      role
	spellings string
}

// role is a set of things that an argument means. The empty role is plain text.
type role uint64

const inert role = 0

const (
	// The argument is a path.
	lists role = 1 << iota
	reads
	writes
	deletes

	// How much of that path is covered.
	tree
	some
	itself       // a link is not followed
	throughLinks // links inside the tree are followed

	// folder is a path that is written as a directory, which the program makes if it is missing.
	folder
	// rights is a path of which only the mode or the owner is written.
	rights

	// The argument is a place on the network.
	fetches
	sends

	// Effects that need no argument.
	runs
	listens
	installs
	publishes
	readsRemote
	changesRepository
	discards
	rewrites
	imports
	merges
	configuresCode
	elevates
	changesSystem
	signals
	revealsSecret
	showsEnvironment
	controlsAgent

	// fromRegistry narrows installs to a tool whose registries the jail can download from. Its operands are new packages.
	fromRegistry
	// declared says that they are not: it installs only what the project's files list.
	declared
	// otherSource is a flag that names another source of packages.
	otherSource
	// checksOut is a git subcommand that fills the work tree from commits, which may hold links.
	checksOut
	// altersNodes is a program that replaces a file or changes its rights, rather than writing into it. No device survives that.
	altersNodes

	// shellCode is text that is handed to a shell.
	shellCode
	// command is the first word of a command that takes the remaining operands, or a flag that one follows.
	command
	// directory is where the program works.
	directory
	// atFile is a value that is read from a file when it is spelled @FILE or NAME=@FILE.
	atFile
	// loadsDotenv narrows reads to a .env that unknown code loads, as it could by itself. The jail has a stand-in for it.
	loadsDotenv
	// recursive is a flag that extends the operands to whole trees.
	recursive
	// dereferences is a flag that follows the operands that are links.
	dereferences
	// replacesFirst is a flag that stands for the first operand, as grep's -e does.
	replacesFirst
	// rehearses is a dry-run flag: only the program's own code runs.
	rehearses
	// informs is a flag that, given alone, prints a version or help and exits.
	informs
)

const (
	onPath = lists | reads | writes | deletes
	// addsPackages is an install; packages bring scripts that run.
	addsPackages = installs | runs
	downloads    = addsPackages | fromRegistry
	restores     = downloads | declared
)

func (r role) has(other role) bool { return r&other != 0 }

// kinds maps roles to the effects that they stand for.
var kinds = [...]struct {
	role role
	kind effect.Kind
}{
	{lists, effect.List},
	{reads, effect.Read},
	{writes, effect.Write},
	{deletes, effect.Delete},
	{fetches, effect.Fetch},
	{sends, effect.Send},
	{runs, effect.Run},
	{listens, effect.Listen},
	{installs, effect.Install},
	{publishes, effect.Publish},
	{readsRemote, effect.ReadRemote},
	{changesRepository, effect.ChangeRepository},
	{discards, effect.DiscardWork},
	{rewrites, effect.RewriteHistory},
	{imports, effect.ImportObjects},
	{merges, effect.Merge},
	{configuresCode, effect.ConfigureCode},
	{elevates, effect.Elevate},
	{changesSystem, effect.ChangeSystem},
	{signals, effect.Signal},
	{revealsSecret, effect.RevealSecret},
	{showsEnvironment, effect.ShowVariable},
	{controlsAgent, effect.ControlAgent},
}

// access is how a path with this role is used.
func (r role) access(kind effect.Kind) Access {
	how := Access{Kind: kind, NoFollow: r.has(itself), FollowsLinks: r.has(throughLinks), Folder: r.has(folder), Rights: r.has(rights)}
	switch {
	case r.has(some):
		how.Extent = effect.Some
	case r.has(tree):
		how.Extent = effect.Tree
	}
	return how
}

// find returns the entry that goes by name, or nil.
func find(entries []entry, name string) *entry {
	for i := range entries {
		if among(entries[i].names, name) {
			return &entries[i]
		}
	}
	return nil
}
