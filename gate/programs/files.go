package programs

import (
	"path"
	"slices"
	"strings"
)

// fileTools list, make, move and remove files.
var fileTools = []entry{
	{
		names: "ls dir vdir", lenient: true, operands: []role{inert}, implied: ".", handle: listNames,
		options: []option{
			{recursive, "-R --recursive"},
			{dereferences, "-L -H --dereference --dereference-command-line"},
			{inert, "--ignore= --hide= --sort= --time= --time-style= --format="},
		},
	},
	{
		names: "mkdir", operands: []role{writes | itself | folder},
		options: []option{{inert, "-p --parents -v --verbose -m= --mode="}},
	},
	{
		names: "rm", operands: []role{deletes | itself},
		options: []option{
			{recursive, "-r -R --recursive"},
			{inert, "-f --force -i -I --interactive? -d --dir -v --verbose -P -x --one-file-system --preserve-root? --no-preserve-root"},
		},
	},
	{
		names: "rmdir unlink", operands: []role{deletes | itself},
		options: []option{{inert, "-v --verbose --ignore-fail-on-non-empty"}, {runs, "-p --parents"}},
	},
	{names: "trash trash-put rimraf del-cli srm", does: runs, operands: []role{deletes | tree | itself}},
	{
		names: "shred", operands: []role{writes | deletes},
		options: []option{{inert, "-f -u -v -x -z -n= -s= --force --remove? --zero --iterations= --size="}},
	},
	{
		names: "touch", operands: []role{writes},
		options: []option{{inert, "-a -c -f -m --no-create -d= --date= -t= --time="}, {lists, "-r= --reference="}},
	},
	{
		names: "truncate", operands: []role{writes},
		options: []option{{inert, "-c -o --no-create -s= --size="}, {lists, "-r= --reference="}},
	},
	{names: "fallocate mkfifo", operands: []role{writes}, options: []option{{inert, "-l= --length= -m= --mode="}}},
	{
		names: "cp", handle: copyFiles,
		options: []option{
			{inert, "-f --force -i -n --no-clobber -p --preserve? --no-preserve= -u --update? -v --verbose -x -c -X " +
				"--reflink? --sparse= --interactive --one-file-system --remove-destination -d -P --no-dereference -H -L --dereference -l --link -s --symbolic-link " +
				"-T --no-target-directory -t= --target-directory="},
			{recursive, "-r -R --recursive -a --archive"},
		},
	},
	{
		names: "mv", does: altersNodes, handle: moveFiles,
		options: []option{{inert, "-f --force -i --interactive -n --no-clobber -u --update? -v --verbose " +
			"-T --no-target-directory -t= --target-directory="}},
	},
	{
		names: "ln link", does: altersNodes, handle: linkFiles,
		options: []option{{inert, "-s --symbolic -f --force -i -n -h --no-dereference -r --relative -v --verbose -L -P " +
			"-T --no-target-directory -t= --target-directory="}},
	},
	{
		names: "install", does: altersNodes, handle: installFiles,
		options: []option{
			{inert, "-c -C -d --directory -D -p -v -m= --mode= -o= --owner= -g= --group= -T -t= --target-directory="},
			{shellCode, "--strip-program="},
		},
	},
	{
		names: "chmod", does: altersNodes, operands: []role{inert, writes | rights},
		options: []option{
			{inert, "-c -f -v --changes --silent --quiet --verbose"},
			{recursive, "-R --recursive"},
			// A mode that takes rights away looks like a flag.
			{replacesFirst, "-r? -w? -x? -X? -s? -t?"},
			{replacesFirst | lists, "--reference="},
		},
	},
	{
		names: "chown chgrp chflags", does: altersNodes, operands: []role{inert, writes | rights},
		options: []option{
			{inert, "-c -f -v --changes --silent --quiet --verbose"},
			{recursive, "-R --recursive"},
			{replacesFirst | lists, "--reference="},
		},
	},
	{names: "chattr setfacl setfattr", does: runs, operands: []role{writes}, options: []option{{inert, "-m= -x= -n= -v="}, {recursive, "-R"}}},
	{names: "dd", handle: dd},
	{
		names: "stat", lenient: true, operands: []role{lists | itself},
		options: []option{{inert, "-c= --format= --printf="}, {dereferences, "-L --dereference"}},
	},
	{
		names: "du", lenient: true, operands: []role{lists | tree | itself}, implied: ".",
		options: []option{
			{dereferences, "-L -H -D --dereference --dereference-args"},
			{inert, "-d= --max-depth= -B= --block-size= -t= --threshold= --exclude="},
			{reads | runs, "--files0-from= -X= --exclude-from="},
		},
	},
	{
		names: "file", operands: []role{reads | itself},
		options: []option{
			{inert, "-b --brief -i -I --mime --mime-type --mime-encoding -h -k -N -s -F="},
			{dereferences, "-L --dereference"},
			{reads | runs, "-f= --files-from= -m="},
		},
	},
	{names: "realpath readlink", lenient: true, operands: []role{lists | itself}, options: []option{{inert, "--relative-to= --relative-base="}}, handle: realPath},
	{
		names: "mktemp", does: runs, handle: makeTemporary,
		options: []option{{inert, "-d --directory -q -u -t --suffix= -p= --tmpdir?"}},
	},
}

// listNames gives no paths for another directory, since ls prints bare names.
func listNames(c *call) Stream {
	how, namesOnly := lists|c.extent(), c.has("-d --directory")
	if c.has("-l -d -F --directory") && !c.hasRole(dereferences) {
		how |= itself
	}
	for _, operand := range c.operands {
		if namesOnly && !operand.Unknown && operand.Text != "/" {
			operand.Text = strings.TrimSuffix(operand.Text, "/")
		}
		c.touch(operand, how)
	}
	plain := len(c.flags) == 0 || c.unlisted != "" && !c.has("-l -g -o -n -s -i -m -R -F -Q --recursive --format")
	if !plain {
		return nil
	}
	return func() Word {
		switch {
		case len(c.operands) == 1 && c.operands[0].is(". ./") && !c.has("-d"):
			return c.pathsUnder(c.operands, true)
		case c.has("-d") || !slices.ContainsFunc(c.operands, c.isDir):
			return joinedBy(append(c.operands, Word{}), "\n")
		}
		return unknown("the output of ls")
	}
}

func dd(c *call) Stream {
	for _, operand := range c.operands {
		switch key, value, ok := operand.cut("="); {
		case !ok:
			c.run(operand.Text)
		case key == "if":
			c.touch(value, reads)
		case key == "of":
			c.touch(value, writes)
		}
	}
	return nil
}

func realPath(c *call) Stream {
	resolves := len(c.flags) == 0 && c.program != "readlink" || len(c.flags) == 1 && c.has("-f -e -m")
	resolved, ok := c.resolve(c.operand(0))
	if !resolves || !ok || len(c.operands) != 1 {
		return nil
	}
	return printsLine(resolved)
}

// makeTemporary prints a path in the jail's own temporary directory, unless it is told another.
func makeTemporary(c *call) Stream {
	dir, placed := c.value("-p --tmpdir")
	if template := c.operand(0); !placed && template.Text != "" && !c.has("-t --tmpdir") {
		dir, placed = template, true
		if !template.Unknown {
			dir = literal(path.Dir(template.Text))
		}
	}
	if !placed || dir.is("/tmp /tmp/") {
		return prints(Word{Text: "$(mktemp)", Unknown: true, Single: true, Scratch: true})
	}
	c.touch(dir, writes|some)
	return prints(c.pathsUnder([]Word{dir}, false))
}
