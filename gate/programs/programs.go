package programs

import "strings"

// tables holds every program, the commonest first.
var tables = [...][]entry{
	textTools, fileTools, gitProgram, searchTools, wrappers, systemInformation,
	nodeTools, packageTools, interpreters, buildTools, forges, networkTools, archivers,
	services, machineTools, agentTools,
}

// Analyse reports to sh what argv would do. argv[0] is the program's base name.
// known is false when the table has no entry for it.
func Analyse(sh Shell, argv []Word) (stdout Stream, known bool) {
	if name, dashed := strings.CutPrefix(argv[0].Text, "git-"); dashed && lookup(argv[0].Text) == nil && findGitSubcommand(name) != nil {
		// git installs each of its subcommands as a program, too.
		argv = append(literals("git", name), argv[1:]...)
	}
	e := lookup(argv[0].Text)
	if e == nil {
		return orSetup(argv, nil), false
	}
	c := newCall(sh, argv[0].Text, argv[0].Text)
	return orSetup(argv, c.analyse(e, argv[1:])), true
}

// ReadsOperands treats argv as a program that only reads the paths it is given.
// Its flags are not known, so their attached values are taken for paths too.
func ReadsOperands(sh Shell, argv []Word) {
	c := newCall(sh, argv[0].Text, argv[0].Text)
	for _, word := range argv[1:] {
		if !strings.HasPrefix(word.start(), "-") {
			c.touch(word, reads|tree)
		} else if _, value, ok := word.cut("="); ok {
			c.touch(value, reads|tree)
		} else if value := word.after(min(2, len(word.start()))); value.Unknown || c.exists(value) {
			c.touch(value, reads|tree)
		}
	}
}

// lookup finds a program by its name, by that name without a version or a
// variant (python3.12, mkfs.ext4), or by Homebrew's name for a GNU tool.
func lookup(name string) *entry {
	family, _, _ := strings.Cut(name, ".")
	candidates := []string{name}
	if unversioned := strings.TrimRight(name, digits+"."); among("python pypy pip perl ruby php node", unversioned) {
		candidates = append(candidates, unversioned)
	}
	if family == "mkfs" || family == "fsck" {
		candidates = append(candidates, family)
	}
	if among("gsed gfind gtar gxargs gtimeout grm gcp gmv gcat ggrep gdd genv gdate greadlink grealpath", name) {
		candidates = append(candidates, name[1:])
	}
	for _, candidate := range candidates {
		for _, table := range tables {
			if e := find(table, candidate); e != nil {
				return e
			}
		}
	}
	return nil
}
