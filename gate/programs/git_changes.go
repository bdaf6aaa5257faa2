package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
)

// gitAdd reads what it stages, since git can print or send that afterwards.
func gitAdd(c *call) Stream {
	c.inspectsWorkTree()
	specs := c.orHere(c.operands)
	if len(c.operands) == 0 && c.has("-A --all") {
		specs = []Word{c.top()}
	}
	switch {
	case c.has("-n --dry-run") && c.unlisted == "":
	case c.has("-u --update") && c.unlisted == "":
		c.touchPathspecs(c.operands, reads)
	default:
		for _, spec := range specs {
			c.readsUnignored(spec)
			c.stagesNested(spec)
		}
	}
	return nil
}

// readsUnignored reads the files that a pathspec matches. Naming the work tree says that ignored ones are passed over.
func (c *call) readsUnignored(spec Word) {
	dir, ok := c.sh.Resolve(c.at(spec), false)
	if ok && c.isDir(spec) && !c.isLink(spec) && c.obeysIgnores() {
		c.sh.Emit(effect.Effect{Kind: effect.Read, Path: dir, Extent: effect.Tree, Unignored: c.git.Tree, Detail: c.name})
	} else {
		c.touchPathspecs([]Word{spec}, reads|tree)
	}
}

func gitCommit(c *call) Stream {
	c.inspectsWorkTree()
	c.touchPathspecs(c.operands, reads)
	switch {
	case !c.has("--amend"):
	case c.refs().Opaque && slices.ContainsFunc(c.settings(), setting.isRemoteAddress):
		c.does(rewrites, "--amend of a commit that may be pushed")
	case !c.refs().Opaque && c.refs().HeadIsPushed():
		c.does(rewrites, "--amend of a pushed commit")
	}
	if c.has("-e --edit -c") || !c.has("-m --message -F --file -C --reuse-message --no-edit --fixup --dry-run") {
		c.opensEditor()
	}
	return nil
}

func gitReset(c *call) Stream {
	if c.inspectsWorkTree(); c.has("--keep --hard --merge") {
		c.sh.Replaced(c.top())
	}
	if c.has("--hard") {
		c.discardsFiles(git.Discard{Source: cmp.Or(c.operand(0).Text, "HEAD"), MovesHead: true}, []Word{c.top()}, "--hard")
	}
	return nil
}

// discardsFiles reports the dropping of changes where specs may match, with what the rules need to tell whose they are.
func (c *call) discardsFiles(d git.Discard, specs []Word, cause string) {
	e := effect.Effect{Kind: effect.DiscardWork, Detail: strings.TrimSpace(c.name + " " + cause)}
	recurses := slices.ContainsFunc(c.settings(), func(s setting) bool { return s.key == "submodule.recurse" })
	if c.git.Tree != "" && c.unlisted == "" && len(specs) > 0 && len(c.git.overrides) == 0 &&
		!slices.ContainsFunc(c.words, func(w Word) bool { return w.Unknown }) && !c.concealsRepositoryFile("index") &&
		!c.has("--recurse-submodules -e --exclude") && (!recurses || !c.exists(under(c.top(), literal(".gitmodules")))) {
		d.Repository, d.Roots = c.git.Repository, c.rootsOf(specs)
		e.Discard = &d
	}
	c.sh.Emit(e)
}

func gitCheckout(c *call) Stream {
	gitSwitch(c)
	revisions, specs := c.afterDashes()
	if !c.dashes && len(revisions) > 0 && !c.has("-b -B --orphan") {
		if specs = revisions[1:]; c.namesFiles(revisions[0]) {
			specs, revisions = revisions, nil
		}
	}
	if len(specs) > 0 {
		source := ""
		if len(revisions) > 0 {
			source = revisions[0].Text
		}
		c.overwrites(specs, source)
	}
	return nil
}

// namesFiles reports whether git checkout would take a word for paths rather than for a revision.
func (c *call) namesFiles(word Word) bool {
	switch {
	case word.Unknown:
		return word.Beneath != ""
	case strings.ContainsAny(word.Text, "*?[") || strings.HasPrefix(word.Text, ":"):
		return true
	}
	return c.exists(word) && (word.Text[0] == '.' || c.refs().Target("refs/heads/"+word.Text) == "")
}

// overwrites reports that files are replaced by another version. Taking a side of a conflict loses nothing.
func (c *call) overwrites(specs []Word, source string) {
	if !c.has("--ours --theirs") || !c.hasConflict() {
		c.discardsFiles(git.Discard{Source: source}, specs, joined(specs).Text)
	}
	c.touchPathspecs(specs, writes|tree)
}

func (c *call) hasConflict() bool {
	for name := range strings.SplitSeq("MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD AUTO_MERGE", " ") {
		if c.exists(literal(path.Join(c.git.Dir, name))) {
			return true
		}
	}
	return false
}

func gitSwitch(c *call) Stream {
	c.inspectsWorkTree()
	// Starting the current branch anew from where it stands loses nothing.
	if name, ok := c.value("-B -C --force-create"); ok && (len(c.operands) > 0 || name != literal(c.refs().Branch())) {
		c.resetsBranch(name)
	}
	if len(c.operands) > 0 {
		c.sh.Replaced(c.top())
	}
	c.notesSwitch()
	return nil
}

func gitAddWorkTree(c *call) Stream {
	if name, ok := c.value("-B"); ok {
		c.resetsBranch(name)
	}
	c.attaches(c.operand(0), c.top()) // A denial explains the first finding.
	c.touch(c.operand(0), writes|tree|folder)
	return nil
}

func gitMoveWorkTree(c *call) Stream {
	c.attaches(c.operand(1), c.top())
	return moveFiles(c)
}

