package programs

const (
	commitHooks = "pre-commit prepare-commit-msg commit-msg post-commit post-rewrite pre-auto-gc"
	mergeHooks  = "pre-merge-commit prepare-commit-msg commit-msg post-merge pre-auto-gc"
	// patchFlags are shared by apply and am.
	patchFlags = "-p= -C= -q --quiet --whitespace= --reject --ignore-whitespace --ignore-space-change " +
		"--directory= --exclude= --include="
	// mergeFlags are shared by merge and pull.
	mergeFlags = "--ff --no-ff --ff-only --squash --no-squash --commit --no-commit --no-edit --stat --no-stat --log? --no-verify " +
		"--autostash --no-autostash --signoff --no-gpg-sign --allow-unrelated-histories -X= --strategy-option= -s= --strategy= " +
		"-e --edit -S? --gpg-sign? --cleanup= --verify --verify-signatures --summary --rerere-autoupdate"
)

// gitWriters are the subcommands that change the repository or the work tree.
var gitWriters = []entry{
	{
		names: "add stage", does: changesRepository, handle: gitAdd,
		options: []option{
			{inert, "-A --all -u --update -f --force -N --intent-to-add -v --verbose -n --dry-run --renormalize --chmod= " +
				"--ignore-errors --ignore-missing --ignore-removal --no-all --refresh --sparse -p " +
				"--patch -i --interactive --no-warn-embedded-repo"},
			{reads | runs, "--pathspec-from-file="},
		},
	},
	{
		names: "commit", does: changesRepository, hooks: commitHooks, handle: gitCommit,
		options: []option{
			{inert, "-a --all -m= --message= --amend --no-edit -e --edit --allow-empty --allow-empty-message -n --no-verify " +
				"-q --quiet -v --verbose -s --signoff -S? --gpg-sign? --no-gpg-sign --author= --date= --reset-author -C= " +
				"--reuse-message= -c= --fixup= --squash= --trailer= --cleanup= -o --only -i --include --dry-run -u? " +
				"--untracked-files? --status --no-status --short --porcelain --branch --verify " +
				"--no-signoff --no-post-rewrite --long -z --null"},
			{reads, "-F= --file= -t= --template="},
			{reads | runs, "--pathspec-from-file="},
		},
	},
	{
		names: "checkout", does: changesRepository, hooks: "post-checkout", handle: gitCheckout,
		options: []option{
			{inert, "-b= -B= --orphan= -d --detach -q --quiet -t --track? --no-track --guess --no-guess --ours --theirs " +
				"--progress --no-progress --ignore-other-worktrees --recurse-submodules? " +
				"--no-recurse-submodules --overlay --no-overlay"},
			{merges, "-m --merge --conflict="},
			{discards, "-f --force -p --patch --pathspec-from-file="},
		},
	},
	{
		names: "switch", does: changesRepository, hooks: "post-checkout", handle: gitSwitch,
		options: []option{
			{inert, "-c= --create= -C= --force-create= --orphan= -d --detach -q --quiet -t --track? --no-track --guess --no-guess " +
				"--progress --no-progress --ignore-other-worktrees --recurse-submodules? --no-recurse-submodules"},
			{merges, "-m --merge --conflict="},
			{discards, "-f --force --discard-changes"},
		},
	},
	{
		names: "restore", does: changesRepository, hooks: "post-checkout", handle: gitRestore,
		options: []option{{inert, "-S --staged -W --worktree -s= --source= -q --quiet --ours --theirs -m --merge " +
			"--conflict= --progress -p --patch --overlay --no-overlay --ignore-unmerged"}},
	},
	{
		names: "reset", does: changesRepository, handle: gitReset,
		options: []option{{inert, "--hard --soft --mixed --keep -q --quiet -N --intent-to-add --refresh " +
			"--no-refresh -p --patch"}, {discards, "--merge"}},
	},
	{
		names: "branch", handle: gitBranch,
		options: []option{
			{inert, "-a --all -r --remotes -l --list -v --verbose -q --quiet -i --show-current --contains --no-contains --merged " +
				"--no-merged --points-at= --sort= --format= --color? --no-color --column? --no-column --abbrev? --no-abbrev " +
				"-t --track? --no-track -f --force -M -C --ignore-case --create-reflog --omit-empty"},
			{changesRepository, "-d --delete -m --move -c --copy -u= --set-upstream-to= --unset-upstream -D"},
		},
	},
	{
		names: "tag", handle: gitTag,
		options: []option{
			{inert, "-l --list -n? -i -v --verify --contains --no-contains --merged --no-merged --points-at --sort= --format= " +
				"--column? -a --annotate -s --sign --no-sign -u= -m= --message= -f --force --cleanup= " +
				"--color? --ignore-case --local-user= --create-reflog"},
			{changesRepository, "-d --delete"},
			{reads, "-F= --file="},
		},
	},
	{
		names: "stash", does: changesRepository | checksOut, handle: gitStash,
		options: []option{
			{inert, "-m= --message= -u --include-untracked -a --all -k --keep-index --no-keep-index -S --staged -q --quiet --index"},
		},
		subcommands: []entry{
			{names: "list show", lenient: true, options: revisionOptions},
			{names: "push save create", does: changesRepository | checksOut, handle: gitStash},
			{names: "pop apply branch", does: changesRepository | checksOut | merges, hooks: "post-checkout", handle: gitStatus},
			{names: "store", does: changesRepository, handle: gitStatus},
			{names: "drop clear", does: changesRepository | discards},
		},
	},
	{
		names: "merge", does: changesRepository | checksOut | merges, hooks: mergeHooks, handle: gitMerge,
		options: []option{{inert, mergeFlags + " -m= --message= -q --quiet -v --verbose --progress -n --abort --continue " +
			"--quit --into-name="}, {reads, "-F= --file="}},
	},
	{
		names: "cherry-pick revert", does: changesRepository | checksOut | merges, hooks: commitHooks, handle: gitMerge,
		options: []option{{inert, "-n --no-commit --no-edit -x -s --signoff -m= --mainline= -X= --strategy-option= --ff " +
			"--allow-empty --abort --continue --skip --quit --no-gpg-sign -S? --gpg-sign? -e --edit " +
			"--strategy= --empty= --keep-redundant-commits " +
			"--cleanup= --rerere-autoupdate --allow-empty-message --commit --reference"}},
	},
	{
		names: "rm", does: changesRepository, handle: gitRemove,
		options: []option{{inert, "--cached -r -f --force -q --quiet --ignore-unmatch -n --dry-run --sparse"}},
	},
	{names: "mv", does: changesRepository, options: []option{{inert, "-f --force -k -v --verbose " +
		"--sparse"}, {rehearses, "-n --dry-run"}}, handle: moveFiles},
	{
		names: "clean", handle: gitClean,
		options: []option{{inert, "-n --dry-run -f --force -d -x -X -q --quiet -e= --exclude="}},
	},
	{
		names: "apply", operands: []role{reads}, handle: gitApply,
		options: []option{
			{inert, "--check --stat --numstat --summary --apply -R --reverse -v --verbose --recount " +
				"--unidiff-zero --allow-empty " + patchFlags},
			{changesRepository, "--index --cached -3 --3way -N --intent-to-add"},
		},
	},
	{
		names: "am", does: changesRepository | checksOut, hooks: "applypatch-msg pre-applypatch post-applypatch pre-auto-gc",
		operands: []role{reads}, handle: gitAm,
		// --no-verify is left out: it skips the hook by which the broker checks each patch.
		options: []option{{inert, patchFlags + " -3 --3way -s --signoff -k --keep --keep-cr --no-keep-cr -c --scissors " +
			"--continue -r --resolved --allow-empty --skip --abort --quit --show-current-patch? --empty= " +
			"--committer-date-is-author-date --ignore-date --no-gpg-sign"}},
	},
	{names: "rebase", handle: gitRebase, options: []option{{inert, "--continue --skip --abort --quit --show-current-patch"}}},
	{names: "filter-branch replay", does: rewrites},
	{names: "filter-repo", does: rewrites, options: []option{{rehearses, "--analyze --dry-run"}}},
	{names: "replace", handle: gitReplace, options: []option{{inert, "-l --list --format="}}},
	{
		names: "gc repack pack-refs", does: changesRepository, hooks: "pre-auto-gc", handle: gitCollect,
		options: []option{{inert, "-q --quiet --auto --aggressive --all -d --no-prune --prune?"}},
	},
	{names: "prune", does: rewrites, options: []option{{rehearses, "-n --dry-run"}}},
	{names: "update-ref", does: changesRepository | discards},
	{names: "symbolic-ref", options: []option{{inert, "--short -q --quiet"}}, operands: []role{inert, changesRepository}},
	{
		names: "read-tree checkout-index", does: changesRepository | runs,
		options: []option{{discards, "-u -f --force --reset"}, {imports, "--prefix="}},
	},
	{
		names: "mktree commit-tree fast-import unpack-objects index-pack", does: changesRepository | imports, handle: gitStatus,
		options: []option{{inert, "-p= -m= -z -q --quiet --missing --batch --stdin"}, {reads, "-F="}},
	},
	{
		names: "update-index", does: changesRepository, operands: []role{reads | itself}, handle: gitStatus,
		options: []option{
			{inert, "-q --refresh --chmod= --assume-unchanged --no-assume-unchanged --skip-worktree --no-skip-worktree"},
			{imports, "--cacheinfo --index-info"},
		},
	},
	{
		names: "notes", options: []option{{inert, "--ref= -f --force -m= --message="}, {reads, "-F= --file="}},
		subcommands: []entry{
			{names: "add append edit", does: changesRepository, handle: gitNote},
			{names: "copy remove merge prune", does: changesRepository},
		},
	},
	{
		names: "rerere write-tree merge-tree commit-graph", does: changesRepository, handle: gitStatus,
		options: []option{{inert, "-z --write-tree --name-only --messages --no-messages --merge-base= --reachable"}},
	},
	{
		names: "sparse-checkout", does: changesRepository | checksOut, handle: rewritesWorkTree,
		options:     []option{{inert, "--cone --no-cone --sparse-index --no-sparse-index --skip-checks"}},
		subcommands: []entry{{names: "list"}},
	},
	{names: "maintenance", does: changesRepository | runs, subcommands: []entry{{names: "start stop register unregister", does: changesSystem}}},
	{
		names: "bisect", does: changesRepository | runs, options: []option{{inert, "--no-checkout " +
			"--first-parent --term-old= --term-new= --term-good= --term-bad="}},
		subcommands: []entry{
			{names: "start good bad old new skip reset log terms next", does: changesRepository | checksOut, hooks: "post-checkout", handle: gitStatus},
			{names: "run", does: changesRepository | runs, operands: []role{command}},
		},
	},
	{
		names: "init", operands: []role{writes | folder}, implied: ".", handle: gitInit,
		options: []option{
			{inert, "-q --quiet -b= --initial-branch= --bare --object-format="},
			{configuresCode, "--template= --separate-git-dir="},
		},
	},
	{
		names: "worktree",
		subcommands: []entry{
			{names: "list", lenient: true},
			{
				names: "add", does: changesRepository, hooks: "post-checkout", operands: []role{inert, inert}, handle: gitAddWorkTree,
				options: []option{{inert, "-b= -B= -d --detach -f --force -q --quiet --orphan --track " +
					"--no-track --no-checkout --lock"}},
			},
			{
				names: "remove", does: changesRepository, operands: []role{deletes},
				options: []option{{discards, "-f --force"}},
			},
			{names: "move", does: changesRepository, handle: gitMoveWorkTree},
			{names: "prune lock unlock repair", does: changesRepository, options: []option{{inert, "-v -n --dry-run --reason="}}},
		},
	},
}
