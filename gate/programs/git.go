package programs

import (
	"slices"
	"strings"
)

// maxAliases bounds a chain of git aliases.
const maxAliases = 8

// gitProgram holds git's own flags, which its subcommands do not share.
var gitProgram = []entry{{
	names: "git", ordered: true, handle: gitCommand,
	options: []option{
		{inert, "-c= --config-env= --git-dir= --work-tree= --namespace= --bare -P --no-pager -p --paginate --no-optional-locks " +
			"--no-replace-objects --literal-pathspecs --glob-pathspecs --noglob-pathspecs --no-advice --no-lazy-fetch"},
		{directory, "-C="},
		{informs, "--version -v --help -h"},
	},
}}

// gitTables holds git's subcommands.
var gitTables = [...][]entry{gitReaders, gitWriters, gitRemoteCommands}

func gitCommand(c *call) Stream {
	if len(c.operands) == 0 {
		return nil
	}
	findRepository(c)
	c.git.config.applyOverrides()
	if !c.operands[0].is("init clone version") {
		c.git.use()
	}
	words := c.operands
	for range maxAliases {
		if words[0].Unknown {
			break
		}
		name := words[0].Text
		if e := findGitSubcommand(name); e != nil {
			return gitSubcommand(c, e, name, words[1:])
		}
		alias, ok := c.git.config.get("alias." + strings.ToLower(name))
		if !ok || strings.TrimSpace(alias.Text) == "" {
			break
		}
		if alias.Unknown || strings.ContainsAny(alias.Text, `!'"\`) || strings.HasPrefix(alias.Text, "-") {
			shellAlias(c, alias, words[1:])
			break
		}
		words = slices.Concat(literals(strings.Fields(alias.Text)...), words[1:])
	}
	c.run(words[0].Text)
	return nil
}

func findGitSubcommand(name string) *entry {
	for _, table := range gitTables {
		if e := find(table, name); e != nil {
			return e
		}
	}
	return nil
}

// gitSubcommand goes on with the call as that of a subcommand, which has flags of its own.
func gitSubcommand(c *call, e *entry, name string, words []Word) Stream {
	c.program, c.name, c.arguments = name, "git "+name, arguments{}
	stdout := c.analyse(e, words)
	if c.reported.has(changesRepository) {
		usesRevisions(c)
		c.git.fireHooks("reference-transaction post-index-change")
	}
	return stdout
}

// shellAlias reads an alias that is a shell command, or that needs a shell's quoting.
func shellAlias(c *call, alias Word, args []Word) {
	c.run("alias")
	if alias.Unknown {
		return
	}
	line, isShell := strings.CutPrefix(alias.Text, "!")
	if !isShell {
		line = "git " + line
	} else if c.git.Tree != "" {
		c.moveTo(literal(c.git.Tree))
	}
	c.execLine(line, args)
}
