package grant

// Clearance is what the gate would let a call of git or gh do as a command of its own.
type Clearance int

// The clearances.
const (
	// Jailed calls get no more than the code that made them.
	Jailed Clearance = iota
	// Reads is for a call that only reads the project's repository.
	Reads
	// ChangesGitDir is for a call that writes to the git directory, and that the gate
	// would confine for the working files that it may touch. Those stay as
	// protected as they are from unknown code.
	ChangesGitDir
	// Changes is for a call that writes to the project's git directory.
	Changes
	// Remote is for a call that needs the network and the user's keys.
	Remote
)

// Vet judges argv, run in dir, as the gate would judge it alone. It passes over
// the repository's hooks and drivers: the broker sends those back into the jail.
type Vet func(g Grant, dir string, argv []string) Clearance
