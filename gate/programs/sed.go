package programs

import (
	"path"
	"strings"
)

func sed(c *call) Stream {
	files := c.operands
	suffix, _ := c.value("-i -I --in-place")
	// BSD's -i takes its suffix as a word of its own.
	if first := c.operand(0); c.has("-i -I") && suffix == (Word{}) && len(files) > 1 &&
		!first.Unknown && (first.Text == "" || first.Text[0] == '.' && !c.has("-e --expression -f --file")) {
		suffix, files = first, files[1:]
	}
	scripts, files := c.programTexts("-e --expression", files)
	if script := joinedBy(scripts, "\n"); script.Unknown || !c.readSed(&scanner{text: script.Text}) {
		c.run(script.Text)
	}
	c.touchAll(files, reads)
	if !c.has("-i -I --in-place") {
		return nil
	}
	c.touchAll(files, writes)
	for _, file := range files {
		switch {
		case suffix.Unknown:
			c.run(suffix.Text)
		case suffix.Text == "" || file.Unknown:
		case strings.Contains(suffix.Text, "*"):
			c.run(suffix.Text)
			c.touch(literal(strings.ReplaceAll(suffix.Text, "*", path.Base(file.Text))), writes|itself)
		default:
			c.touch(literal(file.Text+suffix.Text), writes|itself)
		}
	}
	return nil
}

// programTexts returns the programs of sed or awk, from the given flags, from -f
// or else from the first operand, and the operands that are left.
func (c *call) programTexts(flags string, operands []Word) (texts, rest []Word) {
	texts = c.values(flags)
	if len(texts) > 0 && c.has("-f --file") {
		c.run("") // The parts are not joined here in the order given, and one may continue another.
	}
	for _, file := range c.values("-f --file") {
		texts = append(texts, c.input(file))
	}
	if len(texts) == 0 && len(operands) > 0 {
		return operands[:1], operands[1:]
	}
	return texts, operands
}

// readSed reports the files and commands in a script, and whether it understood all of it.
func (c *call) readSed(s *scanner) bool {
	for s.span(" \t\n;"); !s.done(); s.span(" \t\n;") {
		if !sedAddress(s) || s.accept(",") && !sedAddress(s) {
			return false
		}
		s.span(" \t!")
		if !c.readSedCommand(s) {
			return false
		}
	}
	return true
}

func sedAddress(s *scanner) bool {
	s.span(" \t")
	if s.accept(`\`) || s.peek() == '/' {
		if !s.regexp(s.next()) {
			return false
		}
		s.span("IM")
	}
	s.span(digits + "$~+ \t")
	return true
}

func (c *call) readSedCommand(s *scanner) bool {
	switch s.next() {
	case '{', '}', '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	case 'l', 'q', 'Q':
		s.span(digits + " \t")
	case '#':
		s.until("\n")
	case ':', 'b', 't', 'T':
		s.span(" \t")
		s.until("; \t\n}")
	case 'a', 'i', 'c':
		s.delimited("\n")
	case 'r', 'R':
		c.touch(sedArgument(s), reads)
	case 'w', 'W':
		c.touch(sedArgument(s), writes)
	case 'y':
		delimiter := string([]byte{s.next()})
		s.delimited(delimiter)
		_, closed := s.delimited(delimiter)
		return closed
	case 's':
		return c.readSubstitution(s)
	default:
		return false
	}
	return true
}

func (c *call) readSubstitution(s *scanner) bool {
	delimiter := s.next()
	if !s.regexp(delimiter) {
		return false
	}
	_, closed := s.delimited(string([]byte{delimiter}))
	s.span(digits + "gpiImM \t") // The flag e is left to be read as a command, which is not understood.
	if s.accept("w") {
		c.touch(sedArgument(s), writes)
	}
	return closed
}

// sedArgument is the rest of the line, semicolons included.
func sedArgument(s *scanner) Word {
	s.span(" \t")
	return literal(s.until("\n"))
}
