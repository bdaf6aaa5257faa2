// Package grant holds what the gate hands to the sandbox: the Grant for one
// command, its form on a command line, and the Policy that it is read under.
package grant

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/cache"
)

// Where says whose policy applies, and to what.
type Where struct {
	Home agy.Home
	// Managed and Extra are the files that AGY_AUTO_MANAGED and AGY_AUTO_POLICY name, if any. They must exist.
	Managed, Extra string
	// Projects are resolved directories.
	Projects []string
	// Artifacts is the conversation's artifact directory, resolved, if there is one.
	Artifacts string
}

// Project returns the project that holds p, and p relative to it.
func (w Where) Project(p string) (project, rel string, ok bool) {
	for _, project := range w.Projects {
		if fspath.Within(p, project) {
			return project, strings.TrimPrefix(p[len(project):], "/"), true
		}
	}
	return "", "", false
}

// AskNetwork asks for the network, at the start of a command.
const AskNetwork = "AGY_AUTO_NETWORK=1"

// Beneath ends a path that stands for a tree.
const Beneath = "/..."

// Access says which trees a command may change. Each value is narrower than the one before.
type Access int

const (
	// ReadWrite lets it change the projects and the trees that the policy opens.
	ReadWrite Access = iota
	// PlanOnly makes the projects read-only, in a run that may not change them.
	PlanOnly
	// OnlyReads makes both read-only, for a line in which the analysis found no change.
	OnlyReads
)

// Grant is all that decides how wide a jail is, beside the policy files. It
// travels in exec's arguments: nothing in exec's environment widens a jail.
type Grant struct {
	Where Where
	// Tools are readable places outside the usual ones that the user's environment names.
	Tools []string
	// ToolSettings names the hook's snapshot of the user's mirrors and package tools' settings. A line that runs no tool has none.
	ToolSettings string
	// ByHand marks a command that a person has typed, so that the snapshot is taken of its own environment.
	ByHand bool
	// Installs says that the line may install a package that the project does not declare.
	Installs bool
	// Caches are the user's build caches that are not in their usual places, as NAME=PATH.
	Caches []string
	// ManagesPackages says that the line runs a package manager in a way that may write a workspace's lock file.
	ManagesPackages bool
	// InstallsHooks says that the line may install git hooks, which the jail then keeps for itself.
	InstallsHooks bool
	// Network opens the machine's network.
	Network bool
	Access  Access
	// KnownPrograms says that the gate has read the whole line and found no unknown code.
	KnownPrograms bool
	// StartsOnlyGit says that, git apart, none of the line's programs can start another. That does not rest on the program table.
	StartsOnlyGit bool
	// Read and Write are the paths that a person approved.
	Read, Write []string
	// Directories are those of Write that the command means to be directories.
	Directories []string
	// Changes are the paths that a person has let this command change. If one is guarded, the command has the jail to itself.
	Changes []string
	// Calls are those of brokered programs that the hook saw in the line, once for each place where it shows one.
	Calls []Call
	// Approved are the objections to the line that a person or a model has overruled. They count only for Calls.
	Approved []Finding
	// Masked are secret variables that the line only tests. They are set, to a value that is no secret.
	Masked []string

	// WithoutCheckpoint runs the command even if no checkpoint can be made.
	WithoutCheckpoint bool

	// Conversation is the one under which checkpoints and the review list the command. It opens nothing.
	Conversation string
	// Quiet marks a line whose failure would be its own, so that the agent needs no word about the jail.
	Quiet bool
	// Notes are told to the agent when the line ends, and Hints if it fails. Like Quiet, they open nothing.
	Notes, Hints []string
	// Measures are the paths whose size or mode the line looks at, or whose entries'. One that ends in Beneath stands for its whole tree.
	// The agent is told of the masked files among them.
	Measures []string
	// Copies are the paths that the line copies or packs. The credentials in them fail to open, so that no copy is false.
	Copies []string
	// Searches marks a line that reads through a tree without copying it, and that a file which fails to open would fail.
	Searches bool
	// Names are what the line's scripts use and the jail keeps from them: a path, $NAME or a host with its port. They open nothing.
	Names []string
	// Credentials are the Names that the hook took for credentials, so that exec need not open a file to tell.
	Credentials []string
	// SeeksServers has the agent told which of the jail's processes listens on which port.
	SeeksServers bool

	// Lasting runs the command in the projects' lasting jail. Every line from Rewrite asks for that.
	Lasting bool
	// NamesTemp marks a line that names files by $TMPDIR, which must then be the lasting one even if the Grant is Privileged.
	NamesTemp bool
}

// ReadOnly reports whether the projects are read-only. The command then needs no checkpoint.
func (g *Grant) ReadOnly() bool { return g.Access != ReadWrite }

// Privileged reports whether the command can reach something that the jail's other commands cannot.
func (g *Grant) Privileged() bool {
	return g.Network || len(g.Read)+len(g.Write) > 0 || len(g.Calls) > 0 && len(g.Approved) > 0
}

// Complete fills in what a person leaves out when trying a jail by hand.
// A line from Rewrite always names the home, and takes nothing from the environment.
func (g *Grant) Complete() (err error) {
	if g.Where.Home != "" {
		return nil
	}
	g.ByHand = true
	if g.Where.Home, err = agy.FindHome(); err != nil {
		return err
	}
	g.Where.Managed = cmp.Or(g.Where.Managed, os.Getenv(agy.EnvManaged))
	g.Conversation = cmp.Or(g.Conversation, "exec-"+strconv.FormatInt(time.Now().UnixMilli(), 36))
	if len(g.Where.Projects) == 0 {
		g.Where.Projects = []string{"."}
	}
	dir, err := os.Getwd()
	for _, paths := range [][]string{g.Where.Projects, g.Tools, g.Read, g.Write, g.Directories} {
		for i := 0; i < len(paths) && err == nil; i++ {
			paths[i], err = fspath.Resolve(dir, paths[i], true)
		}
	}
	g.Caches = append(g.Caches, cache.Moved(g.Where.Home, os.Environ(), g.Where.Projects)...)
	return err
}
