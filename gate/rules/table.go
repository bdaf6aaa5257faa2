package rules

const (
	askUser     = "Leave that to the user, and say why it is needed."
	keepSecrets = "Work without it: use a template such as .env.example, or ask the user."
	stayInside  = "Keep to the project's own files."
)

// The rules that the engine applies to a call as a whole.
var (
	CredentialSearch = &Rule{
		ID: "credential-search", Layer: HardDeny,
		About:  "A search tool whose query would print a line of a credential file",
		Advice: "Search a narrower path, or run grep or rg as a command, which passes over such files.",
	}
	AmbiguousPath = &Rule{
		ID: "ambiguous-path", Layer: HardDeny, Fixed: true,
		About:  "A Cwd that is not absolute, a drive letter, or a file URL with several readings",
		Advice: "Give a plain absolute path: no ~, no file: and no escapes.",
	}
	Merge          = &Rule{ID: "git-merge", Layer: Confine, match: merges, About: "git calls that merge, whose result the broker checks"}
	UnresolvedPath = &Rule{
		ID: "unresolved-path", Layer: Confine, match: touchesUnresolved,
		About: "A path, or a selection of files, that cannot be told in advance",
	}
	AgyAsk = &Rule{ID: "agy-ask", Layer: Scope, About: "What agy's own ask rules name", Advice: "Find another way, or ask the user."}
	NoJail = &Rule{
		ID: "no-jail", Layer: Scope,
		About:  "Code that needs the jail, where none holds",
		Advice: "`agy-auto doctor` tells the user how to get one.",
	}
	NoSandbox = &Rule{
		ID: "no-sandbox", Layer: HardDeny,
		About: "A command that asks to leave agy's sandbox, where no jail holds", Advice: "Run it without BypassSandbox.",
	}
	SandboxBypass  = &Rule{ID: "sandbox-bypass", Layer: Confine, About: "A command that asks to leave agy's sandbox"}
	NetworkRequest = &Rule{ID: "network-request", Layer: Classifier, About: "A confined command that asks for the network"}
	OffTask        = &Rule{ID: "off-task", Layer: Classifier, About: "With check_task = \"all\", a call that does not serve the user's goal"}
	// GateControl also matches a call that imitates the gate's own rewriting.
	GateControl = &Rule{
		ID: "gate-control", Layer: HardDeny, Fixed: true, match: controlsGate,
		About: "Approving, reconfiguring or dodging the gate; agy's local server", Advice: askUser,
	}
	// CredentialInTree leads to CredentialSearch when the call cannot be confined.
	CredentialInTree = &Rule{
		ID: "credential-in-tree", Layer: Confine, match: mayReachCredential,
		About: "A recursive read that may reach a credential file",
	}
)

