package programs

import (
	"strings"

	"agy-auto/internal/fspath"
)

// revisionOptions are shared by the subcommands that walk history or print differences.
var revisionOptions = []option{
	{inert, "-n= -S= -G= -I= -L= -U? -M? -C? -B? -X? --grep= --author= --committer= --since= --until= --after= --before= " +
		"--max-count= --skip= --date= --diff-filter= --no-index --exclude= --output-indicator-new= --output-indicator-old="},
	{writes, "--output="},
	{reads, "-O="},
	{runs, "--ext-diff --stdin"},
}

// gitReaders are the subcommands that leave the repository as it is.
var gitReaders = []entry{
	{names: "status describe", lenient: true, hooks: "post-index-change", handle: gitStatus},
	{names: "diff diff-files diff-index diff-tree", lenient: true, options: revisionOptions, handle: gitDiff},
	{names: "log show whatchanged shortlog rev-list range-diff cherry", lenient: true, options: revisionOptions, handle: gitShow},
	{names: "var", lenient: true, handle: gitVar},
	{names: "for-each-ref", lenient: true, handle: gitFormatRefs},
	{names: "rev-parse", lenient: true, handle: gitRevParse},
	{
		names: "ls-files", lenient: true, handle: gitListFiles,
		options: []option{{inert, "-x= --exclude= --exclude-standard"}, {reads, "-X= --exclude-from="}},
	},
	{
		names: "ls-tree merge-base name-rev show-ref show-branch count-objects check-ignore " +
			"check-attr check-ref-format check-mailmap version verify-commit verify-tag patch-id stripspace",
		lenient: true,
	},
	{
		names: "blame annotate", lenient: true, handle: gitShow,
		options: []option{
			{inert, "-L= -M? -C? --ignore-rev= --date= --since="},
			{reads, "--contents= -S= --ignore-revs-file="},
			{writes, "--output="},
		},
	},
	{
		names: "cat-file", handle: gitShow,
		options: []option{{inert, "-p -t -s -e --batch-check? --textconv --filters --path="}},
	},
	{
		names: "grep", lenient: true, handle: gitGrep,
		options: []option{
			{inert, "-A= -B= -C= -m= --context= --before-context= --after-context= --max-count= " +
				"--max-depth= --threads= --or --only-matching --no-index --untracked"},
			{replacesFirst, "-e="},
			{replacesFirst | reads, "-f="},
			{shellCode, "-O? --open-files-in-pager?"},
		},
	},
	{
		names: "config", handle: gitConfig,
		options: []option{{inert, "--get --get-all --get-regexp --get-urlmatch -l --list --add --replace-all --unset --unset-all " +
			"--remove-section --rename-section -e --edit --global --system --local --worktree -f= --file= --type= -t= --bool " +
			"--int --path --default= --show-origin --show-scope --name-only -z --null --includes --all " +
			"--regexp --value= --comment="}},
	},
	{
		names: "reflog", lenient: true, options: revisionOptions,
		subcommands: []entry{
			{names: "expire delete", handle: gitExpire, options: []option{
				{inert, "-n --dry-run --all --single-worktree --verbose --stale-fix --rewrite --updateref --expire? --expire-unreachable?"},
			}},
			{names: "drop", does: rewrites},
		},
	},
	{names: "fsck", lenient: true, options: []option{{changesRepository, "--lost-found"}}},
	{
		names: "hash-object", operands: []role{reads}, handle: gitHashObject,
		options: []option{{inert, "-t= --stdin --no-filters"}, {changesRepository, "-w"}},
	},
	{
		names: "archive", handle: gitArchive,
		options: []option{
			{inert, "--format= --prefix= -v -l -0 -9"},
			{writes, "-o= --output="},
			{reads, "--add-file="},
			{fetches, "--remote="},
			{shellCode, "--exec="},
		},
	},
	{
		names: "format-patch", does: runs, handle: gitShow,
		options: []option{{writes | some, "-o= --output-directory="}, {writes, "--output="}},
	},
	{
		names: "bundle", does: runs,
		subcommands: []entry{
			{names: "create", does: runs, operands: []role{writes, inert}},
			{names: "unbundle", does: changesRepository | imports, operands: []role{reads, inert}},
		},
	},
	{names: "difftool mergetool", does: runs, options: []option{{shellCode, "-x= --extcmd="}}, handle: gitDiff},
	{
		names: "credential credential-store credential-cache credential-osxkeychain credential-manager credential-libsecret",
		does:  revealsSecret,
	},
}

