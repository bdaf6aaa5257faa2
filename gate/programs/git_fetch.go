package programs

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
)

const fetchFlags = "--all -p --prune --no-prune -P --prune-tags -t --tags --no-tags -n -q --quiet -v --verbose --progress " +
	"--depth= --deepen= --unshallow --shallow-since= --filter= -j= --jobs= --dry-run -f --force " +
	"--recurse-submodules? --no-recurse-submodules -a --append --atomic --set-upstream --refetch -4 -6 --ipv4 --ipv6 " +
	"--shallow-exclude= --update-shallow --no-write-fetch-head --no-auto-gc --no-auto-maintenance --show-forced-updates"

// gitRemoteCommands are the subcommands that reach another repository.
var gitRemoteCommands = []entry{
	{
		names: "push", hooks: "pre-push", handle: gitPush,
		options: []option{
			{inert, "-u --set-upstream --all --branches --tags --follow-tags -n --dry-run -q --quiet -v --verbose --progress " +
				"--porcelain --no-verify --atomic -o= --push-option= --repo= --force-if-includes " +
				"--signed? --thin -4 -6 --ipv4 --ipv6 --verify"},
			{rewrites, "-f --force --force-with-lease? -d --delete --mirror --prune"},
			{shellCode, "--receive-pack= --exec="},
		},
	},
	{
		names: "fetch", does: changesRepository, hooks: "pre-auto-gc", handle: gitFetch,
		options: []option{{inert, fetchFlags + " --multiple"}, {shellCode, "--upload-pack="}},
	},
	{
		names: "pull", does: changesRepository | checksOut | merges,
		hooks: mergeHooks + " pre-rebase post-rewrite post-checkout", handle: gitPull,
		// Its rebase moves only the commits that the remote does not have.
		options: []option{{inert, fetchFlags + " " + mergeFlags + " -r --rebase? --no-rebase"}, {shellCode, "--upload-pack="}},
	},
	{
		names: "ls-remote", handle: gitListRemote,
		options: []option{
			{inert, "-h --heads -b --branches -t --tags --refs -q --quiet --symref --exit-code --get-url --sort="},
			{shellCode, "--upload-pack= --exec="},
		},
	},
	{
		names: "clone", handle: gitClone,
		options: []option{
			{inert, "-b= --branch= --depth= -q --quiet -v --single-branch --no-tags --filter= --bare --mirror -n --no-checkout " +
				"--sparse -o= --origin= --recursive --recurse-submodules? --shallow-submodules --progress"},
			{configuresCode, "-c= --config= --template="},
			{shellCode, "-u= --upload-pack="},
			{reads | tree, "--reference="},
			{writes | tree | folder, "--separate-git-dir="},
		},
	},
	{
		names: "remote", options: []option{{inert, "-v --verbose"}}, handle: gitListRemotes,
		subcommands: []entry{
			{names: "get-url", lenient: true, handle: gitPrintRemote},
			{names: "show", options: []option{{inert, "-n"}}, handle: gitShowRemote},
			{names: "prune", does: changesRepository, options: []option{{inert, "-n --dry-run"}}, handle: gitShowRemote},
			{
				names: "update set-head", does: changesRepository, handle: gitFetch,
				options: []option{{inert, "-p --prune -a --auto -n --dry-run"}},
			},
			{names: "remove rm set-branches", does: changesRepository, options: []option{{inert, "--add"}}},
			{names: "rename", does: changesRepository, handle: gitRenameRemote},
			{
				names: "add set-url", does: changesRepository, handle: gitAddRemote,
				options: []option{
					{inert, "-f --fetch -t= --track= -m= --master= --tags --no-tags --push --add --delete"}, {rewrites, "--mirror?"},
				},
			},
		},
	},
	{
		names: "submodule", handle: gitStatus,
		options: []option{{inert, "-q --quiet --cached --recursive --init --remote --all --depth= -j= " +
			"--jobs= -b= --branch= --name="}},
		subcommands: []entry{
			{names: "status summary", handle: gitStatus},
			{names: "foreach", does: runs, ordered: true, handle: gitForEach},
			{names: "add", does: changesRepository, handle: gitClone},
			// The addresses come from .gitmodules, a working file.
			{
				names: "update", does: changesRepository | checksOut | fetches, handle: gitSetUpSubmodule,
				options: []option{{discards, "-f --force"}},
			},
			{names: "deinit", does: changesRepository, options: []option{{discards, "-f --force"}}, handle: gitSetUpSubmodule},
			{names: "init set-url", does: changesRepository, handle: gitSetUpSubmodule},
			{names: "sync set-branch", does: changesRepository, handle: gitStatus},
		},
	},
	{
		names: "lfs", does: runs,
		subcommands: []entry{
			{names: "pull fetch", does: changesRepository | fetches},
			{names: "push lock unlock", does: sends},
			{names: "migrate", does: rewrites, subcommands: []entry{{names: "info", does: runs}}},
		},
	},
	{names: "send-email imap-send http-push svn p4", does: runs | sends},
	{names: "send-pack", does: runs | sends, options: []option{{rewrites, "-f --force --mirror"}}},
	{names: "subtree", does: changesRepository | runs, subcommands: []entry{{names: "push", does: runs | sends}}},
	{names: "daemon instaweb", does: runs | listens},
}

func (s setting) isRemoteAddress() bool { return s.key.Matches("remote.*.url") }

func gitListRemotes(c *call) Stream {
	if c.has("-v --verbose") {
		printsAddresses(c, nil)
	}
	return nil
}

func gitPrintRemote(c *call) Stream {
	printsAddresses(c, c.operands)
	return nil
}

