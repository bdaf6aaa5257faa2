package programs

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
)

// maxAliases bounds a chain of git aliases.
const maxAliases = 8

// commandVariables hold commands that git hands to a shell.
const commandVariables = "GIT_EDITOR GIT_SEQUENCE_EDITOR EDITOR VISUAL GIT_PAGER PAGER GIT_EXTERNAL_DIFF GIT_SSH_COMMAND"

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
	c.findRepository()
	c.applyOverrides()
	if !c.operands[0].is("init clone version") {
		c.useRepository()
	}
	words := c.operands
	for range maxAliases {
		if words[0].Unknown {
			c.unknownSubcommand(words[0])
			break
		}
		name := words[0].Text
		if e := findGitSubcommand(name); e != nil {
			return c.gitSubcommand(e, name, words[1:])
		}
		alias, ok := c.setting("alias." + strings.ToLower(name))
		if !ok || strings.TrimSpace(alias.Text) == "" {
			break
		}
		if alias.Unknown || strings.ContainsAny(alias.Text, `!'"\`) || strings.HasPrefix(alias.Text, "-") {
			c.shellAlias(alias, words[1:])
			break
		}
		words = slices.Concat(literals(strings.Fields(alias.Text)...), words[1:])
	}
	c.run(words[0].Text)
	return nil
}

// unknownSubcommand holds back a subcommand that the line computes. It may be clean,
// which needs only the working files, so the jail cannot stop it. A variable of the user's passes.
func (c *call) unknownSubcommand(word Word) {
	if name := strings.Trim(word.Text, `"${}`); strings.Trim(name, nameBytes) != "" || c.sh.Assigned(name) {
		c.sh.Emit(effect.Effect{Kind: effect.Eval, Detail: "git " + word.Text})
	}
}

func findGitSubcommand(name string) *entry {
	for _, table := range gitTables {
		if e := find(table, name); e != nil {
			return e
		}
	}
	return nil
}

func (c *call) gitSubcommand(e *entry, name string, words []Word) Stream {
	sub := &call{sh: c.sh, program: name, name: "git " + name, dir: c.dir, git: c.git, ran: c.ran}
	stdout := sub.analyse(e, words)
	if c.git.changed {
		sub.usesRevisions()
		sub.fireHooks("reference-transaction post-index-change")
	}
	return stdout
}

// shellAlias reads an alias that is a shell command, or that needs a shell's quoting.
func (c *call) shellAlias(alias Word, args []Word) {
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
	c.exec(append(literals("sh", "-c", line+` "$@"`, "git"), args...), nil)
}

// applyOverrides takes in the settings given by -c and by the environment.
func (c *call) applyOverrides() {
	for _, pair := range c.environmentSettings() {
		if c.sh.Assigned("GIT_CONFIG_COUNT") {
			c.override(pair[0], pair[1])
		} else {
			// What the user's own environment sets is as trusted as the user's files.
			c.git.overrides = append(c.git.overrides, setting{key: git.NewKey(pair[0].Text), value: pair[1], text: pair[1].Text})
		}
	}
	for name := range strings.SplitSeq(commandVariables, " ") {
		if !c.sh.Assigned(name) {
			continue
		}
		if line, set := c.sh.Getenv(name); set && !line.Unknown && !isIdleCommand(line) && !line.is("cat") {
			c.script(line)
		}
	}
	for _, f := range c.flags {
		if !among("-c --config-env", f.name) {
			continue
		}
		key, value, assigned := f.value.cut("=")
		switch {
		case !assigned && f.value.Unknown:
			c.run(f.value.Text)
			continue
		case f.name == "--config-env" && !value.Unknown:
			value, _ = c.sh.Getenv(value.Text)
		}
		c.override(literal(key), value)
	}
}

func (c *call) override(name, value Word) {
	key := git.NewKey(name.Text)
	c.git.overrides = append(c.git.overrides, setting{key: key, value: value, text: value.Text})
	switch {
	case name.Unknown:
		c.run("-c " + name.Text)
	case key.Is(git.Plain), key.Section() == "alias":
	case key.Is(git.Command) && isIdleCommand(value), key.Matches("pager.* core.pager") && value.is("cat"),
		key == "core.hookspath" && value.is("/dev/null"):
	case key.Is(git.Command) && !value.Unknown:
		c.run("-c " + name.Text)
		c.script(literal(strings.TrimPrefix(value.Text, "!")))
	default:
		c.run("-c " + name.Text)
	}
}

// isIdleCommand reports whether a value switches a pager, an editor or a helper off.
func isIdleCommand(value Word) bool { return value.is("true false :") || value == Word{} }

// opensEditor reports that git would start the user's editor.
func (c *call) opensEditor() {
	editor, set := c.sh.Getenv("GIT_EDITOR")
	if !set {
		editor, set = c.setting("core.editor")
	}
	if !set || !isIdleCommand(editor) {
		c.runsForRepository("opens an editor")
	}
}

// pathspec is the path that a pathspec names; ok is false for one that excludes.
func (c *call) pathspec(spec Word) (name Word, ok bool) {
	rest, magic := strings.CutPrefix(spec.Text, ":")
	if spec.Unknown || !magic {
		return spec, true
	}
	s := scanner{text: rest}
	words := s.span("/!^")
	if s.accept("(") {
		words, _ = s.delimited(")")
	}
	s.accept(":")
	name = literal(rest[s.pos:])
	switch {
	case strings.ContainsAny(words, "!^") || strings.Contains(words, "exclude"):
		return name, false
	case strings.Contains(words, "/") || strings.Contains(words, "top"):
		return under(c.top(), name), true
	}
	return name, true
}

// touchPathspecs reports what r does to the files that pathspecs match. git acts on links themselves.
func (c *call) touchPathspecs(specs []Word, r role) {
	for _, spec := range specs {
		name, ok := c.pathspec(spec)
		wildcard := strings.IndexAny(name.Text, "*?[")
		switch {
		case !ok:
		case name.Unknown:
			c.touch(name, r|itself)
		case wildcard >= 0 && r.has(tree):
			dir := name.Text[:strings.LastIndex(name.Text[:wildcard], "/")+1]
			c.touchTracked(literal(dir+"."), r|some)
		default:
			c.touchTracked(name, r)
		}
	}
}

// touchTracked reports an effect on what git tracks at a path, which in a directory is not everything.
func (c *call) touchTracked(name Word, r role) {
	switch {
	case !c.isDir(name) || c.isLink(name):
		r &^= tree | some
	case r.has(writes):
		r |= some
	case r.has(reads) && r.has(some):
		r &^= some
	}
	c.touch(name, r|itself)
}

// top is the work tree's root.
func (c *call) top() Word {
	if c.git.Tree == "" {
		return unknown("the work tree")
	}
	return literal(c.git.Tree)
}

// afterDashes splits the operands at "--".
func (c *call) afterDashes() (before, after []Word) {
	if !c.dashes {
		return c.operands, nil
	}
	return c.operands[:c.beforeDashes], c.operands[c.beforeDashes:]
}
