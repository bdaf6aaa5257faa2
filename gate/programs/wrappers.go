package programs

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
)

// wrappers start another command.
var wrappers = []entry{
	{
		names: "env", ordered: true, handle: env,
		options: []option{
			{inert, "-i --ignore-environment -0 --null -v -u= --unset="},
			{directory, "-C= --chdir="},
			{runs, "-P= -a= --argv0="},
			{runs | command, "-S= --split-string="},
		},
	},
	{names: "printenv", lenient: true, handle: printenv},
	{
		names: "xargs", ordered: true, handle: xargs,
		options: []option{
			{inert, "-0 --null -r --no-run-if-empty -t --verbose -x --exit -n= --max-args= -L= -l? --max-lines? -P= " +
				"--max-procs= -s= --max-chars= -I= -J= -i? --replace? -d= --delimiter= -E= -e? -R= -S="},
			{reads, "-a= --arg-file="},
			{runs, "--process-slot-var="},
		},
	},
	{
		names: "timeout", operands: []role{inert, command},
		options: []option{{inert, "-k= --kill-after= -s= --signal= -v --verbose -f --foreground -p --preserve-status"}},
	},
	{
		names: "time", operands: []role{command},
		options: []option{{inert, "-p -v -l -a -q -f= --format= --portability --verbose --append"}, {writes, "-o= --output="}},
	},
	{names: "nice", operands: []role{command}, options: []option{{inert, "-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"}}},
	{names: "nohup setsid chronic unbuffer", operands: []role{command}, options: []option{{inert, "-f --fork -w --wait"}}},
	{names: "busybox toybox", operands: []role{command}},
	{names: "stdbuf", operands: []role{command}, options: []option{{inert, "-i= -o= -e= --input= --output= --error="}}},
	{names: "ionice", operands: []role{command}, options: []option{{inert, "-c= -n= -t --class= --classdata="}, {signals, "-p -P -u --pid"}}},
	{names: "taskset chrt", operands: []role{inert, command}, options: []option{{inert, "-c --cpu-list -b -f -i -o -r"}, {signals, "-p --pid"}}},
	{names: "caffeinate", operands: []role{command}, options: []option{{inert, "-d -i -m -s -u -t= -w="}}},
	{names: "arch", operands: []role{command}, options: []option{{inert, "-arm64 -x86_64"}}},
	{
		names: "flock", operands: []role{writes, command},
		options: []option{
			{inert, "-s -x -e -u -n -o -F --shared --exclusive --unlock --nonblock --close -w= --timeout= --wait= -E= --conflict-exit-code="},
			{shellCode, "-c= --command="},
		},
	},
	{
		names: "watch", ordered: true, handle: watch,
		options: []option{{inert, "-n= --interval= -q= --equexit= -d? --differences? -t -b -e -g -c -p -w --color --no-title -x --exec"}},
	},
	{
		names: "script", does: runs, operands: []role{writes, command},
		options: []option{
			{inert, "-q -e -f -a -t? -m= -E= -o= --logging-format= --echo= --output-limit="},
			{writes, "-I= -O= -B= -T= --log-in= --log-out= --log-io= --log-timing="},
			{shellCode, "-c= --command="},
		},
	},
	{
		names: "strace", does: runs, operands: []role{command},
		options: []option{
			{inert, "-e= -s= -E= -u= -b= -I= -P= -a= -X= -O= -S= -U= --env= --user= --trace= --trace-path= --string-limit="},
			{writes, "-o= --output="},
			{signals, "-p= --attach="},
		},
	},
	{
		names: "ltrace", does: runs, operands: []role{command},
		options: []option{{inert, "-e= -s= -n= -u= -a= -A= -D= -F= -l= -x="}, {writes, "-o= --output="}, {signals, "-p="}},
	},
	{
		names: "valgrind xvfb-run fakeroot prlimit", does: runs, operands: []role{command},
		options: []option{{inert, "-e= -s= -n="}, {writes, "-o="}, {signals, "-p= --pid="}},
	},
	{names: "setarch", does: runs, ordered: true, handle: setarch},
	{
		names: "hyperfine concurrently", does: runs, operands: []role{shellCode},
		options: []option{
			{inert, "-w= -r -n= --warmup= --runs= --names="}, // -r takes no value in concurrently.
			{shellCode, "-p= -s= -c= -C= --prepare= --setup= --cleanup= --conclude= --reference= --teardown="},
		},
	},
	{names: "cross-env", does: runs, ordered: true, handle: env},
	{names: "entr", does: runs, ordered: true, handle: entr},
	{
		names: "parallel", does: runs, ordered: true, handle: parallel,
		options: []option{
			{inert, "-q --quote -j= -n= -N= -P= -I= --jobs= --halt= --joblog= --timeout= --colsep= " +
				"--max-args= --max-replace-args= --tmpdir= --delay= --retries= --tagstring= --env= --load= --memfree= --nice="},
			{reads, "-a= --arg-file="},
			{writes, "--results="},
			{rehearses, "--dry-run"},
		},
	},
	{names: "direnv", does: runs, subcommands: []entry{
		{names: "exec", does: runs, operands: []role{inert, command}},
		{names: "allow permit grant", does: configuresCode},
	}},
}