func gitStatus(c *call) Stream {
	c.index().compare()
	return nil
}

func gitDiff(c *call) Stream {
	c.index().compare()
	// git compares plain files, too, when one of them lies outside the work tree.
	plain := c.has("--no-index") || c.git.Tree == ""
	for _, operand := range c.operands {
		if resolved, ok := c.resolveLink(operand); ok && !fspath.Within(resolved, c.git.Tree) {
			plain = true
		}
	}
	if plain {
		c.touchAll(c.operands, reads|tree)
		return nil
	}
	if printsContents(c) && !c.has("--cached --staged") {
		c.index().readsEditedDotenvs()
	}
	return gitShow(c)
}

// gitShow reports the files whose contents, of any revision, are asked for by name.
func gitShow(c *call) Stream {
	if c.has("--submodule") {
		c.index().compare()
	} else {
		c.git.usesDrivers()
	}
	for _, lines := range c.values("-L") {
		if at := strings.LastIndex(lines.Text, ":"); at >= 0 && !lines.Unknown {
			c.touch(literal(lines.Text[at+1:]), reads|itself)
		}
	}
	revisions, specs := c.afterDashes()
	for _, revision := range revisions {
		if file, ok := c.workTree().fileInRevision(revision); ok {
			c.touch(file, reads|itself)
		} else if revision.Unknown && !revision.opaque() {
			c.run(revision.Text)
		} else if c.exists(revision) {
			specs = append(specs, revision)
		}
	}
	if printsContents(c) {
		c.workTree().touchPathspecs(specs, reads)
	}
	if c.has("--name-only") && c.program == "diff" {
		return prints(c.pathsUnder([]Word{c.git.top()}, false))
	}
	return nil
}

func printsContents(c *call) bool {
	if c.has("-p -u -U -c --patch --unified --cc --patch-with-stat --patch-with-raw --word-diff --color-words --binary --check") {
		return true
	}
	return !among("log shortlog rev-list cherry", c.program) &&
		!c.has("--stat --numstat --shortstat --name-only --name-status --quiet --no-patch")
}

func gitRevParse(c *call) Stream {
	switch line := joined(c.words); {
	case c.git.Dir == "":
	case line == literal("--show-toplevel") && c.git.Tree != "":
		return printsLine(c.git.Tree)
	case line.is("--git-dir --absolute-git-dir"):
		return printsLine(c.git.Dir)
	case line == literal("--abbrev-ref HEAD"):
		return c.git.printsBranch()
	}
	return nil
}

func gitListFiles(c *call) Stream {
	c.index().compare()
	if c.has("-s --stage -t -v --full-name --format --eol --debug") {
		return nil
	}
	roots := literals(".")
	if strings.ContainsAny(joined(c.operands).Text, ":/") {
		roots = []Word{c.git.top()}
	}
	every := len(c.operands) == 0 && !c.has("-d --deleted -i --ignored")
	return func() Word { return c.pathsUnder(roots, every) }
}

func gitGrep(c *call) Stream {
	specs := c.searched()
	if !c.dashes || c.beforeDashes > 0 || c.hasRole(replacesFirst) {
		specs = nil
		revisions, after := c.afterDashes()
		for _, operand := range revisions[min(len(c.operands)-len(c.searched()), len(revisions)):] {
			if file, ok := c.workTree().fileInRevision(operand); ok {
				specs = append(specs, file)
			} else if operand.Unknown || c.exists(operand) {
				specs = append(specs, operand)
			}
		}
		specs = append(specs, after...)
	}
	specs = c.workTree().orHere(specs)
	c.workTree().touchPathspecs(specs, reads|tree)
	if c.has("-l -L --name-only --files-with-matches") {
		return prints(c.pathsUnder([]Word{c.git.top()}, false))
	}
	return nil
}

func gitArchive(c *call) Stream {
	c.workTree().touchPathspecs(c.workTree().orHere(c.afterFirst()), reads|tree)
	return nil
}
