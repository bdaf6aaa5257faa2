package grant

import (
	"os"

	"agy-auto/internal/agy"
	"agy-auto/internal/state"
)

// Remotes records what the agent has done to a repository's remotes. The broker writes it and the gate reads it.
// It is kept among the gate's files, since under Landlock jailed code can write the git directory.
type Remotes struct {
	Home agy.Home
	// GitDir is the repository's common directory.
	GitDir string
}

// RemoteFact is something that holds of a remote's address.
type RemoteFact string

// The facts.
const (
	// Added says that the agent gave the address, and Reached that someone has since agreed to its use.
	Added   RemoteFact = "added"
	Reached RemoteFact = "reached"
	// Displaced, with no address, says that the agent has removed or renamed a remote, whose place a new one could take.
	Displaced RemoteFact = "displaced"
)

func (r Remotes) dir() string { return r.Home.StateDir() + "/remotes" }

func (r Remotes) file(fact RemoteFact, address string) string {
	return r.dir() + "/" + state.Key(r.GitDir, string(fact), address)
}

// Note records a fact for good.
func (r Remotes) Note(fact RemoteFact, address string) error {
	if err := os.MkdirAll(r.dir(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(r.file(fact, address), nil, 0o600)
}

// Has reports whether a fact was recorded.
func (r Remotes) Has(fact RemoteFact, address string) bool {
	_, err := os.Lstat(r.file(fact, address))
	return err == nil
}

// Unseen reports whether the agent gave an address, and nobody has agreed to it.
func (r Remotes) Unseen(address string) bool {
	return r.Has(Added, address) && !r.Has(Reached, address)
}