// env reads assignments, then starts a command or prints the environment.
func env(c *call) Stream {
	words := slices.Concat(c.values("-S --split-string"), c.operands)
	if split, ok := c.value("-S --split-string"); split.Unknown {
		// As in a script, the known words are judged and the rest is left to the jail.
		c.script(literal("env " + splitString(c, split.sample()) + " " + spelled(c.operands...)))
	} else if ok {
		c.execLine("env "+splitString(c, split.Text), c.operands)
		return nil
	}
	if c.operand(0).is("-") {
		words = words[1:]
	}
	added := map[string]Word{}
	for ; len(words) > 0; words = words[1:] {
		name, value, ok := words[0].cut("=")
		if !ok {
			break
		}
		added[name] = value
	}
	if len(words) == 0 {
		if !c.has("-i --ignore-environment -S --split-string") {
			c.does(showsEnvironment, "")
		}
		return nil
	}
	// The command would not see the variables that the analysis sees.
	if c.has("-i --ignore-environment -u --unset") || c.operand(0).is("-") {
		c.run("with variables removed")
	}
	return c.sh.Exec(Command{Argv: words, Dir: c.dir, Env: added, Stdin: c.sh.Stdin()})
}

func printenv(c *call) Stream {
	if len(c.operands) == 0 {
		c.does(showsEnvironment, "")
	}
	for _, name := range c.operands {
		c.showVariable(name)
	}
	if len(c.operands) != 1 || c.operands[0].Unknown {
		return nil
	}
	return func() Word {
		value, _ := c.sh.Getenv(c.operands[0].Text)
		return value
	}
}

// showVariable reports the use of a variable; an unknown name may be any.
func (c *call) showVariable(name Word) {
	shown := effect.Effect{Kind: effect.ShowVariable, Detail: c.name}
	if !name.Unknown {
		shown.Name = name.Text
	}
	c.sh.Emit(shown)
}

func watch(c *call) Stream {
	argv := c.operands
	if !c.has("-x --exec") {
		argv = append(literals("sh", "-c"), asCode(argv))
	}
	for range turns {
		c.exec(argv, nil)
	}
	return nil
}

// setarch takes an architecture only as its first word. None of its flags has a value.
func setarch(c *call) Stream {
	argv := c.operands
	if len(c.flags) == 0 && c.unlisted == "" && len(argv) > 0 {
		argv = argv[1:]
	}
	for len(argv) > 0 && strings.HasPrefix(argv[0].start(), "-") {
		argv = argv[1:]
	}
	return c.exec(argv, c.sh.Stdin())
}

func entr(c *call) Stream {
	if c.has("-s") {
		c.script(c.operand(0))
		return nil
	}
	return c.exec(c.operands, c.sh.Stdin())
}
