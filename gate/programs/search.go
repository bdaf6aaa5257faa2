package programs

import "strings"

// searchTools walk directories.
var searchTools = []entry{
	{
		names: "grep egrep fgrep zgrep", lenient: true, operands: []role{inert, reads}, handle: grep,
		options: []option{
			{inert, "-A= -B= -C= -m= -D= -d= --after-context= --before-context= --context? --max-count= --include= " +
				"--exclude= --exclude-dir= --label= --binary --binary-files= --devices= --directories= --group-separator= " +
				"--files-with-matches --files-without-match"},
			{replacesFirst, "-e= --regexp="},
			{replacesFirst | reads, "-f= --file="},
			{reads, "--exclude-from="},
			{recursive, "-r --recursive"},
			{recursive | throughLinks, "-R --dereference-recursive -S"},
		},
	},
	{
		names: "rg", lenient: true, operands: []role{inert, inert}, handle: ripgrep,
		options: []option{
			{inert, "-A= -B= -C= -m= -M= -g= -t= -T= -j= -r= -E= -d= --after-context= --before-context= --context= " +
				"--max-count= --max-columns= --max-depth= --maxdepth= --max-filesize= --glob= --iglob= --type= --type-not= " +
				"--type-add= --type-clear= --threads= --replace= --encoding= --engine= --color= --colors= --sort= --sortr= " +
				"--context-separator= --path-separator= --field-match-separator= --field-context-separator= --pre-glob= --ignore"},
			{replacesFirst, "-e= --regexp= --files --type-list"},
			{replacesFirst | reads, "-f= --file="},
			{reads, "--ignore-file="},
			{shellCode, "--pre= --hostname-bin="},
			{runs, "-z --search-zip"},
			{informs, "--version -V"},
		},
	},
	{names: "ag ack ugrep ug", does: runs, operands: []role{inert, reads | tree}, implied: "."},
	{names: "find", ordered: true, lenient: true, handle: findFiles},
	{
		names: "fd fdfind", lenient: true, operands: []role{inert, lists | tree}, implied: ".", handle: fd,
		options: []option{
			{inert, "-e= -t= -d= -E= -S= -c= -j= -o= --extension= --type= --max-depth= --min-depth= --exact-depth= --exclude= " +
				"--size= --color= --threads= --owner= --changed-within= --changed-before= --max-results= --and="},
			{runs | command, "-x -X --exec --exec-batch"},
			{runs, "-l --list-details -C= --base-directory= --format= --path-separator="},
			{lists | tree | runs, "--search-path="},
			{reads, "--ignore-file="},
		},
	},
	{
		names: "tree", lenient: true, operands: []role{lists | tree}, implied: ".", handle: listTree,
		options: []option{
			{inert, "-L= -P= -I= --filelimit= --charset= --sort= --timefmt="},
			{writes, "-o="},
			{runs, "-R --fromfile --fromtabfile --infofile --gitfile --hintro --houtro"},
		},
	},
}

// listTree distrusts a cluster with a value in it: tree takes that from the next word, not from the rest.
func listTree(c *call) Stream {
	for _, word := range c.words {
		if text := word.start(); len(text) > 2 && text[0] == '-' && text[1] != '-' && strings.ContainsAny(text[:len(text)-1], "LPIo") {
			c.run(text)
		}
	}
	return nil
}

func grep(c *call) Stream {
	files := c.searched()
	mode, told := c.value("-d --directories")
	descends := c.hasRole(recursive) || told && !mode.is("read skip")
	if descends && len(files) == 0 {
		files = literals(".")
	}
	if descends && (told || len(c.searched()) == 0) {
		c.touchAll(files, reads|tree|c.extent())
	}
	return searchOutput(c, files, c.has("-l -L --files-with-matches --files-without-match"))
}

// searchOutput is what a search prints: names of files, or lines of its input.
func searchOutput(c *call, files []Word, names bool) Stream {
	switch {
	case names && len(files) > 0:
		return func() Word { return c.pathsUnder(files, false) }
	case len(files) > 0:
		return nil
	}
	for _, f := range c.flags {
		if !among("-v -i -E -F -w -x -e -z", f.name) {
			return nil
		}
	}
	// Leaving out a few names, as -v does, still leaves nearly all.
	return sameLines(c, c.has("-v"))
}

func ripgrep(c *call) Stream {
	how := reads | tree
	if c.has("--files") {
		how = lists | tree
	}
	if c.has("-L --follow") {
		how |= throughLinks
	}
	files := c.searched()
	if len(files) == 0 && (!c.sh.Piped() || c.has("--files -f --file")) {
		files = literals(".")
	}
	c.touchAll(files, how)
	if how.has(throughLinks) {
		return nil
	}
	return searchOutput(c, files, c.has("-l --files --files-with-matches --files-without-match"))
}

// fd prints paths under its operands, unless it is told to follow links or to run a command.
func fd(c *call) Stream {
	roots := c.afterFirst()
	if len(roots) == 0 { // It was given no pattern either.
		roots = literals(".")
		c.touchAll(roots, lists|tree)
	}
	for _, argv := range c.started {
		c.scriptFor(spelled(argv...), c.pathsUnder(roots, false))
	}
	if c.hasRole(runs) || c.has("-L --follow") {
		return nil
	}
	every := strings.Trim(c.operand(0).Text, ".*^") == "" && !c.has("-e --extension -S --size")
	return prints(c.pathsUnder(roots, every))
}
