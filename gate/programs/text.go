package programs

import (
	"path"
	"strings"
)

// textTools read files and print. A flag that takes a value in GNU's version
// but none in BSD's, or the reverse, is listed as a switch: its value is then
// taken for a file, which errs on the safe side.
var textTools = []entry{
	{names: "cat", lenient: true, operands: []role{reads}, handle: concatenate},
	{
		names: "head tail", lenient: true, operands: []role{reads}, handle: selectLines,
		options: []option{{inert, "-n= --lines= -c= --bytes= -s= --sleep-interval= --pid="}},
	},
	{names: "wc", lenient: true, operands: []role{reads}, options: []option{{reads | runs, "--files0-from="}}},
	{
		names: "sed", handle: sed,
		options: []option{
			{inert, "-n --quiet --silent -E -r --regexp-extended -s --separate -u --unbuffered -z --null-data " +
				"--posix --debug --sandbox --follow-symlinks -b --binary -e= --expression= -i? -I? --in-place? --line-length="},
			{reads, "-f= --file="},
		},
	},
	{
		names: "awk gawk mawk nawk", ordered: true, handle: awk,
		options: []option{
			{inert, "-F= --field-separator= -v= --assign= -e= --source= -b --posix --traditional --re-interval --csv --sandbox"},
			{reads, "-f= --file="},
			{runs, "-i= --include= -l= --load= -W= -E= --exec="},
		},
	},
	{
		names: "sort", operands: []role{reads}, handle: selectLines,
		options: []option{
			{inert, "-b -c -C -d -f -g -h -i -m -M -n -r -R -s -u -V -z -k= -t= -S= --key= --field-separator= " +
				"--buffer-size= --parallel= --sort= --check? --unique --reverse --stable --merge --numeric-sort " +
				"--human-numeric-sort --general-numeric-sort --version-sort --month-sort --random-sort --ignore-case " +
				"--ignore-leading-blanks --dictionary-order --zero-terminated"},
			{writes, "-o= --output="},
			{writes | some, "-T= --temporary-directory="},
			{reads, "--random-source="},
			{reads | runs, "--files0-from="},
			{shellCode, "--compress-program="},
		},
	},
	{
		names: "uniq", operands: []role{reads, writes}, handle: selectLines,
		options: []option{{inert, "-c -d -D -i -u -z -f= -s= -w= --count --repeated --all-repeated? --group? --unique " +
			"--ignore-case --zero-terminated --skip-fields= --skip-chars= --check-chars="}},
	},
	{
		names: "cut", lenient: true, operands: []role{reads},
		options: []option{{inert, "-b= -c= -d= -f= --bytes= --characters= --delimiter= --fields= --output-delimiter="}},
	},
	{names: "tr seq yes expr factor sleep cal numfmt", lenient: true},
	{
		names: "tee", operands: []role{writes}, handle: tee,
		options: []option{{inert, "-a --append -i --ignore-interrupts -p --output-error?"}},
	},
	{
		names: "jq gojq", lenient: true, handle: jq,
		options: []option{
			{inert, "--arg== --argjson== --indent= --args --jsonargs --slurp"},
			{reads, "--slurpfile== --rawfile== --argfile=="},
			{runs, "-f --from-file -L= --library-path= --run-tests"},
		},
	},
	{
		names: "nl", lenient: true, operands: []role{reads},
		options: []option{{inert, "-b= -d= -f= -h= -i= -l= -n= -s= -v= -w="}},
	},
	{names: "tac", lenient: true, operands: []role{reads}, options: []option{{inert, "-s= --separator="}}, handle: selectLines},
	{names: "paste", lenient: true, operands: []role{reads}, options: []option{{inert, "-d= --delimiters="}}},
	{names: "join", lenient: true, operands: []role{reads}, options: []option{{inert, "-t= -e= -o= -1= -2= -j= -a= -v="}}},
	{names: "column", lenient: true, operands: []role{reads}, options: []option{{inert, "-s= -c= -o= --separator="}}},
	{names: "od", lenient: true, operands: []role{reads}, options: []option{{inert, "-A= -j= -N= -t="}}},
	{
		names: "hexdump hd", lenient: true, operands: []role{reads},
		options: []option{{inert, "-e= -n= -s="}, {reads, "-f= --format-file="}},
	},
	{names: "strings", lenient: true, operands: []role{reads | atFile}, options: []option{{inert, "-n= -t= -e="}}},
	{names: "rev comm fold fmt expand unexpand pr tsort cmp look col", lenient: true, operands: []role{reads}},
	{names: "zcat bzcat xzcat", lenient: true, operands: []role{reads}, options: []option{{recursive | throughLinks, "-r --recursive"}}},
	{
		names: "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum cksum sum md5", lenient: true,
		operands: []role{reads},
		// A list of sums names further files.
		options: []option{{inert, "-a= --algorithm="}, {runs, "-c --check"}},
	},
	{
		names: "diff", lenient: true, operands: []role{reads | tree | throughLinks},
		options: []option{
			{inert, "-C= -U= -W= -x= -I= -F= -L= -S= -D= --exclude= --label= --width= --ignore-matching-lines="},
			{reads | tree | throughLinks, "--from-file= --to-file= -X= --exclude-from="},
			{runs, "-l --paginate"},
		},
	},
	{
		names: "xxd", operands: []role{reads, writes},
		options: []option{{inert, "-a -b -C -d -e -E -i -p -ps -r -u -c= -g= -l= -o= -s= -n= -cols= -len= -seek= -plain"}},
	},
	{
		names: "base64 base32 basenc", operands: []role{reads},
		options: []option{
			{inert, "-d -D --decode -i --ignore-garbage -w= --wrap= -b= --base64 --base64url --base32 --base16"},
			{reads, "--input="},
			{writes, "-o= --output="},
		},
	},
	{
		names: "iconv", operands: []role{reads},
		options: []option{{inert, "-c -s -l --list -f= -t= --from-code= --to-code="}, {writes, "-o= --output="}},
	},
	{
		names: "shuf", operands: []role{reads},
		options: []option{
			{inert, "-e --echo -r -z -i= --input-range= -n= --head-count="},
			{reads, "--random-source="},
			{writes, "-o= --output="},
		},
	},
	{
		names: "split", operands: []role{reads, writes}, does: runs,
		options: []option{{inert, "-a= -b= -C= -l= -n= -t= --bytes= --lines= --number="}, {shellCode, "--filter="}},
	},
	{
		names: "patch", operands: []role{writes, reads}, handle: patch,
		options: []option{
			{inert, "-p= --strip= -F= -z= -B= -V= -D= -R --reverse"},
			{reads, "-i= --input="},
			{writes, "-o= --output= -r= --reject-file="},
			{directory, "-d= --directory="},
			{rehearses, "--dry-run"},
		},
		// A patch names its own files.
		does: runs,
	},
	{names: "dos2unix unix2dos", operands: []role{reads | writes}, options: []option{{inert, "-k -q -f -v"}}},
	// These can be told, by a flag or a settings file, to run other programs.
	{names: "less more most bat batcat zless zmore sdiff diff3 colordiff", does: runs, operands: []role{reads}},
	{names: "vi vim nvim view ex ed nano emacs", does: runs, operands: []role{reads | writes}, options: []option{{inert, "-c= --cmd= -u= --eval="}}},
	{
		names: "yq", does: runs, operands: []role{inert, reads}, handle: editsInPlace,
		options: []option{{inert, "-i --inplace --in-place -o= -p= -I= --arg=="}},
	},
	{names: "envsubst", does: runs},
	{names: "basename", lenient: true, handle: basename},
	{names: "dirname", lenient: true, handle: dirname},
}

