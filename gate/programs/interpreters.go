package programs

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
)

// inlineCode is a flag that stands for the script.
const inlineCode = replacesFirst

// interpreters always run unknown code. Their entries find the script, to which an approval is bound.
var interpreters = []entry{
	{names: "python pypy py", ordered: true, lenient: true, handle: pythonProgram, options: []option{
		{inlineCode, "-c="},
		{inert, "-m= -W= -X="},
		{informs, "--version -V"},
	}},
	{names: "node nodejs tsx ts-node", ordered: true, lenient: true, handle: interpret, options: []option{
		{inlineCode, "-e= --eval= -p= --print= -pe="},
		{inert, "-r= --require= --import= --loader= -C="},
		{reads | loadsDotenv, "--env-file= --env-file-if-exists="},
		{informs, "--version -v"},
	}},
	{names: "deno", does: runs, subcommands: []entry{
		{names: "eval", does: runs},
		{names: "add install", does: addsPackages, handle: nodeInstall},
		{names: "publish", does: publishes, options: dryRun},
	}},
	{names: "perl", does: runs, ordered: true, handle: perlProgram, options: []option{{inlineCode, "-e= -E="}, {inert, "-i? -I= -M? -m? -F? -C? -x? -d?"}}},
	{names: "ruby", does: runs, ordered: true, handle: perlProgram, options: []option{{inlineCode, "-e="}, {inert, "-i? -I= -r= -F? -E="}}},
	{names: "php", does: runs, ordered: true, handle: interpret, options: []option{{inlineCode, "-r="}, {inert, "-d= -S="}}},
	{names: "fish csh tcsh yash nu pwsh", does: runs, ordered: true, options: []option{{shellCode, "-c= --command="}}},
	{names: "osascript", does: runs | changesSystem},
	{names: "sqlite3 duckdb", does: runs, operands: []role{reads, inert}, options: []option{{inert, "-cmd= -separator= -nullvalue= -c="}}},
}

func pythonProgram(c *call) Stream {
	module, chosen := c.value("-m")
	// -m ends python's own flags, and its value may be attached.
	last := slices.IndexFunc(c.words, func(w Word) bool { return w == module || strings.HasSuffix(w.Text, "m"+module.Text) })
	if chosen && last >= 0 && !c.has("-c") {
		return pythonModule(c, module, c.words[last+1:])
	}
	return interpret(c)
}

// pythonModule treats python -m pip as pip.
func pythonModule(c *call, module Word, args []Word) Stream {
	c.run("-m " + module.Text)
	if module.is("pip pipx uv twine poetry pdm hatch flit pipenv") {
		tool := newCall(c.sh, module.Text, module.Text)
		tool.reported = runs
		tool.analyse(find(packageTools, module.Text), args)
	}
	return nil
}

func perlProgram(c *call) Stream {
	if c.has("-n -p") {
		c.touchAll(c.searched(), reads)
	}
	if c.has("-i") {
		c.touchAll(c.searched(), writes)
	}
	return interpret(c)
}

// interpret reports the code that an interpreter is given: inline, on standard input or in a file.
func interpret(c *call) Stream {
	switch script := c.operand(0); {
	case c.hasRole(inlineCode):
		c.run("")
	case len(c.operands) == 0 || script.is("- /dev/stdin"):
		c.run("")
		content(c.sh.Stdin()) // Looking into a file binds an approval to it.
	default:
		c.touch(script, reads)
		file, _ := c.resolve(script)
		c.sh.Emit(effect.Effect{Kind: effect.Run, Path: file, Detail: c.name + " " + script.Text})
		c.input(script)
	}
	return nil
}

var buildTools = []entry{{
	names: "make gmake", does: runs, handle: readsMakefile,
	options: []option{
		{inert, "-j? -l? -I= -o= -W= -O?"},
		{reads, "-f= --file= --makefile="},
		{directory, "-C= --directory="},
		{rehearses, "-n --dry-run --just-print -q --question"},
	},
}}

// readsMakefile looks into the Makefile, so that an approval is bound to it.
func readsMakefile(c *call) Stream {
	for _, file := range append(c.values("-f --file --makefile"), literals("GNUmakefile", "makefile", "Makefile")...) {
		c.input(file)
	}
	return nil
}
