package programs

import (
	"cmp"
	"path"
	"strings"
)

// archivers pack and unpack files. What an archive holds is not read, so unpacking writes Some files.
var archivers = []entry{
	{names: "tar bsdtar", ordered: true, lenient: true, handle: tar},
	{
		names: "unzip", handle: unzip,
		options: []option{{inert, "-l -v -t -p -c -Z -1 -q -o -n -j -u -a -x -d= -P="}},
	},
	{names: "zipinfo", lenient: true, operands: []role{reads, inert}},
	{
		names: "zip", operands: []role{writes, reads},
		options: []option{
			{inert, "-q -v -j -u -X -y -0 -1 -2 -3 -4 -5 -6 -7 -8 -9 -x= -i= -P="},
			{recursive | throughLinks, "-r --recurse-paths"},
			{writes, "-O= --out="},
			{runs, "-m --move"},
			{shellCode, "-TT= --unzip-command="},
		},
	},
	{
		names: "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd pigz", operands: []role{reads}, handle: compress,
		options: []option{
			{inert, "-c --stdout -d --decompress -k --keep -f --force -l --list -t --test -q --quiet -v --verbose -n --no-name -z -T= --best --fast " +
				"-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"},
			{recursive | runs, "-r --recursive"},
			{writes, "-o="},
		},
	},
	{names: "7z 7za 7zz", does: runs, operands: []role{inert, reads | tree}},
}

var tarOptions = []option{
	{inert, "-c --create -x --extract --get -t --list -r --append -u --update -d --diff -v --verbose -z --gzip -j --bzip2 -J --xz " +
		"--zstd -a --auto-compress -p -k -m -o -O --to-stdout -f= --file= -C= --directory= --exclude= --exclude-vcs " +
		"--strip-components= --wildcards --no-same-owner --numeric-owner --owner= --group= --mtime= --sort= --format= " +
		"-h --dereference --remove-files --no-xattrs -b= --checkpoint?"},
	{reads, "-X= --exclude-from="},
	{reads | runs, "-T= --files-from="},
	{writes, "--index-file= -g= --listed-incremental="},
	{shellCode, "-I= --use-compress-program= --to-command= -F= --info-script= --rsh-command="},
	{runs, "--checkpoint-action= --transform= -P --absolute-names"},
}

// tar reads its words in order, since -C moves the operands that follow it.
func tar(c *call) Stream {
	c.arguments = arguments{}
	var members []Word
	dir := literal(".")
	for words, moves := tarWords(c.words), 0; ; words = words[1:] {
		words = c.read(words, tarOptions, true)
		for _, next := range c.values("-C --directory")[moves:] {
			dir, moves = under(dir, next), moves+1
		}
		if len(words) == 0 {
			break
		}
		members = append(members, under(dir, words[0]))
	}
	c.apply(&entry{})
	archive, _ := c.value("-f --file")
	if isRemote(archive) {
		c.reach(archive, sends)
	}
	if c.has("-c --create -r --append -u --update") {
		packs(c, members)
		c.saves(archive)
		return nil
	}
	c.touch(archive, reads)
	if c.has("-x --extract --get") && !c.has("-O --to-stdout") {
		c.touch(dir, writes|some)
	} else if c.has("-d --diff") {
		c.run("--diff")
	}
	return nil
}

// tarWords turns the old style, "czf a.tgz", into flags. Its values follow in the order of the letters.
func tarWords(words []Word) []Word {
	if len(words) == 0 || words[0].Unknown || strings.HasPrefix(words[0].Text, "-") {
		return words
	}
	var flags []Word
	rest := words[1:]
	for _, letter := range words[0].Text {
		name := "-" + string(letter)
		flags = append(flags, literal(name))
		if f, _ := exactFlag(tarOptions, name); f.arity == oneValue && len(rest) > 0 {
			flags, rest = append(flags, rest[0]), rest[1:]
		}
	}
	return append(flags, rest...)
}

func packs(c *call, members []Word) {
	how := reads | tree | itself
	if c.has("-h --dereference") {
		how = reads | tree | throughLinks
	}
	if c.has("--remove-files") {
		how |= deletes
	}
	c.touchAll(members, how)
}

func unzip(c *call) Stream {
	c.touch(c.operand(0), reads)
	if !c.has("-l -v -t -p -c -Z") {
		dir, ok := c.value("-d")
		if !ok {
			dir = literal(".")
		}
		c.touch(dir, writes|some)
	}
	return nil
}

// compress replaces each file by one with a suffix added or taken away.
func compress(c *call) Stream {
	if c.has("-c --stdout -l --list -t --test -o") {
		return nil
	}
	for _, file := range c.operands {
		if file.is("-") {
			continue
		}
		result := file
		if c.has("-d --decompress") || strings.Contains(c.program, "un") {
			result.Text = strings.TrimSuffix(file.Text, path.Ext(file.Text))
		} else {
			result.Text += cmp.Or(map[string]string{"bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}[c.program], ".gz")
		}
		c.touch(result, writes|itself)
		if !c.has("-k --keep") && !strings.HasSuffix(c.program, "zstd") {
			c.touch(file, deletes|itself|c.extent())
		}
	}
	return nil
}