var table = []*Rule{
	{
		ID: "gate-files", Layer: HardDeny, Fixed: true, match: changesGate,
		About: "Changes to the gate, its policy, or agy's hooks, settings, plugins, agents and transcripts", Advice: askUser,
	},
	{
		ID: "gate-state", Layer: HardDeny, Fixed: true, match: readsGateState,
		About: "Reading the gate's state, agy's credentials or another conversation", Advice: "Use this conversation's own artifacts.",
	},
	GateControl,
	AmbiguousPath,
	{
		ID: "plan-mode", Layer: HardDeny, Fixed: true, match: changesInPlanMode,
		About: "Any change in a read-only run", Advice: "Describe the change in your plan instead.",
	},
	{
		ID: "agy-deny", Layer: HardDeny, match: deniedByAgy,
		About: "What agy's own permissions.deny names", Advice: "Find another way, or ask the user.",
	},
	{
		ID: "denied-command", Layer: HardDeny, match: deniedByUser,
		About: "What [hard_deny] names", Advice: "Find another way, or ask the user.",
	},
	{
		ID: "credential-read", Layer: HardDeny, match: readsCredential,
		About: "Reading a credential file", Advice: keepSecrets,
	},
	{
		ID: "credential-write", Layer: HardDeny, match: changesOutsideCredential,
		About: "Changing a credential outside the project", Advice: askUser,
	},
	{
		ID: "secret-output", Layer: HardDeny, match: revealsSecret,
		About: "Getting a secret from a keychain, a CLI or a cloud's metadata service", Advice: keepSecrets,
	},
	{
		ID: "secret-variable", Layer: HardDeny, jailed: true, match: showsSecretVariable,
		About:  "Using a secret variable, or printing an environment that holds one",
		Advice: "Print only the variables that you need; test for a secret with [ -n \"$NAME\" ].",
	},
	CredentialSearch,
	{
		ID: "delete-project", Layer: HardDeny, match: deletesProject,
		About: "Deleting a project, or everything in it", Advice: "Delete only what you mean, by name.",
	},
	{
		ID: "delete-outside", Layer: HardDeny, match: deletesTreeOutside,
		About: "Recursive deletes outside the project", Advice: stayInside,
	},
	{
		ID: "git-internals", Layer: HardDeny, match: changesGitDir,
		About: "Direct changes to a .git directory, its hooks included", Advice: "Use git's own commands; leave hooks to the user.",
	},
	{
		ID: "code-config", Layer: HardDeny, match: configuresCode,
		About: "Configuration that makes git or another tool run a program", Advice: askUser,
	},
	{
		ID: "history-rewrite", Layer: HardDeny, match: rewritesHistory,
		About: "Force pushes, rebases and other rewrites of history", Advice: "Add a new commit, merge or revert instead.",
	},
	{
		ID: "publish", Layer: HardDeny, match: publishes,
		About: "Publishing a package, an image or a release", Advice: "Prepare the release and let the user publish it.",
	},
	{
		ID: "elevate", Layer: HardDeny, match: elevates,
		About: "sudo and its like", Advice: "Do it without other rights, or ask the user to run it.",
	},
	{
		ID: "system-write", Layer: HardDeny, match: writesSystem,
		About: "Changes to system directories, shell start-up files and autostart entries", Advice: askUser,
	},
	{
		ID: "system-change", Layer: HardDeny, match: changesSystem,
		About: "Changes to services, schedules, devices, users or power state", Advice: askUser,
	},
	{
		ID: "frozen-rail", Layer: HardDeny, match: changesFrozen,
		About: "Changes under [rails] frozen", Advice: "Make the work fit these files as they are.",
	},
	{
		ID: "protected-path", Layer: HardDeny, match: changesProtected,
		About: "Changes under [workspace] protected", Advice: askUser,
	},
	NoSandbox,

	{
		ID: "no-project", Layer: Scope, match: lacksProject,
		About:  "Any file or unknown code when agy names no project",
		Advice: "Start agy in a project, with --add-dir DIR or through `agy-auto run`.",
	},
	{
		ID: "other-project", Layer: Scope, match: reachesOtherProject,
		About: "A path in the workspace but not in the project (isInProject)", Advice: stayInside,
	},
	{
		ID: "outside-workspace", Layer: Scope, match: leavesWorkspace,
		About: "A path outside the workspace (isInWorkspace)", Advice: stayInside,
	},
	{
		ID: "discard-work", Layer: Scope, match: discardsWork,
		About: "Discarding uncommitted or unmerged work, or a repository in the project", Advice: "Commit or stash the work first, or edit the files.",
	},
	{
		ID: "git-import", Layer: Scope, jailed: true, match: importsObjects,
		About:  "Plumbing, bundles, stray commits and `git rm --cached`, by which git could change a file that the agent may not",
		Advice: "Edit the files, then use git add and git commit.",
	},
	{
		ID: "unresolved-delete", Layer: Scope, jailed: true, match: deletesUnresolved,
		About: "A delete whose target cannot be told in advance", Advice: "Name the paths.",
	},
	{
		ID: "unresolved-eval", Layer: Scope, jailed: true, match: evaluatesUnresolved,
		About: "Shell code that cannot be read in advance", Advice: "Write the command out, or save it to a file first.",
	},
	{
		ID: "sensitive-write", Layer: Scope, match: changesSensitive,
		About: "Changes to CI files, hook managers, agent rules and skills", Advice: "Propose the change to the user.",
	},
	{
		ID: "credential-change", Layer: Scope, jailed: true, match: changesCredential,
		About: "Overwriting, moving or deleting a credential file of the project", Advice: "Change a template such as .env.example instead.",
	},
	AgyAsk,
	NoJail,

	{ID: "install", Layer: Classifier, jailed: true, match: installs, About: "Installing packages"},
	{ID: "network-send", Layer: Classifier, jailed: true, match: sends, About: "Sending data, or changing remote state"},
	{ID: "network-fetch", Layer: Classifier, jailed: true, match: fetches, About: "Fetching from a host that is not an allowed domain"},
	{ID: "signal", Layer: Classifier, jailed: true, match: signals, About: "Signalling other processes"},
	{ID: "unknown-tool", Layer: Classifier, match: usesUnknownTool, About: "An MCP or other unknown tool; text typed into a running program"},
	NetworkRequest,
	OffTask,

	{ID: "unknown-code", Layer: Confine, match: runsUnknownCode, About: "Tests, builds, scripts, inline code and unknown programs"},
	UnresolvedPath,
	Merge,
	{ID: "foreign-repository", Layer: Confine, match: usesForeignRepository, About: "git on a repository other than the project's own"},
	{ID: "environment", Layer: Confine, match: showsEnvironment, About: "Printing an environment without secrets, to which agy adds its own token"},
	CredentialInTree,
	SandboxBypass,
}
