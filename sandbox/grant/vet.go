package grant

// Need is the most that a call of a brokered program needs, beyond what jailed code has.
type Need int

// The needs.
const (
	// Nothing is the need of a call that only reads, or that works on the jail's own files.
	Nothing Need = iota
	// GitDir is that of a call that changes a repository.
	GitDir
	// Keys is that of a call that reaches a remote or a daemon as the user.
	Keys
)

// Verdict is what the gate makes of one call, on its real arguments.
type Verdict struct {
	Need Need
	// Forbidden is set if no approval lets the call run, or if it cannot be judged.
	Forbidden bool
	// Findings are the objections that a person or a model must have overruled.
	Findings []Finding
	// Code is the first argument that may name a program to start, or shows the environment. A repository's
	// hooks and drivers do not count: the broker sends those back into the jail.
	Code string
	// Includes are the working files from which git takes settings.
	Includes []string
	// Unlisted says that the call has an option which the gate does not know.
	Unlisted bool
	// Vague says that the gate cannot tell which working files the call changes.
	Vague bool
	// Foreign says that git works on a repository which jailed code may have made.
	Foreign bool
	// Reads and Writes are the resolved paths that the arguments name.
	Reads, Writes []string
	// Remotes are the addresses of the configured remotes that the call reads.
	Remotes []string
	// Push is set for a push or a pull request that the policy lets run unasked.
	Push *PushTerms
}

// PushTerms are what the broker must hold such a call to, once it knows what is really sent.
type PushTerms struct {
	Allows func(branch string) bool
	// Objection says why a person must see a text, or the commits that tips have and known lack. It is empty if none need.
	Objection func(text string, tips, known []string) string
}

// Vet judges argv, run in dir with the variables env, as the gate would judge it as a command of its own.
type Vet func(g Grant, dir string, env, argv []string) Verdict
