package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An expander expands the words of one command on one path. Expansion can
// assign variables, so st moves on as it works.
type expander struct {
	*analyser
	st *state
	// quiet is set where a value is only compared, and so cannot be shown.
	quiet bool
	// substituted is set once a command substitution has run.
	substituted bool
	// found is a file whose existence a test has taken for granted.
	found string
	// indirections counts the variables that arithmetic is looking through.
	indirections int
}

func (a *analyser) expander(st *state) *expander { return &expander{analyser: a, st: st} }

// fields expands words into arguments.
func (x *expander) fields(words []*syntax.Word) []value { return x.split(words, true) }

// split expands arguments, or the elements of an array.
func (x *expander) split(words []*syntax.Word, arguments bool) []value {
	if len(words) > maxArguments {
		x.refuse(errTooComplex)
		return []value{unknownList("a very long list")}
	}
	out := make([]value, 0, len(words))
	for _, word := range words {
		x.steps++
		if lit := word.Lit(); lit != "" && !strings.ContainsAny(lit, `\*?[{~`) && lit[0] != '=' {
			out = append(out, known(lit))
			continue
		}
		alternatives := x.braces(word)
		for _, parts := range alternatives {
			b := builder{x: x, split: true, fields: out}
			x.parts(&b, parts, arguments && len(alternatives) == 1 && isAssignment(parts))
			b.endField()
			out = b.fields
		}
	}
	return out
}

// text expands a word where nothing is split or matched against files.
func (x *expander) text(word *syntax.Word) value { return x.build(word, false).value() }

// assigned expands the right side of an assignment.
func (x *expander) assigned(word *syntax.Word) value { return x.build(word, true).value() }

func (x *expander) build(word *syntax.Word, assignment bool) *builder {
	b := &builder{x: x}
	if word != nil {
		x.parts(b, word.Parts, assignment)
	}
	return b
}

// isAssignment reports whether an argument looks like NAME=value, in which bash expands tildes.
func isAssignment(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return false
	}
	lit, ok := parts[0].(*syntax.Lit)
	if !ok {
		return false
	}
	name, _, ok := strings.Cut(lit.Value, "=")
	return ok && isName(known(name))
}

func (x *expander) parts(b *builder, parts []syntax.WordPart, assignment bool) {
	for i, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			x.part(b, part, false)
			continue
		}
		text, last := lit.Value, i == len(parts)-1
		if x.dialect == zsh && b.isEmpty() && (strings.HasPrefix(text, "=") && (len(text) > 1 || !last) || i > 0 && strings.HasPrefix(text, "~")) {
			x.differs(text)
		}
		if i == 0 && assignment && b.split {
			name, rest, _ := strings.Cut(text, "=")
			b.addLiteral(name + "=")
			if text = rest; strings.Contains(text, "~") {
				x.differs("a tilde in an argument")
			}
		}
		if i == 0 {
			text = x.tilde(b, text, last, assignment)
		}
		for assignment && strings.Contains(text, ":~") {
			end := strings.Index(text, ":~") + 1
			b.addLiteral(text[:end])
			text = x.tilde(b, text[end:], last, true)
		}
		b.addLiteral(text)
	}
}

// tilde expands a leading ~, and returns the rest of the text.
func (x *expander) tilde(b *builder, text string, endsWord, assignment bool) string {
	if !strings.HasPrefix(text, "~") {
		return text
	}
	end := strings.IndexFunc(text, func(r rune) bool { return r == '/' || r == ':' && assignment })
	if end < 0 {
		if end = len(text); !endsWord {
			x.differs("a tilde before a quote or an expansion")
			return text
		}
	}
	dir := unknown(text[:end])
	switch user := text[1:end]; user {
	case "":
		if home := x.variable(x.st, "HOME"); len(home.values) > 0 {
			dir = home.scalar()
		}
	case "+":
		dir = x.variable(x.st, "PWD").scalar()
	case "-":
		dir = x.variable(x.st, "OLDPWD").scalar()
	default:
		// The user database is not consulted, so only the user's own home is guessed.
		name, _ := x.environ("USER")
		if home, _ := x.environ("HOME"); user == name || strings.HasSuffix(home, "/"+user) {
			x.unsure("the home directory " + dir.Text)
			dir = known(home)
		}
	}
	b.add(dir, true)
	return text[end:]
}

