package programs

import "strings"

// interpreters always run unknown code. Their entries find that code, so that what it plainly does can be read.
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
		{names: "eval", does: runs, handle: denoEval},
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
	if code := c.values("-c"); len(code) > 0 {
		c.interpret(python, code[:1])
	} else {
		c.interpret(python, nil)
	}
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
	code := c.values("-e --eval -p --print -pe")
	if len(code) == 1 && code[0].is("-e") {
		code = []Word{c.operand(0)}
	}
	c.interpret(javaScript, code)
	return nil
}

func denoEval(c *call) Stream {
	c.readCode(javaScript, c.operand(0))
	return nil
}

func perlProgram(c *call) Stream {
	code := c.values("-e -E")
	c.interpret(perl, code)
	files := c.operands
	if len(code) == 0 {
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
	c.interpret(perl, c.values("-r"))
	return nil
}

// interpret reads the code that an interpreter is given: inline, on standard input or in a file.
func (c *call) interpret(lang language, inline []Word) {
	switch script := c.operand(0); {
	case len(inline) > 0:
		c.run("")
		c.readCode(lang, joinedBy(inline, "\n"))
	case len(c.operands) == 0 || script.is("- /dev/stdin"):
		c.run("")
		c.readCode(lang, content(c.sh.Stdin()))
	default:
		c.runFile(script)
		// A file has branches that this call may never take, so only its deletes count.
		if code := c.input(script); !code.Unknown {
			(&codeReader{call: c, lang: lang, deletesOnly: true}).read(code.Text)
		}
	}
}