func gitShowRemote(c *call) Stream {
	gitPrintRemote(c)
	return gitFetch(c)
}

// gitListRemote prints the remote's address when asked to, and also when no remote is named.
func gitListRemote(c *call) Stream {
	if c.has("--get-url") || len(c.operands) == 0 && !c.has("-q --quiet") {
		printsAddresses(c, []Word{c.remotes().chosen()})
		if len(c.operands) == 0 {
			printsUpstreams(c)
		}
	}
	return gitFetch(c)
}

func gitFetch(c *call) Stream {
	// That file can make a fetch go on inside nested repositories.
	if c.exists(under(c.git.top(), literal(".gitmodules"))) {
		c.index().compare()
	}
	remotes := []Word{c.remotes().chosen()}
	if c.has("--multiple") {
		remotes = append(remotes, c.afterFirst()...)
	}
	if c.has("--all") || c.name == "git remote update" {
		for _, s := range c.git.config.all() {
			if s.isRemoteAddress() {
				c.remotes().fetchesLocally(s.value, true)
			}
		}
	}
	for _, remote := range remotes {
		address, configured := c.remotes().address(remote)
		c.remotes().fetchesLocally(address, configured)
		// A bare name that is neither a remote nor a directory only makes git fail.
		namesNothing := address == remote && !remote.Unknown && !strings.ContainsAny(remote.Text, ":/.") && !c.exists(remote)
		if configured || namesNothing {
			read := effect.Effect{Kind: effect.ReadRemote, Detail: c.name + " " + remote.Text, Remote: c.remotes().describe(remote)}
			if c.remotes().fetchesFromAll() {
				read.Remote = c.remotes().describe(Word{})
			}
			c.sh.Emit(read)
		} else {
			c.remotes().transfer(address, fetches)
		}
	}
	for _, refspec := range c.afterFirst() {
		source, target, _ := strings.Cut(refspec.Text, ":")
		if slices.Contains(remotes, literal(".")) {
			usesRevision(c, Word{Text: strings.TrimPrefix(source, "+"), Unknown: refspec.Unknown})
		}
		if target != "" && (strings.HasPrefix(source, "+") || c.has("-f --force")) {
			c.git.resetsBranch(literal(strings.TrimPrefix(target, "refs/heads/")))
		}
	}
	return nil
}

func gitPull(c *call) Stream {
	if mode, _ := c.value("--rebase"); mode.is("i interactive") {
		c.does(rewrites, "--rebase="+mode.Text)
	} else if pullsByRebase(c) && c.remotes().isOwn(c.remotes().chosen()) {
		c.does(rewrites, "--rebase .") // That is git rebase by another name.
	}
	gitMerge(c)
	return gitFetch(c)
}

func pullsByRebase(c *call) bool {
	if mode, given := c.value("--rebase"); given || c.has("-r --no-rebase --ff-only") {
		return !mode.is("false") && !c.has("--no-rebase --ff-only")
	}
	return slices.ContainsFunc(c.git.config.all(), func(s setting) bool {
		return s.key.Matches("pull.rebase branch.*.rebase") && !s.value.is("false")
	})
}

func gitClone(c *call) Stream {
	address, target := c.operand(0), c.operand(1)
	if len(c.operands) < 2 {
		target = address
		target.Text = strings.TrimSuffix(path.Base(strings.ReplaceAll(address.Text, ":", "/")), ".git")
	}
	c.remotes().transfer(address, fetches)
	c.touch(target, writes|tree|folder)
	if dir, ok := c.value("--separate-git-dir"); ok {
		attaches(c, dir, target)
	}
	c.sh.MadeDir(c.at(under(target, literal(".git"))))
	return nil
}

// gitAddRemote adds a new remote on the network unasked: the rules hold back its first use. Any other
// change of an address counts as a fetch, since it may lead the user's own fetches and pushes elsewhere.
func gitAddRemote(c *call) Stream {
	if len(c.operands) < 2 {
		return nil
	}
	name, address := c.operands[0], c.operands[1]
	c.remotes().fetchesLocally(address, false)
	_, taken := c.remotes().address(name)
	taken = taken || slices.ContainsFunc(c.git.config.all(), func(s setting) bool { // The user's next push would go there.
		return s.key.Matches("remote.pushdefault branch.*.pushremote branch.*.remote") && s.value == name
	})
	plain := c.name == "git remote add" && !c.has("-f --fetch") && c.unlisted == "" && !name.Unknown && !address.Unknown
	if plain && !taken && isOnNetwork(address) {
		c.sh.Emit(effect.Effect{Kind: effect.AddRemote, Host: hostOf(address), Detail: c.name + " " + name.Text, Remote: &effect.Remote{
			Repository: c.git.Repository, Name: name.Text, Addresses: []string{address.Text},
		}})
	} else {
		c.remotes().transfer(address, fetches)
	}
	return nil
}

// gitRenameRemote counts as a fetch where a remote becomes the one that git uses by default.
func gitRenameRemote(c *call) Stream {
	if name := c.operand(1); name.Unknown || name.is("origin") {
		c.sh.Emit(effect.Effect{Kind: effect.ReadRemote, Detail: c.name, Remote: c.remotes().describe(c.operand(0))})
	}
	return nil
}

func isOnNetwork(address Word) bool {
	before, _, found := strings.Cut(address.Text, ":")
	return found && before != "" && before != "file" && !strings.Contains(before, "/") && !strings.Contains(address.Text, "::")
}

// gitForEach reads its operands as one command.
func gitForEach(c *call) Stream {
	c.script(asCode(c.operands))
	return nil
}
