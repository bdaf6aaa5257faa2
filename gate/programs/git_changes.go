package programs

import (
	"cmp"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
)

// gitAdd reads what it stages, since git can print or send that afterwards.
func gitAdd(c *call) Stream {
	c.index().compare()
	specs := c.workTree().orHere(c.operands)
	if len(c.operands) == 0 && c.has("-A --all") {
		specs = []Word{c.git.top()}
	}
	switch {
	case c.has("-n --dry-run") && c.unlisted == "":
	case c.has("-u --update") && c.unlisted == "":
		c.workTree().touchPathspecs(c.operands, reads)
	default:
		for _, spec := range specs {
			c.workTree().readsUnignored(spec)
			c.index().stagesNested(spec)
		}
	}
	return nil
}

func gitCommit(c *call) Stream {
	c.index().compare()
	c.workTree().touchPathspecs(c.operands, reads)
	switch {
	case !c.has("--amend"):
	case c.git.refs().Opaque && slices.ContainsFunc(c.git.config.all(), setting.isRemoteAddress):
		c.does(rewrites, "--amend of a commit that may be pushed")
	case !c.git.refs().Opaque && c.git.refs().HeadIsPushed():
		c.does(rewrites, "--amend of a pushed commit")
	}
	if c.has("-e --edit -c") || !c.has("-m --message -F --file -C --reuse-message --no-edit --fixup --dry-run") {
		c.git.opensEditor()
	}
	return nil
}

func gitReset(c *call) Stream {
	if c.index().compare(); c.has("--keep --hard --merge") {
		c.sh.Replaced(c.git.top())
	}
	if c.has("--hard") {
		c.workTree().discards(git.Discard{Source: cmp.Or(c.operand(0).Text, "HEAD"), MovesHead: true}, []Word{c.git.top()}, "--hard")
	}
	return nil
}

func gitCheckout(c *call) Stream {
	gitSwitch(c)
	revisions, specs := c.afterDashes()
	if !c.dashes && len(revisions) > 0 && !c.has("-b -B --orphan") {
		if specs = revisions[1:]; c.workTree().namesFiles(revisions[0]) {
			specs, revisions = revisions, nil
		}
	}
	if len(specs) > 0 {
		source := ""
		if len(revisions) > 0 {
			source = revisions[0].Text
		}
		c.workTree().overwrites(specs, source)
	}
	return nil
}

func gitSwitch(c *call) Stream {
	c.index().compare()
	// Starting the current branch anew from where it stands loses nothing.
	if name, ok := c.value("-B -C --force-create"); ok && (len(c.operands) > 0 || name != literal(c.git.refs().Branch())) {
		c.git.resetsBranch(name)
	}
	if len(c.operands) > 0 {
		c.sh.Replaced(c.git.top())
	}
	c.git.notesSwitch()
	return nil
}

func gitAddWorkTree(c *call) Stream {
	if name, ok := c.value("-B"); ok {
		c.git.resetsBranch(name)
	}
	attaches(c, c.operand(0), c.git.top()) // A denial explains the first finding.
	c.touch(c.operand(0), writes|tree|folder)
	return nil
}

func gitMoveWorkTree(c *call) Stream {
	attaches(c, c.operand(1), c.git.top())
	return moveFiles(c)
}

// attaches reports that dir becomes a part of the repository at top.
func attaches(c *call, dir, top Word) {
	owner, _ := c.resolve(top)
	if resolved, ok := c.resolve(dir); ok || c.at(dir).Scratch {
		c.sh.Emit(effect.Effect{Kind: effect.Attach, Path: resolved, WorkTree: owner, Detail: c.name})
	}
}

func gitRestore(c *call) Stream {
	c.index().compare()
	if c.has("-W --worktree") || !c.has("-S --staged") {
		source, _ := c.value("-s --source")
		if source.Text == "" && c.has("-S --staged") {
			source = literal("HEAD")
		}
		c.workTree().overwrites(c.operands, source.Text)
		c.sh.Replaced(c.git.top())
	}
	return nil
}

const listingFlags = "-l --list -a --all -n -v --verify --contains --no-contains --merged --no-merged --points-at"

func gitBranch(c *call) Stream {
	gitFormatRefs(c)
	switch forced := c.has("-f --force"); {
	case c.has("--show-current"):
		return c.git.printsBranch()
	case c.has("-D") || forced && c.has("-d --delete"):
		unsaved := func(name Word) bool {
			return name.Unknown || !c.git.refs().IsPushed(c.git.refs().Target("refs/heads/"+name.Text))
		}
		if c.has("-r --remotes") || c.unlisted != "" || len(c.operands) == 0 || slices.ContainsFunc(c.operands, unsaved) {
			c.does(discards, "-D "+joined(c.operands).Text)
		}
	case c.has("-M -C") || forced && c.has("-m --move -c --copy"):
		if target := c.operand(max(len(c.operands)-1, 0)); target != literal(c.git.refs().Branch()) || len(c.operands) > 1 {
			c.git.resetsBranch(target)
		}
	case forced:
		c.git.resetsBranch(c.operand(0))
	}
	if len(c.operands) > 0 && !c.has(listingFlags) {
		c.does(changesRepository, "")
	}
	return nil
}

