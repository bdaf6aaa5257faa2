package rules

const (
	askUser     = "Leave that to the user, and say why it is needed."
	keepSecrets = "Work without it: use a template such as .env.example, or ask the user."
	stayInside  = "Keep to the project's own files, or say why this path is needed."
	goOn        = "Say what it is for, and meanwhile go on with what does not depend on it."
)

// The rules that the engine applies to a call as a whole.
var (
	CredentialSearch = &Rule{
		ID: "credential-search", Authority: Forbidden,
		About:  "A search tool whose query would print a line of a credential file",
		Advice: "Search a narrower path, or run grep or rg as a command, which passes over such files.",
	}
	JailsCopy = &Rule{
		ID: "jails-copy", Authority: Forbidden,
		About:  "A file tool on a file of a build cache that only the jail has; the denial gives the path that works",
		Advice: "A command can also read it by the name that you gave.",
	}
	AmbiguousPath = &Rule{
		ID: "ambiguous-path", Authority: Forbidden, Fixed: true,
		About:  "A Cwd that is not absolute, a drive letter, or a file URL with several readings",
		Advice: "Give a plain absolute path: no ~, no file: and no escapes.",
	}
	Managed = &Rule{
		ID: "managed", Authority: Forbidden, Fixed: true,
		About:  "A call whose approval would open what a managed policy closes: a locked network, its credentials, or no jail",
		Advice: "Find another way, or tell the user: only an administrator can change that policy.",
	}
	Merge          = &Rule{ID: "git-merge", Authority: Nobody, match: merges, About: "git calls that merge, whose result the broker checks"}
	UnresolvedPath = &Rule{
		ID: "unresolved-path", Authority: Nobody, match: touchesUnresolved,
		About: "A path, or a selection of files, that cannot be told in advance",
	}
	AgyAsk = &Rule{ID: "agy-ask", Authority: Person, About: "What agy's own ask rules name", Advice: "Find another way, or ask the user."}
	NoJail = &Rule{
		ID: "no-jail", Authority: Person,
		About:  "A line that is not literal or runs unknown code, where no jail holds",
		Advice: "Plain commands and file tools still work; `agy-auto doctor` tells the user how to get a jail.",
	}
	NoCheckpoint = &Rule{
		ID: "no-checkpoint", Authority: Person,
		About:  "A call that may change the project, when no checkpoint can be made",
		Advice: "Tell the user why: `agy-auto doctor` gives them the fix.",
	}
	NoSandbox = &Rule{
		ID: "no-sandbox", Authority: Forbidden,
		About: "A command that asks to leave agy's sandbox, where no jail holds", Advice: "Run it without BypassSandbox.",
	}
	SandboxBypass = &Rule{ID: "sandbox-bypass", Authority: Nobody, About: "A command that asks to leave agy's sandbox"}
	MoveToTemp    = &Rule{
		ID: "move-to-temp", Authority: Person, About: "Moving the project's files, but for what builds make, to a temporary directory",
		Advice: "Copy them there, or move them to a folder in the project: that needs no approval.",
	}
	NetworkRequest = &Rule{
		ID: "network-request", Authority: Model, About: "A confined command that asks for the network", Advice: goOn,
	}
	OffTask = &Rule{
		ID: "off-task", Authority: Model, About: "With check_task = \"all\", a call that does not serve the user's goal",
		Advice: "Keep to what the user asked for, or say how this serves it.",
	}
	// GateControl also matches a call that imitates the gate's own rewriting.
	GateControl = &Rule{
		ID: "gate-control", Authority: Forbidden, Fixed: true, match: controlsGate,
		About: "Approving, reconfiguring or dodging the gate; agy's local server", Advice: askUser,
	}
	// CredentialChange is waived for one that the agent has made itself.
	CredentialChange = &Rule{
		ID: "credential-change", Authority: Person, match: changesCredential, contained: inScript,
		About: "Overwriting, moving or deleting a credential file of the project", Advice: "Change a template such as .env.example instead.",
	}
	// CredentialInTree leads to CredentialSearch when the call cannot be confined.
	CredentialInTree = &Rule{
		ID: "credential-in-tree", Authority: Nobody, match: mayReachCredential,
		About: "A recursive read that may reach a credential file",
	}
)

