package programs

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file tells the programs of awk and jq that only transform their input. Any other is unknown code.

func awk(c *call) Stream {
	texts, files := programTexts(c, "-e --source", c.operands)
	program := joinedBy(texts, "\n")
	text := strings.ReplaceAll(program.Text, "\\\n", "")
	_, printed, _ := strings.Cut(text, "print") // after which > and | may redirect
	reachesOut := func(name string) bool { return strings.Contains(text, name) }
	if program.Unknown || strings.ContainsAny(strings.ReplaceAll(printed, "||", ""), ">|") ||
		slices.ContainsFunc([]string{"system", "getline", "ENVIRON", "ARGV", "ARGC", "SYMTAB", "@"}, reachesOut) {
		c.run("")
	}
	how := reads
	if library, _ := c.value("-i --include"); library.is("inplace") {
		how |= writes
	}
	for _, file := range files {
		if name, _, assigns := file.cut("="); !assigns || !syntax.ValidName(name) {
			c.touch(file, how)
		}
	}
	return nil
}

func jq(c *call) Stream {
	if c.has("-f --from-file") {
		c.touchAll(c.operands, reads)
		return nil
	}
	readFilter(c, c.operand(0))
	for _, file := range c.afterFirst() {
		// After --args a word is a string, but one before it is still a file.
		if !c.has("--args --jsonargs") || file.Unknown || c.exists(file) {
			c.touch(file, reads)
		}
	}
	return nil
}

// readFilter looks for the names by which a jq filter reaches variables and modules.
func readFilter(c *call, filter Word) {
	if filter.Unknown {
		c.run(filter.Text)
		return
	}
	plainStrings := !strings.ContainsAny(filter.Text, `\#`)
	for s := (&scanner{text: filter.Text}); !s.done(); {
		field := s.accept(".")
		switch name := s.span(nameBytes); {
		case name == "" && !field:
			if s.next() == '"' && plainStrings {
				s.delimited(`"`)
			}
		case field:
		case name != "env" && name != "ENV":
			if name == "import" || name == "include" {
				c.run(name)
			}
		case s.accept(".") && strings.IndexByte(nameBytes, s.peek()) >= 0:
			c.showVariable(literal(s.span(nameBytes)))
		case s.pos <= len("$ENV"):
			c.showVariable(unknown(name))
		case !s.accept(":"): // It may be a key, or the environment.
			c.run(name)
		}
	}
}
