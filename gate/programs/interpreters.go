package programs

import "strings"

// interpreters always run unknown code. Their entries find the script, to which an approval is bound.
var interpreters = []entry{
	{names: "python pypy py", ordered: true, lenient: true, handle: pythonProgram, options: []option{
		{inert, "-c= -m= -W= -X="},
		{informs, "--version -V"},
	}},
	{names: "node nodejs tsx ts-node", ordered: true, lenient: true, handle: nodeProgram, options: []option{
		{inert, "-e= --eval= -p= --print= -pe= -r= --require= --import= --loader= -C="},
		{reads | loadsDotenv, "--env-file= --env-file-if-exists="},
		{informs, "--version -v"},
	}},
	{names: "deno", does: runs, subcommands: []entry{
		{names: "eval", does: runs},
		{names: "add install", does: addsPackages, handle: nodeInstall},
		{names: "publish", does: publishes, options: dryRun},
	}},
	{names: "perl", does: runs, ordered: true, handle: perlProgram, options: []option{{inert, "-e= -E= -i? -I= -M? -m? -F? -C? -x? -d?"}}},
	{names: "ruby", does: runs, ordered: true, handle: perlProgram, options: []option{{inert, "-e= -i? -I= -r= -F? -E="}}},
	{names: "php", does: runs, ordered: true, handle: phpProgram, options: []option{{inert, "-r= -d= -S="}}},
	{names: "fish csh tcsh yash nu pwsh", does: runs, ordered: true, options: []option{{shellCode, "-c= --command="}}},
	{names: "osascript", does: runs | changesSystem},
	{names: "sqlite3 duckdb", does: runs, operands: []role{reads, inert}, options: []option{{inert, "-cmd= -separator= -nullvalue= -c="}}},
}

func pythonProgram(c *call) Stream {
	// -c and -m end python's own flags.
	for i, word := range c.words {
		if module, chosen := c.value("-m"); chosen && (word == module || strings.HasSuffix(word.Text, "m"+module.Text)) && !c.has("-c") {
			return c.pythonModule(module, c.words[i+1:])
		}
	}
	c.interpret(c.has("-c"))
	return nil
}

// pythonModule treats python -m pip as pip.
func (c *call) pythonModule(module Word, args []Word) Stream {
	c.run("-m " + module.Text)
	if module.is("pip pipx uv twine poetry pdm hatch flit pipenv") {
		tool := &call{sh: c.sh, program: module.Text, name: module.Text, ran: true}
		tool.analyse(find(packageTools, module.Text), args)
	}
	return nil
}

func nodeProgram(c *call) Stream {
	c.interpret(c.has("-e --eval -p --print -pe"))
	return nil
}

func perlProgram(c *call) Stream {
	files := c.operands
	if c.interpret(c.has("-e -E")); !c.has("-e -E") {
		files = c.afterFirst()
	}
	if c.has("-n -p") {
		c.touchAll(files, reads)
	}
	if c.has("-i") {
		c.touchAll(files, writes)
	}
	return nil
}

func phpProgram(c *call) Stream {
	c.interpret(c.has("-r"))
	return nil
}

// interpret reports the code that an interpreter is given: inline, on standard input or in a file.
func (c *call) interpret(inline bool) {
	switch script := c.operand(0); {
	case inline:
		c.run("")
	case len(c.operands) == 0 || script.is("- /dev/stdin"):
		c.run("")
		content(c.sh.Stdin()) // Looking into a file binds an approval to it.
	default:
		c.runFile(script)
		c.input(script)
	}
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
