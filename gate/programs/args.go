package programs

import (
	"slices"
	"strings"
)

// maxFlags bounds the flags of one call, since each operand may be weighed against all.
const maxFlags = 256

// arity is how a flag takes values.
type arity uint8

const (
	noValue arity = iota
	attachedValue
	oneValue
	twoValues
)

// flag is one use of a flag.
type flag struct {
	// name is the full spelling, even where the call abbreviates it.
	name  string
	role  role
	arity arity
	value Word
	// valued says that a value was given.
	valued bool
	// guessed marks one that was taken for an abbreviation. Its value may be an operand.
	guessed bool
	// late marks a flag that follows an operand; only GNU's getopt takes it for one.
	late bool
}

// arguments is a command line as getopt reads it.
type arguments struct {
	flags    []flag
	operands []Word
	// started are the commands that follow flags with that role, each up to a ";", or that are attached to them.
	started [][]Word
	// beforeDashes counts the operands that precede "--"; dashes says that there is one.
	beforeDashes int
	dashes       bool
	// unlisted is the first flag that the table does not hold.
	unlisted string
	// doubt is the first word that may not mean what it was read as.
	doubt string
	// overflows says that there were more than maxFlags.
	overflows bool
}

// read adds words to the arguments. It stops at the first operand if ordered
// is set, and returns the words from there on.
func (a *arguments) read(words []Word, options []option, ordered bool) []Word {
	for len(words) > 0 {
		word, text := words[0], words[0].start()
		switch {
		case a.dashes || !strings.HasPrefix(text, "-") || word.is("-"):
			if word.opaque() && !a.dashes {
				a.doubts(word.Text)
			}
			if ordered {
				return words
			}
			a.operands, words = append(a.operands, word), words[1:]
		case word.is("--"):
			a.dashes, a.beforeDashes, words = true, len(a.operands), words[1:]
		default:
			words = a.readFlag(word, words[1:], options)
		}
	}
	return nil
}

// readFlag reads a long flag or a cluster of short ones, and returns the words that are left.
func (a *arguments) readFlag(word Word, rest []Word, options []option) []Word {
	name, value, attached := word.cut("=")
	long := strings.HasPrefix(name, "--")
	if word.Unknown && !attached && (long || name == "-") {
		a.doubts(word.Text)
		return rest
	}
	// Some programs spell long flags with one dash.
	if f, ok := exactFlag(options, name); ok && len(name) > 2 {
		return a.take(f, value, attached, rest)
	}
	if !long {
		return a.readCluster(word, rest, options)
	}
	if f, ok := abbreviatedFlag(options, name); ok {
		// It may as well be the full name of a flag that the table lacks.
		a.doubts(name)
		f.guessed = !attached
		return a.take(f, value, attached, rest)
	}
	a.addUnlisted(flag{name: name, value: value, valued: attached})
	return rest
}

func (a *arguments) readCluster(word Word, rest []Word, options []option) []Word {
	text := word.start()
	for i := 1; i < len(text); i++ {
		name := "-" + text[i:i+1]
		f, ok := exactFlag(options, name)
		switch {
		case !ok:
			a.addUnlisted(flag{name: name})
		case f.arity == noValue && !f.role.has(command):
			a.take(f, Word{}, false, nil)
		default:
			return a.take(f, word.after(i+1), word.Unknown || i+1 < len(text), rest)
		}
	}
	if word.Unknown {
		a.doubts(word.Text)
	}
	return rest
}

// take records a flag, with the values that it takes from rest.
func (a *arguments) take(f flag, value Word, attached bool, rest []Word) []Word {
	f.value, f.valued, f.late = value, attached, len(a.operands) > 0 && !attached
	wanted := max(int(f.arity)-int(attachedValue), 0)
	if attached {
		wanted--
	}
	for ; wanted > 0 && len(rest) > 0; wanted-- {
		f.value, f.valued, rest = rest[0], true, rest[1:]
		if f.value.opaque() && !f.value.Single || f.value.Beneath != "" {
			a.doubts(f.value.Text)
		}
	}
	switch a.add(f); {
	case !f.role.has(command) || len(a.started) == maxFlags:
	case f.arity == oneValue: // The words that follow continue the value.
		a.dashes = true
	case attached: // fd takes no further word for it, and allows -x=rm.
		if strings.HasPrefix(value.start(), "=") {
			value = value.after(1)
		}
		a.started = append(a.started, []Word{value})
	default:
		end := slices.Index(append(slices.Clip(rest), literal(";")), literal(";"))
		a.started, rest = append(a.started, rest[:end]), rest[min(end+1, len(rest)):]
	}
	return rest
}