// concatenate prints small files, or passes on its input.
func concatenate(c *call) Stream {
	if len(c.flags) > 0 {
		return nil
	}
	if len(c.operands) == 0 {
		return c.sh.Stdin()
	}
	return func() Word {
		if len(c.operands) > 1 {
			c.run("") // Two of them may be the same pipe, which is empty the second time.
		}
		var all strings.Builder
		for _, file := range c.operands {
			text := c.input(file)
			if text.Unknown {
				return unknown("the contents of " + file.Text)
			}
			all.WriteString(text.Text)
		}
		return literal(all.String())
	}
}

// selectLines prints some of its input's lines, so paths stay under their directory.
func selectLines(c *call) Stream {
	if len(c.operands) > 0 || c.has("-c --bytes --count") {
		return nil
	}
	return sameLines(c, among("sort uniq tac", c.program))
}

// sameLines is a stream of whole lines from the input; all says that none is dropped.
func sameLines(c *call, all bool) Stream {
	return func() Word {
		lines := content(c.sh.Stdin())
		if lines.Beneath == "" {
			return unknown("the output of " + c.name)
		}
		lines.Every = lines.Every && all
		return lines
	}
}

func tee(c *call) Stream {
	if !c.has("-a --append") {
		for _, file := range c.operands {
			c.sh.Wrote(file, c.sh.Stdin())
		}
	}
	return c.sh.Stdin()
}

// patch may be fed what git diff prints; in reverse, that discards the changes.
func patch(c *call) Stream {
	file, named := c.value("-i --input")
	if !named {
		file = c.operand(1)
	}
	if c.has("-R --reverse") && c.input(file).Unknown {
		c.does(discards, "--reverse")
	}
	return writesSomeHere(c)
}

// writesSomeHere is for programs that choose for themselves which files to write.
func writesSomeHere(c *call) Stream {
	c.touch(literal("."), writes|some)
	return nil
}

// editsInPlace writes the files after the first operand when told to.
func editsInPlace(c *call) Stream {
	if c.has("-i --inplace --in-place") {
		c.touchAll(c.afterFirst(), writes)
	}
	return nil
}

func basename(c *call) Stream {
	name, suffix := c.operand(0), c.operand(1)
	if len(c.flags) > 0 || name.Unknown || suffix.Unknown || name.Text == "" {
		return nil
	}
	base := path.Base(name.Text)
	if base != suffix.Text {
		base = strings.TrimSuffix(base, suffix.Text)
	}
	return printsLine(base)
}

// dirname works on the text alone; path.Dir would also fold "..".
func dirname(c *call) Stream {
	name := c.operand(0)
	if len(c.flags) > 0 || len(c.operands) != 1 || name.Unknown {
		return nil
	}
	dir, _ := path.Split(strings.TrimRight(name.Text, "/"))
	switch dir = strings.TrimRight(dir, "/"); {
	case dir != "":
		return printsLine(dir)
	case path.IsAbs(name.Text):
		return printsLine("/")
	}
	return printsLine(".")
}
