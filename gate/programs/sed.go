package programs

import (
	"strings"
)

func sed(c *call) Stream {
	files := c.operands
	suffix, _ := c.value("-i -I --in-place")
	// BSD's -i takes its suffix as a word of its own.
	first := c.operand(0)
	isSuffix := first == Word{} || strings.HasPrefix(first.Text, ".") && !c.has("-e --expression -f --file")
	if c.has("-i -I") && suffix == (Word{}) && len(files) > 1 && isSuffix {
		suffix, files = first, files[1:]
	}
	scripts, files := programTexts(c, "-e --expression", files)
	if script := joinedBy(scripts, "\n"); script.Unknown || !onlyTransforms(&scanner{text: script.Text}) {
		c.run(script.Text)
	}
	c.touchAll(files, reads)
	if !c.has("-i -I --in-place") {
		return nil
	}
	c.touchAll(files, writes)
	if suffix.Unknown || strings.Contains(suffix.Text, "*") { // which stands for the file's name
		c.run(suffix.Text)
		return nil
	}
	for _, file := range files {
		if suffix.Text != "" && !file.Unknown {
			c.touch(literal(file.Text+suffix.Text), writes|itself)
		}
	}
	return nil
}

// programTexts returns the programs of sed or awk, from the given flags, from -f
// or else from the first operand, and the operands that are left.
func programTexts(c *call, flags string, operands []Word) (texts, rest []Word) {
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

// onlyTransforms reports whether a sed script is understood, and neither names a file nor starts a command.
func onlyTransforms(s *scanner) bool {
	for s.span(" \t\n;"); !s.done(); s.span(" \t\n;") {
		if !sedAddress(s) || s.accept(",") && !sedAddress(s) {
			return false
		}
		s.span(" \t!")
		if !sedCommand(s) {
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

func sedCommand(s *scanner) bool {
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
	case 'y':
		delimiter := string([]byte{s.next()})
		s.delimited(delimiter)
		_, closed := s.delimited(delimiter)
		return closed
	case 's':
		delimiter := s.next()
		closed := s.regexp(delimiter)
		_, replaced := s.delimited(string([]byte{delimiter}))
		s.span(digits + "gpiImM \t") // The flags e and w are left to be read as commands, which are not understood.
		return closed && replaced
	default:
		return false
	}
	return true
}