// add records a flag. A switch counts once, so a huge cluster costs no memory.
func (a *arguments) add(f flag) {
	switch {
	case a.overflows, !f.valued && slices.Contains(a.flags, f):
	case len(a.flags) == maxFlags:
		a.overflows = true
	default:
		a.flags = append(a.flags, f)
	}
}

func (a *arguments) addUnlisted(f flag) {
	if a.unlisted == "" {
		a.unlisted = f.name
	}
	a.add(f)
}

func (a *arguments) doubts(text string) {
	if a.doubt == "" {
		a.doubt = text
	}
}

// has reports whether one of the space-separated flags was given.
func (a *arguments) has(names string) bool {
	return slices.ContainsFunc(a.flags, func(f flag) bool { return among(names, f.name) })
}

// hasRole reports whether a flag with that role was given.
func (a *arguments) hasRole(r role) bool {
	return slices.ContainsFunc(a.flags, func(f flag) bool { return f.role.has(r) })
}

// values returns what the space-separated flags were given, in order.
func (a *arguments) values(names string) []Word {
	var values []Word
	for _, f := range a.flags {
		if f.valued && among(names, f.name) {
			values = append(values, f.value)
		}
	}
	return values
}

// value returns the last value of the space-separated flags.
func (a *arguments) value(names string) (Word, bool) {
	values := a.values(names)
	if len(values) == 0 {
		return Word{}, false
	}
	return values[len(values)-1], true
}

// operand returns the operand at that position, or an empty word.
func (a *arguments) operand(i int) Word {
	if i < len(a.operands) {
		return a.operands[i]
	}
	return Word{}
}

// afterFirst returns the operands but the first.
func (a *arguments) afterFirst() []Word { return a.operands[min(1, len(a.operands)):] }

// afterDashes splits the operands at "--".
func (a *arguments) afterDashes() (before, after []Word) {
	if !a.dashes {
		return a.operands, nil
	}
	return a.operands[:a.beforeDashes], a.operands[a.beforeDashes:]
}

// searched returns the operands after the pattern.
func (a *arguments) searched() []Word {
	if a.hasRole(replacesFirst) {
		return a.operands
	}
	return a.afterFirst()
}

// understood reports whether every word was read as the table lists it.
func (a *arguments) understood() bool { return a.unlisted == "" && a.doubt == "" }

// hasOnly reports whether the call has no flag but the space-separated ones.
func (a *arguments) hasOnly(names string) bool {
	return a.understood() && !slices.ContainsFunc(a.flags, func(f flag) bool { return !among(names, f.name) })
}

// rehearsed reports whether a dry-run flag is given and nothing takes it back.
func (a *arguments) rehearsed() bool {
	negated := slices.ContainsFunc(a.operands, func(w Word) bool { return w.is("false") }) // npm reads --dry-run false
	return a.hasRole(rehearses) && !negated && !slices.ContainsFunc(a.flags, func(f flag) bool {
		return f.role.has(rehearses) && f.value.is("false 0 none server") || strings.HasPrefix(f.name, "--no-dry")
	})
}

// extent is how far the flags make the operands reach.
func (a *arguments) extent() (extent role) {
	for _, f := range a.flags {
		if f.role.has(recursive) {
			extent |= tree | f.role&throughLinks
		}
	}
	return extent
}

func exactFlag(options []option, name string) (flag, bool) {
	for _, o := range options {
		if !strings.Contains(o.spellings, name) {
			continue
		}
		for spelling := range strings.SplitSeq(o.spellings, " ") {
			if f := o.flag(spelling); f.name == name {
				return f, true
			}
		}
	}
	return flag{}, false
}

// abbreviatedFlag finds a long flag by its beginning, preferring one that has a role.
func abbreviatedFlag(options []option, start string) (found flag, ok bool) {
	for _, o := range options {
		for spelling := range strings.SplitSeq(o.spellings, " ") {
			if strings.HasPrefix(spelling, start) && (!ok || found.role == inert) {
				found, ok = o.flag(spelling), true
			}
		}
	}
	return found, ok
}

func (o option) flag(spelling string) flag {
	f := flag{name: strings.TrimRight(spelling, "=?"), role: o.role}
	switch spelling[len(f.name):] {
	case "?":
		f.arity = attachedValue
	case "=":
		f.arity = oneValue
	case "==":
		f.arity = twoValues
	}
	return f
}
