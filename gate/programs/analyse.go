package programs

import (
	"runtime"
	"slices"
	"strings"
)

// analyse reads words as the arguments of e and reports what they do.
func (c *call) analyse(e *entry, words []Word) Stream {
	options := e.options
	for len(e.subcommands) > 0 {
		sub, rest := c.readSubcommand(e, words, options)
		if words = rest; sub == nil {
			break
		}
		e, options = sub, slices.Concat(sub.options, options)
	}
	c.words = words
	if len(words) == 1 && !c.dashes && asksForHelp(e, options, words[0]) {
		// If the program knows no such flag, the jail bounds what it does instead.
		c.run(words[0].Text)
		return nil
	}
	ordered := e.ordered || slices.Contains(e.operands, command)
	rest := c.read(words, options, ordered)
	if slices.Index(e.operands, command) == 1 && len(rest) > 1 && strings.HasPrefix(rest[1].start(), "-") {
		// flock and script take flags after their file. To others, that word is the command.
		c.doubts(rest[1].Text)
		c.operands, c.dashes = append(c.operands, rest[0]), false
		rest = c.read(rest[1:], options, true)
	}
	c.operands = append(c.operands, rest...)
	if len(c.flags) == 1 && len(c.operands) == 0 && c.hasRole(informs) {
		return nil
	}
	if c.rehearsed() {
		c.run("")
		return nil
	}
	return c.apply(e)
}

// asksForHelp reports whether a word is a usual flag for help or a version, and the table says nothing else of it.
func asksForHelp(e *entry, options []option, word Word) bool {
	if !word.is("--help --version") && (e.lenient || !word.is("-h")) {
		return false
	}
	_, listed := exactFlag(options, word.Text)
	return !listed
}

// readSubcommand reads the flags before a subcommand and returns the words after it.
func (c *call) readSubcommand(e *entry, words []Word, options []option) (*entry, []Word) {
	rest := c.read(words, options, true)
	for ahead := rest; len(ahead) > 0; {
		if sub := find(e.subcommands, ahead[0].Text); sub != nil && !ahead[0].Unknown {
			c.name += " " + ahead[0].Text
			return sub, ahead[1:]
		}
		// The word may be the value of an unlisted flag before it, or cargo's +toolchain.
		before := len(words) - len(ahead) - 1
		afterFlag := c.unlisted != "" && before >= 0 && strings.HasPrefix(words[before].start(), "-")
		if !afterFlag && !strings.HasPrefix(ahead[0].start(), "+") {
			break
		}
		c.doubts(ahead[0].Text)
		ahead = c.read(ahead[1:], options, true)
	}
	return nil, rest
}

// apply reports the effects that the table gives the arguments.
func (c *call) apply(e *entry) Stream {
	if c.overflows {
		c.givesUp("flags")
		return nil
	}
	for _, f := range c.flags {
		if f.role.has(directory) && f.valued {
			c.moveTo(f.value)
		}
	}
	if c.hasRole(directory) && e.does.has(runs) {
		c.touch(literal("."), lists)
	}
	c.altersNodes = e.does.has(altersNodes)
	c.does(e.does, "")
	if e.hooks != "" {
		c.git.fireHooks(e.hooks)
	}
	switch {
	case c.doubt != "":
		c.runsUnlisted(c.doubt)
	case c.unlisted != "" && !e.lenient:
		c.runsUnlisted(c.unlisted)
	}
	for _, f := range c.flags {
		r := f.role
		if !r.has(runs) {
			// The handler reports a plain send, since it knows the host.
			r &^= sends
		}
		if f.valued && !f.value.is("-") {
			c.use(f.value, r, f.name)
		} else {
			c.does(r, f.name)
		}
	}
	if e.does.has(checksOut) {
		defer c.sh.Replaced(c.git.top())
	}
	stdout := c.applyOperands(e)
	if e.handle != nil {
		return e.handle(c)
	}
	return stdout
}

func (c *call) applyOperands(e *entry) Stream {
	roles := e.operands
	if len(roles) == 0 {
		return nil
	}
	if c.hasRole(replacesFirst) {
		roles = roles[1:]
	}
	last := len(roles) - 1
	if e.implied != "" && len(c.operands) == last {
		c.operands = append(c.operands, literal(e.implied))
	}
	extent, follows := c.extent(), c.hasRole(dereferences)
	for i, operand := range c.operands {
		r := roles[min(i, last)]
		if r == command {
			return c.exec(c.operands[i:], c.sh.Stdin())
		}
		if i >= last {
			r |= extent
		}
		if follows {
			r &^= itself
		}
		c.use(operand, r, "")
		if i < last && roles[last].has(onPath) && operand.Beneath != "" {
			// It may be several words, and those after the first are paths.
			c.use(operand, roles[last]|extent, "")
		}
	}
	c.applyLateValues(roles[last] | extent)
	return nil
}

// applyLateValues covers BSD's getopt, and GNU's under POSIXLY_CORRECT, for
// which every word after the first operand is an operand.
func (c *call) applyLateValues(r role) {
	for _, f := range c.flags {
		if !f.late || !f.valued || !r.has(onPath) || c.git != nil {
			continue
		}
		if _, posix := c.sh.Getenv("POSIXLY_CORRECT"); (posix || runtime.GOOS == "darwin") && c.exists(f.value) {
			c.touch(f.value, r)
		}
	}
}

// use reports what a role does with its argument; cause is the flag that took it.
func (c *call) use(word Word, r role, cause string) {
	c.touch(word, r)
	if r.has(atFile) {
		readAtFile(c, word)
	}
	if r.has(shellCode) {
		c.script(word)
		r |= runs
	}
	c.does(r&^onPath, cause)
}

// readAtFile reads the file in a value such as @body.json or field=@photo.png;type=image/png.
func readAtFile(c *call, value Word) {
	text := value.start()
	at := strings.IndexAny(text, "@<")
	if c.program == "gh" {
		at = strings.IndexByte(text, '@')
	}
	if at < 0 || strings.ContainsAny(text[:at], " {\"") || strings.Contains(strings.TrimSuffix(text[:at], "="), "=") {
		if value.opaque() {
			c.touch(value, reads)
		}
		return
	}
	file := value.after(at + 1)
	if !file.Unknown {
		name, _, _ := strings.Cut(file.Text, ";")
		file = literal(strings.Trim(name, `"`))
	}
	c.touch(file, reads)
}