func gitTag(c *call) Stream {
	annotates := c.has("-a --annotate -s --sign -u")
	if len(c.operands) > 0 && (annotates || !c.has(listingFlags)) {
		c.does(changesRepository, "")
	}
	if annotates {
		return gitNote(c)
	}
	return nil
}

// gitNote needs a message, and opens an editor for want of one.
func gitNote(c *call) Stream {
	if !c.has("-m --message -F --file") {
		c.git.opensEditor()
	}
	return nil
}

// gitStash takes untracked files away with -u, and so reads them as git add does.
func gitStash(c *call) Stream {
	c.index().compare()
	specs := c.operands
	if len(specs) == 0 || strings.HasSuffix(c.name, "save") {
		specs = []Word{c.git.top()}
	}
	if c.has("-a --all") {
		c.workTree().touchPathspecs(specs, reads|tree)
	} else if c.has("-u --include-untracked") {
		for _, spec := range specs {
			c.workTree().readsUnignored(spec)
		}
	}
	return nil
}

// gitMerge lets git's own strategies pass; any other is a program.
func gitMerge(c *call) Stream {
	c.index().compare()
	shiftsTrees(c)
	for _, strategy := range c.values("-s --strategy") {
		if !strategy.is("ort recursive resolve ours octopus subtree") {
			c.run(strategy.Text)
		}
	}
	if c.has("--continue -e --edit") {
		c.git.opensEditor()
	}
	return nil
}

func gitRemove(c *call) Stream {
	c.index().compare()
	if c.has("--cached -n --dry-run") && c.unlisted == "" {
		if !c.has("-n --dry-run") {
			c.index().untracks(c.operands)
		}
		return nil
	}
	if c.has("-f --force") && c.index().holdsChanges(c.operands) {
		c.does(discards, "--force")
	}
	c.workTree().touchPathspecs(c.operands, deletes|tree)
	return nil
}

func gitClean(c *call) Stream {
	if !c.has("-n --dry-run") || c.has("--no-dry-run") {
		c.workTree().discards(git.Discard{Untracked: !c.has("-X"), Ignored: c.has("-x -X")}, c.workTree().orHere(c.operands), joined(c.words).Text)
	}
	return nil
}

func gitApply(c *call) Stream {
	// Reversing what git diff prints is a way to discard changes.
	if c.has("-R --reverse") && !c.has("--check --cached") && c.input(c.operand(0)).Unknown {
		c.does(discards, "--reverse")
	}
	if c.has("--apply") || !c.has("--check --stat --numstat --summary") {
		writesPatched(c)
		c.touch(c.git.top(), writes|some)
	}
	return nil
}

// rewritesWorkTree is for subcommands whose patches or patterns choose the files, ignored ones included.
func rewritesWorkTree(c *call) Stream {
	c.index().compare()
	c.touch(c.git.top(), writes|some)
	return nil
}

// gitRebase lets a rebase that is under way be finished or given up. Only starting one decides what is rewritten.
func gitRebase(c *call) Stream {
	if len(c.words) != 1 || c.unlisted != "" || len(c.flags) != 1 {
		c.does(rewrites, "")
		return nil
	}
	c.does(changesRepository, "")
	c.git.fireHooks("post-checkout")
	if c.has("--continue --skip") {
		c.index().compare()
		c.does(merges, "")
		c.git.fireHooks(commitHooks)
	}
	if c.has("--skip") {
		c.sh.Emit(effect.Effect{Kind: effect.SkipCommit, Path: c.git.Dir, Detail: c.name + " --skip"})
	}
	c.sh.Replaced(c.git.top())
	return nil
}

// gitExpire lets a dry run pass. Even that locks the refs.
func gitExpire(c *call) Stream {
	if c.has("-n --dry-run") && c.understood() {
		c.does(changesRepository, "")
	} else {
		c.does(rewrites, "")
	}
	return nil
}

// gitReplace lets the replacements be listed.
func gitReplace(c *call) Stream {
	if !c.understood() || len(c.operands) > 0 && !c.has("-l --list") {
		c.does(rewrites, "")
	}
	return nil
}

// gitCollect lets unreachable objects go at git's usual age, and no sooner.
func gitCollect(c *call) Stream {
	for _, age := range c.values("--prune") {
		if age != (Word{}) && !age.is("never 2.weeks.ago") {
			c.does(rewrites, "--prune")
		}
	}
	return nil
}

func gitInit(c *call) Stream {
	if !c.has("--bare") {
		c.sh.MadeDir(c.at(under(c.operand(0), literal(".git"))))
	}
	return nil
}