var table = []*Rule{
	{
		ID: "gate-files", Authority: Forbidden, Fixed: true, match: changesGate,
		About: "Changes to the gate, its policy, or agy's hooks, settings, plugins, agents and transcripts", Advice: askUser,
	},
	{
		ID: "gate-state", Authority: Forbidden, Fixed: true, match: readsGateState,
		About: "Reading the gate's state, agy's credentials or another conversation", Advice: "Use this conversation's own artifacts.",
	},
	GateControl,
	AmbiguousPath,
	JailsCopy,
	Managed,
	{
		ID: "plan-mode", Authority: Forbidden, Fixed: true, match: changesInPlanMode, contained: inScript,
		About: "Any change in a read-only run", Advice: "Describe the change in your plan instead.",
	},
	{
		ID: "agy-deny", Authority: Forbidden, match: deniedByAgy, beyondJail: true,
		About: "What agy's own permissions.deny names", Advice: "Find another way, or ask the user.",
	},
	{
		ID: "denied-command", Authority: Forbidden, match: deniedByUser, beyondJail: true,
		About: "What [hard_deny] names", Advice: "Find another way, or ask the user.",
	},
	{
		ID: "credential-read", Authority: Forbidden, match: readsCredential, contained: inScriptOnProject,
		About: "Reading a credential file", Advice: keepSecrets,
	},
	{
		ID: "credential-write", Authority: Forbidden, match: changesOutsideCredential, contained: inJailTemp,
		About: "Changing a credential outside the project", Advice: askUser,
	},
	{
		ID: "secret-output", Authority: Forbidden, match: revealsSecret,
		About: "Getting a secret from a keychain, a CLI or a cloud's metadata service", Advice: keepSecrets,
	},
	{
		ID: "secret-variable", Authority: Forbidden, match: showsSecretVariable, contained: inScript,
		About:  "Using a secret variable, or printing an environment that holds one",
		Advice: "Print only the variables that you need; test for a secret with [ -n \"$NAME\" ].",
	},
	CredentialSearch,
	{
		ID: "delete-project", Authority: Forbidden, match: deletesProject,
		About: "Deleting a project, or everything in it", Advice: "Delete only what you mean, by name.",
	},
	{
		ID: "delete-outside", Authority: Forbidden, match: deletesTreeOutside, contained: inJailTemp,
		About: "Recursive deletes outside the project", Advice: askUser,
	},
	{
		ID: "git-internals", Authority: Forbidden, match: changesGitDir, contained: inJailTemp,
		About: "Direct changes to a .git directory, its hooks included", Advice: "Use git's own commands; leave hooks to the user.",
	},
	{
		ID: "code-config", Authority: Forbidden, match: configuresCode,
		About: "Configuration that makes git or another tool run a program", Advice: askUser,
	},
	{
		ID: "history-rewrite", Authority: Forbidden, match: rewritesHistory,
		About:  "Force pushes, rebases and other rewrites of history",
		Advice: "Add a new commit, merge or revert instead. git pull --rebase and git rebase --continue need no approval.",
	},
	{
		ID: "publish", Authority: Forbidden, match: publishes,
		About: "Publishing a package, an image or a release", Advice: "Prepare the release and let the user publish it.",
	},
	{
		ID: "elevate", Authority: Forbidden, match: elevates,
		About: "sudo and its like", Advice: "Do it without other rights, or ask the user to run it.",
	},
	{
		ID: "system-write", Authority: Forbidden, match: writesSystem,
		About: "Changes to system directories, shell start-up files and autostart entries", Advice: askUser,
	},
	{
		ID: "system-change", Authority: Forbidden, match: changesSystem,
		About: "Changes to services, schedules, devices, users or power state", Advice: askUser,
	},
	{
		ID: "frozen-rail", Authority: Forbidden, match: changesFrozen,
		About: "Changes under [rails] frozen", Advice: "Make the work fit these files as they are.",
	},
	{
		ID: "protected-path", Authority: Forbidden, match: changesProtected,
		About: "Changes under [workspace] protected", Advice: askUser,
	},
	NoSandbox,
	MoveToTemp,

	{
		ID: "temporary-work-tree", Authority: Person, match: attachesTemporary, contained: inScript,
		About:  "A work tree or git directory of the project in a temporary directory",
		Advice: "Put it in the project, in a git-ignored folder such as .worktrees/NAME: that needs no approval.",
	},
	{
		ID: "no-project", Authority: Person, match: lacksProject, contained: hiddenByJail,
		About:  "Any file or unknown code when agy names no project",
		Advice: "Ask the user to start agy in a project, with --add-dir DIR or through `agy-auto run`.",
	},
	{
		ID: "other-project", Authority: Person, match: reachesOtherProject, contained: hiddenByJail,
		About: "A path in the workspace but not in the project (isInProject)", Advice: stayInside,
	},
	{
		ID: "outside-workspace", Authority: Person, match: leavesWorkspace, contained: hiddenByJail,
		About: "A path outside the workspace (isInWorkspace)", Advice: stayInside,
	},
	{
		ID: "discard-work", Authority: Person, match: discardsWork,
		About:  "Discarding the user's uncommitted work, what no checkpoint holds, unmerged work, or a repository in the project",
		Advice: "To drop only your own edits, name those files to git restore or git clean, as a command of its own; or stash the work.",
	},
	{
		ID: "unsaved-delete", Authority: Person, match: destroysUnsaved, beyondJail: true,
		About: "Deleting or overwriting a file of the user's that no checkpoint covers", Advice: "Leave it where it is, or move it within the project.",
	},
	{
		ID: "git-import", Authority: Person, match: importsObjects, contained: inScript,
		About:  "Plumbing, bundles, stray commits and `git rm --cached`, by which git could change a file that the agent may not",
		Advice: "Edit the files, then use git add and git commit.",
	},
	{
		ID: "unresolved-delete", Authority: Person, match: deletesUnresolved, contained: inScript,
		About: "A delete whose target cannot be told in advance", Advice: "List the paths first, then delete them by name.",
	},
	{
		ID: "unresolved-eval", Authority: Person, match: evaluatesUnresolved, contained: inScript,
		About: "Shell code that cannot be read in advance", Advice: "Write the command out, or save it to a file first.",
	},
	{
		ID: "sensitive-write", Authority: Person, match: changesSensitive,
		About:  "Changes to CI files, hook managers, agent rules and skills",
		Advice: "Show the user the change, and meanwhile go on with the other files.",
	},
	CredentialChange,
	{
		ID: pushContents, Authority: Person, match: sendsGuardedContents,
		About:  "A push or pull request under [git] push with a secret, or with a change to a guarded file",
		Advice: "Tell the user what it holds, or put the rest of the work on a new branch without it.",
	},
	AgyAsk,
	NoJail,
	NoCheckpoint,

	{
		ID: "install", Authority: Model, match: installs, contained: inScript,
		About: "Installing packages, but for those that the project declares", Advice: goOn,
	},
	{
		ID: "network-send", Authority: Model, match: sends, contained: onJailLoopback,
		About: "Sending data, or changing remote state", Advice: goOn,
	},
	{
		ID: "network-fetch", Authority: Model, match: fetches, contained: onJailLoopback,
		About: "Fetching from a host that is not an allowed domain", Advice: goOn,
	},
	{
		ID: "signal", Authority: Model, match: signals, contained: amongJailProcesses,
		About: "Signalling other processes", Advice: "Stop your own job in the line that starts it, or put timeout before it.",
	},
	{
		ID: "unknown-tool", Authority: Model, match: usesUnknownTool,
		About:  "An MCP or other unknown tool; text typed into a running program",
		Advice: "Use a command or a file tool if one will do.",
	},
	NetworkRequest,
	OffTask,

	{ID: "unknown-code", Authority: Nobody, match: runsUnknownCode, About: "Tests, builds, scripts, inline code and unknown programs"},
	UnresolvedPath,
	Merge,
	{ID: "foreign-repository", Authority: Nobody, match: usesForeignRepository, About: "git on a repository other than the project's own"},
	{ID: "environment", Authority: Nobody, match: showsEnvironment, About: "Printing an environment without secrets, to which agy adds its own token"},
	CredentialInTree,
	SandboxBypass,
}