// attaches reports that dir becomes a part of the repository at top.
func (c *call) attaches(dir, top Word) {
	owner, _ := c.resolve(top)
	if resolved, ok := c.resolve(dir); ok || c.at(dir).Scratch {
		c.sh.Emit(effect.Effect{Kind: effect.Attach, Path: resolved, WorkTree: owner, Detail: c.name})
	}
}

// resetsBranch reports the loss of a branch's commits, if there is such a branch.
func (c *call) resetsBranch(name Word) {
	if c.mayHaveBranch(name) {
		c.does(discards, "resets "+name.Text)
	}
}

func gitRestore(c *call) Stream {
	c.inspectsWorkTree()
	if c.has("-W --worktree") || !c.has("-S --staged") {
		source, _ := c.value("-s --source")
		if source.Text == "" && c.has("-S --staged") {
			source = literal("HEAD")
		}
		c.overwrites(c.operands, source.Text)
		c.sh.Replaced(c.top())
	}
	return nil
}

const listingFlags = "-l --list -a --all -n -v --verify --contains --no-contains --merged --no-merged --points-at"

func gitBranch(c *call) Stream {
	gitFormatRefs(c)
	switch forced := c.has("-f --force"); {
	case c.has("--show-current"):
		return c.printsBranch()
	case c.has("-D") || forced && c.has("-d --delete"):
		unsaved := func(name Word) bool {
			return name.Unknown || !c.refs().IsPushed(c.refs().Target("refs/heads/"+name.Text))
		}
		if c.has("-r --remotes") || c.unlisted != "" || len(c.operands) == 0 || slices.ContainsFunc(c.operands, unsaved) {
			c.does(discards, "-D "+joined(c.operands).Text)
		}
	case c.has("-M -C") || forced && c.has("-m --move -c --copy"):
		if target := c.operand(max(len(c.operands)-1, 0)); target != literal(c.refs().Branch()) || len(c.operands) > 1 {
			c.resetsBranch(target)
		}
	case forced:
		c.resetsBranch(c.operand(0))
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
		c.opensEditor()
	}
	return nil
}

// gitStash takes untracked files away with -u, and so reads them as git add does.
func gitStash(c *call) Stream {
	c.inspectsWorkTree()
	specs := c.operands
	if len(specs) == 0 || strings.HasSuffix(c.name, "save") {
		specs = []Word{c.top()}
	}
	if c.has("-a --all") {
		c.touchPathspecs(specs, reads|tree)
	} else if c.has("-u --include-untracked") {
		for _, spec := range specs {
			c.readsUnignored(spec)
		}
	}
	return nil
}

// gitMerge lets git's own strategies pass; any other is a program.
func gitMerge(c *call) Stream {
	c.inspectsWorkTree()
	c.shiftsTrees()
	for _, strategy := range c.values("-s --strategy") {
		if !strategy.is("ort recursive resolve ours octopus subtree") {
			c.run(strategy.Text)
		}
	}
	if c.has("--continue -e --edit") {
		c.opensEditor()
	}
	return nil
}

func gitRemove(c *call) Stream {
	c.inspectsWorkTree()
	if c.has("--cached -n --dry-run") && c.unlisted == "" {
		if !c.has("-n --dry-run") {
			c.untracks(c.operands)
		}
		return nil
	}
	if c.has("-f --force") && c.holdsChanges(c.operands) {
		c.does(discards, "--force")
	}
	c.touchPathspecs(c.operands, deletes|tree)
	return nil
}

func gitClean(c *call) Stream {
	if !c.has("-n --dry-run") || c.has("--no-dry-run") {
		c.discardsFiles(git.Discard{Untracked: !c.has("-X"), Ignored: c.has("-x -X")}, c.orHere(c.operands), joined(c.words).Text)
	}
	return nil
}

func gitApply(c *call) Stream {
	// Reversing what git diff prints is a way to discard changes.
	if c.has("-R --reverse") && !c.has("--check --cached") && c.input(c.operand(0)).Unknown {
		c.does(discards, "--reverse")
	}
	if c.has("--apply") || !c.has("--check --stat --numstat --summary") {
		c.writesPatched()
		c.touch(c.top(), writes|some)
	}
	return nil
}

// rewritesWorkTree is for subcommands whose patches or patterns choose the files, ignored ones included.
func rewritesWorkTree(c *call) Stream {
	c.inspectsWorkTree()
	c.touch(c.top(), writes|some)
	return nil
}

// gitRebase lets a rebase that is under way be finished or given up. Only starting one decides what is rewritten.
func gitRebase(c *call) Stream {
	if len(c.words) != 1 || c.unlisted != "" || len(c.flags) != 1 {
		c.does(rewrites, "")
		return nil
	}
	c.does(changesRepository, "")
	c.fireHooks("post-checkout")
	if c.has("--continue --skip") {
		c.inspectsWorkTree()
		c.does(merges, "")
		c.fireHooks(commitHooks)
	}
	if c.has("--skip") {
		c.sh.Emit(effect.Effect{Kind: effect.SkipCommit, Path: c.git.Dir, Detail: c.name + " --skip"})
	}
	c.sh.Replaced(c.top())
	return nil
}

// gitExpire lets a dry run pass. Even that locks the refs.
func gitExpire(c *call) Stream {
	if c.has("-n --dry-run") && c.unlisted == "" && c.doubt == "" {
		c.does(changesRepository, "")
	} else {
		c.does(rewrites, "")
	}
	return nil
}

// gitReplace lets the replacements be listed.
func gitReplace(c *call) Stream {
	if c.unlisted != "" || c.doubt != "" || len(c.operands) > 0 && !c.has("-l --list") {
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
