package spec

// Backend names the mechanism that enforces a Spec.
type Backend string

// The back ends.
const (
	Namespaces Backend = "namespaces"
	Landlock   Backend = "landlock"
	Seatbelt   Backend = "seatbelt"
	// OneLayer is Landlock that, like Seatbelt, holds no second jail. It lets Linux run the suite as macOS does.
	OneLayer Backend = "one-layer"
)

// Limits says what a back end cannot stop, a sentence for each.
func (b Backend) Limits() []string {
	switch b {
	case Namespaces:
		return []string{
			"A credential file that appears while a command runs is open to that command, and for a moment to what runs in " +
				"the background.",
			"A command that was given the network can reach the machine's own TCP servers too; agy's stays shut. Before " +
				"Linux 6.12 it can reach abstract sockets, if another program already supervises system calls.",
		}
	case Landlock:
		return []string{
			"It has no exceptions inside the project: git's and agy's hooks and settings that run code are put back, but " +
				"git history, frozen rails, CI files and agent rules can be changed.",
			"The names, modes and times of files outside the project can be seen, and code that is bent on it can change the " +
				"times.",
			"/dev/shm and the list of processes are shared with the machine, and before Linux 6.12 the user's other processes " +
				"can be signalled by calls other than kill.",
			"A signal can make a chmod, chown or kill fail as interrupted.",
			"Confined code cannot open a further pseudo-terminal, use UDP or set extended attributes, and git cannot reach a remote " +
				"with the user's keys.",
		}
	case Seatbelt:
		return []string{
			"A process that leaves its process group outlives the jail, though it stays confined; no command can signal what " +
				"another left running.",
			"A local server that starts after the command did can be reached, as can another user's where netstat lists none.",
			"A server in the jail that listens on every address can be reached from the local network.",
			"With allowed hosts, the system's check of certificates can be made to request a URL.",
			"Confined code cannot send UDP, or start a jail of its own.",
			"The names and sizes of files outside the project can be seen, and a token in .git/config can be read.",
		}
	}
	return nil
}

// Gaps is a set of things that a back end cannot enforce or give. Callers ask for these, never for a back end's name.
type Gaps uint

// The gaps.
const (
	// NoExceptions means that nothing inside a writable tree can be hidden or protected.
	NoExceptions Gaps = 1 << iota
	// NoMounts means that no path can show something else: a Spec's Censored, StandIns and Scratch cannot be had.
	NoMounts
	// NoPrivateTmp means that /tmp is the machine's, and out of reach. TMPDIR names the jail's own directory.
	NoPrivateTmp
	// NoPrivateLoopback means that the jail's servers take the machine's ports. It still reaches only its own.
	NoPrivateLoopback
	// NoPrivateProcesses means that the machine's processes can be listed, though not signalled.
	NoPrivateProcesses
	// NoLaterSignals means that a command cannot signal what an earlier command left running.
	NoLaterSignals
	// NoNesting means that no jail can start inside it.
	NoNesting
	// NoInboundFilter means that a server in the jail cannot be kept to the loopback.
	NoInboundFilter
	// NoSystemServices means that a toolchain may fail for want of a service that the jail does not name.
	NoSystemServices
	// BreaksPrograms means that on this machine the self-test has found an ordinary program to fail in it.
	BreaksPrograms
)

// Has reports whether any of gaps is in the set.
func (g Gaps) Has(gaps Gaps) bool { return g&gaps != 0 }

// Gaps says what a back end cannot enforce or give. No back end at all has every gap.
func (b Backend) Gaps() Gaps {
	const withoutNamespaces = NoMounts | NoPrivateTmp | NoPrivateLoopback | NoPrivateProcesses
	switch b {
	case Namespaces:
		return 0
	case Landlock:
		return withoutNamespaces | NoExceptions
	case Seatbelt:
		return withoutNamespaces | NoLaterSignals | NoNesting | NoInboundFilter | NoSystemServices
	case OneLayer:
		return Landlock.Gaps() | NoNesting
	}
	return ^Gaps(0)
}