func (x *expander) part(b *builder, part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		b.add(known(unescapeOnly(part.Value, inDoubleQuotes)), true)
	case *syntax.SglQuoted:
		v := known(part.Value)
		if part.Dollar {
			v = unescapeC(part.Value, inDollarQuotes)
			v.Text, _, _ = strings.Cut(v.Text, "\x00")
		}
		b.add(v, true)
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			b.add(known(""), true)
		}
		for _, inner := range part.Parts {
			x.part(b, inner, true)
		}
	case *syntax.ParamExp:
		x.parameter(b, part, quoted)
	case *syntax.CmdSubst:
		b.addExpansion(x.substitute(part), quoted)
	case *syntax.ArithmExp:
		x.quiet = false
		b.addExpansion(x.arithmetic(part.X), quoted)
	case *syntax.ProcSubst:
		b.add(x.processSubstitution(part), true)
	case *syntax.ExtGlob:
		// The parser does not look inside an extended pattern.
		x.unsure("the pattern " + printed(&syntax.Word{Parts: []syntax.WordPart{part}}))
		if strings.ContainsAny(part.Pattern.Value, "$`") {
			x.unreadable("an expansion inside an extended pattern")
		}
		b.addWildcard(unknown(part.Op.String() + part.Pattern.Value + ")"))
	default:
		x.unsure(printed(part))
		b.add(unknown(printed(part)), quoted)
	}
}

func (x *expander) substitute(subst *syntax.CmdSubst) value {
	x.substituted = true
	stmts := subst.Stmts
	if subst.TempFile || subst.ReplyVar {
		x.unsure("a substitution in the current shell")
	}
	output, st := x.capture(x.st, func(st *state) flow {
		return x.subshell(st, func(st *state) flow {
			if x.substituting = true; st.options&errExit != 0 {
				st = st.withOption(errExit, false)
			}
			if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn {
				return x.redirected(stmts[0].Redirs, st, func(st *state) flow { return succeeds(st.print(1, x.stdin(st, 0))) })
			}
			return x.list(stmts, states{st})
		})
	})
	x.st = st
	v := drain(output)
	if v.Unknown {
		v.Text, v.Prefix = printed(subst), strings.TrimRight(v.Prefix, "\n")
		v.Likely = strings.TrimRight(v.Likely, "\n")
		v.job = v.Text == "$(jobs -p)" && st.binding("jobs()") == nil
		return v
	}
	return known(strings.TrimRight(strings.ReplaceAll(v.Text, "\x00", ""), "\n"))
}

// firstSubstitution is the descriptor that bash gives a process substitution.
const firstSubstitution = 63

// processSubstitution opens a descriptor on <(...) or >(...), and returns its path.
func (x *expander) processSubstitution(subst *syntax.ProcSubst) value {
	run := func(st *state) flow {
		return x.alongside(st, func(st *state) flow { return x.list(subst.Stmts, states{st}) })
	}
	x.detached = true
	ch := &channel{}
	if subst.Op == syntax.CmdOut {
		x.feed(x.st, nil, run)
		x.st = x.st.withUnknownStreams()
	} else {
		ch.source, x.st = x.capture(x.st, run)
	}
	fd := firstSubstitution
	for fd > 10 && x.st.descriptor(fd).channel != nil {
		fd--
	}
	x.st = x.st.withDescriptor(fd, descriptor{channel: ch})
	return concat(known("/dev/fd/"), integer(int64(fd)))
}
