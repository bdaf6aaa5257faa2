package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/vfs"
)

// An expander expands the words of one command on one path. mvdan/sh's expansion has no unknown
// values, so it is used only for braces, escapes and operators, and the word is put together here.
type expander struct {
	*analyser
	// st moves on as expansion assigns variables.
	st *state
	// quiet is set where a value is only compared, and so cannot be shown.
	quiet bool
	// splitting is set for arguments, in which unquoted values are split.
	splitting bool
	// substituted is set once a command substitution has run.
	substituted bool
}

func (a *analyser) expander(st *state) *expander { return &expander{analyser: a, st: st} }

// pieces are the expanded parts of a word.
type pieces []piece

type piece struct {
	value
	quoted bool
	// wildcard marks an unknown piece that stays within one file name.
	wildcard bool
	// boundary stands between two fields, and has no value.
	boundary bool
}

// fields expands words into arguments.
func (x *expander) fields(words []*syntax.Word) []value {
	if len(words) > maxArguments {
		x.refuse(errTooComplex)
		return []value{unknownList("a very long list")}
	}
	out := make([]value, 0, len(words))
	for _, word := range words {
		x.steps++
		if lit := word.Lit(); lit != "" && !strings.ContainsAny(lit, `\*?[{~`) {
			out = append(out, known(lit))
			continue
		}
		for _, parts := range x.braces(word) {
			x.splitting = true
			for rest := x.parts(parts); len(rest) > 0; {
				end := slices.IndexFunc(rest, func(p piece) bool { return p.boundary })
				if end < 0 {
					end = len(rest)
				}
				if end > 0 {
					out = append(out, x.glob(rest[:end])...)
				}
				rest = rest[min(end+1, len(rest)):]
			}
		}
	}
	return out
}

// text expands a word where nothing is split or matched against files.
func (x *expander) text(word *syntax.Word) value {
	if word == nil {
		return known("")
	}
	saved := x.splitting
	defer func() { x.splitting = saved }()
	x.splitting = false
	x.steps++
	return x.join(x.parts(word.Parts))
}

// braces returns the words that brace expansion makes of one.
func (x *expander) braces(word *syntax.Word) (words [][]syntax.WordPart) {
	opened, size := 0, 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opened, size = opened+strings.Count(lit.Value, "{"), size+len(lit.Value)
		}
	}
	split := syntax.Word{Parts: word.Parts}
	isBrace := func(part syntax.WordPart) bool { _, ok := part.(*syntax.BraceExp); return ok }
	if opened == 0 || opened <= maxBraces && (!syntax.SplitBraces(&split) || !slices.ContainsFunc(split.Parts, isBrace)) {
		return [][]syntax.WordPart{word.Parts}
	}
	// Shells differ on ranges, on what an empty alternative leaves, and on where a variable's name or a tilde ends.
	if text := word.Lit(); text == "" || x.dialect == posix || strings.ContainsAny(text, `=~\`) ||
		strings.Contains(strings.ReplaceAll(text, "../", ""), "..") ||
		x.dialect == zsh && text[0] == '{' {
		x.unsure("the braces in " + printed(word))
	}
	if opened <= maxBraces {
		for alternative, err := range expand.BracesSeq(&expand.Config{}, &split) {
			if x.braceWords++; err != nil || x.braceWords > maxBraceWords || !x.afford(size+32*len(split.Parts)) {
				opened = maxBraces + 1
				break
			}
			if text := alternative.Lit(); text != "" {
				alternative.Parts = []syntax.WordPart{&syntax.Lit{Value: text}}
			}
			words = append(words, alternative.Parts)
		}
	}
	if opened > maxBraces {
		x.refuse(errBraces)
		return nil
	}
	return words
}

func (x *expander) parts(parts []syntax.WordPart) (w pieces) {
	for i, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			w = x.part(w, part, false)
			continue
		}
		text := lit.Value
		if name, rest, ok := strings.Cut(text, "="); i == 0 && ok && x.splitting && isName(name) && strings.HasPrefix(rest, "~") {
			// Only bash expands the tilde in an argument such as if=~/file.
			if w, text = x.add(w, known(name+"="), true), rest; x.dialect != bash {
				x.unsure(lit.Value)
			}
		}
		if strings.Contains(text, ":~") {
			x.unsure("a tilde after a colon")
		}
		if i == 0 && strings.HasPrefix(text, "~") {
			user, _, slash := strings.Cut(text[1:], "/")
			w, text = x.add(w, x.home(user, slash || len(parts) == 1), true), text[1+len(user):]
		}
		for text != "" {
			plain, rest, escaped := strings.Cut(text, `\`)
			if text = rest; plain != "" {
				w = x.add(w, known(plain), false)
			}
			if escaped {
				w, text = x.add(w, known((rest + `\`)[:1]), true), rest[min(1, len(rest)):]
			}
		}
	}
	return w
}

// home is what ~user stands for. The user database is not consulted, so only one's own is guessed.
func (x *expander) home(user string, whole bool) value {
	home := x.variable(x.st, "HOME")
	if user == "" && whole && len(home.values) > 0 {
		return home.scalar()
	}
	x.unsure("~" + user)
	if name, _ := x.environ("USER"); whole && user != "" && (user == name || strings.HasSuffix(home.scalar().Text, "/"+user)) {
		return home.scalar()
	} else if user == "+" {
		return x.st.logical
	}
	return unknown("~" + user)
}

func (x *expander) part(w pieces, part syntax.WordPart, quoted bool) pieces {
	switch part := part.(type) {
	case *syntax.Lit:
		return x.add(w, known(unescapeOnly(part.Value, inDoubleQuotes)), true)
	case *syntax.SglQuoted:
		if part.Dollar {
			return x.add(w, x.computed(part), true)
		}
		return x.add(w, known(part.Value), true)
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			return x.add(w, known(""), true)
		}
		for _, inner := range part.Parts {
			w = x.part(w, inner, true)
		}
		return w
	case *syntax.ParamExp:
		for i, v := range x.parameter(part, quoted) {
			if i > 0 {
				w = append(w, piece{boundary: true})
			}
			w = x.addSplit(w, v, quoted)
		}
		return w
	case *syntax.CmdSubst:
		return x.addSplit(w, x.substitute(part), quoted)
	case *syntax.ArithmExp:
		v := x.computed(part)
		v.number = v.Unknown
		return x.add(w, v, true)
	case *syntax.ProcSubst:
		return x.add(w, x.processSubstitution(part), true)
	case *syntax.ExtGlob:
		if strings.ContainsAny(part.Pattern.Value, "$`") { // The parser does not look inside.
			x.unreadable("an expansion inside an extended pattern")
		}
		return append(w, piece{value: unknownList(part.Op.String() + part.Pattern.Value + ")"), wildcard: true})
	}
	return x.add(w, unknown(printed(part)), quoted)
}

func (x *expander) add(w pieces, v value, quoted bool) pieces {
	if x.steps += len(w) & 1; !x.afford(len(v.Text)) {
		v = unknownList("a very long value")
	}
	return append(w, piece{value: v, quoted: quoted, wildcard: v.number})
}

// addSplit adds the result of an expansion, which is split unless it is quoted.
func (x *expander) addSplit(w pieces, v value, quoted bool) pieces {
	if quoted || !x.splitting {
		return x.add(w, v, quoted)
	}
	ifs := x.variable(x.st, "IFS").scalar()
	if v.Unknown || ifs.Unknown || x.overBudget() && len(v.Text) > maxSubject {
		v.Unknown, v.splits = true, v.splits || !v.number && !v.Scratch
		return x.add(w, v, false)
	}
	if x.dialect == zsh && strings.ContainsAny(v.Text, " \t\n*?[") || strings.Contains(v.Text, `\`) {
		x.unsure("an unquoted value that shells split or match in their own ways")
	}
	for text := v.Text; text != ""; x.steps++ {
		end := strings.IndexAny(text, ifs.Text)
		if end < 0 {
			return x.add(w, known(text), false)
		} else if end > 0 {
			w = x.add(w, known(text[:end]), false)
		}
		w, text = append(w, piece{boundary: true}), text[end+1:]
	}
	return w
}

// join makes one value of the pieces.
func (x *expander) join(w pieces) value {
	var whole value
	var run strings.Builder
	for _, p := range w {
		switch {
		case p.boundary:
			run.WriteByte(' ')
		case !p.Unknown:
			run.WriteString(p.Text)
		default:
			whole = concat(concat(whole, known(run.String())), p.value)
			run.Reset()
		}
	}
	whole = concat(whole, known(run.String()))
	if whole.Unknown && whole.Beneath == "" && !whole.Scratch {
		whole.Beneath = x.enclosingDir(w, false)
		// !(name) leaves out so little that it counts as everything.
		last := w[len(w)-1]
		whole.Every = whole.Beneath != "" && last.wildcard && strings.HasPrefix(last.Text, "!(")
	}
	return whole
}

func (x *expander) substitute(subst *syntax.CmdSubst) value {
	x.substituted = true
	stmts, st := subst.Stmts, x.st.with(func(c *state) { c.errExit = false })
	v := drain(x.capture(func() {
		x.subshell(st, func() flow {
			if x.substituting = true; len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 &&
				stmts[0].Redirs[0].Op == syntax.RdrIn {
				return x.redirected(stmts[0].Redirs, st, func() flow { x.print(x.unread()); return succeeds(st) }) // $(<file)
			}
			return x.list(stmts, states{st})
		})
	}))
	if v.Unknown {
		v.Text, v.Prefix = printed(subst), strings.TrimRight(v.Prefix, "\n")
		v.job = v.Text == "$(jobs -p)"
		return v
	}
	return known(strings.TrimRight(strings.ReplaceAll(v.Text, "\x00", ""), "\n"))
}

// firstSubstitution is the descriptor that stands for a line's first process substitution.
const firstSubstitution = 63

// processSubstitution follows <(...) or >(...), and returns a path for it.
func (x *expander) processSubstitution(subst *syntax.ProcSubst) value {
	text := x.capture(func() {
		x.alongside(x.st, func() flow {
			if subst.Op == syntax.CmdOut {
				x.stdin = newInput(nil)
			}
			return x.list(subst.Stmts, states{x.st})
		})
	})
	x.substitutions = append(x.substitutions, text)
	return concat(known("/dev/fd/"), integer(firstSubstitution+len(x.substitutions)-1))
}

// inDoubleQuotes are the characters that a backslash quotes there.
const inDoubleQuotes = "$`\\\""

func unescapeOnly(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special, text[i+1]) >= 0 {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}

// literal returns the text of a word that no expansion applies to.
func literal(word *syntax.Word) (string, bool) {
	var text strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(vfs.Unescape(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			inner := (&syntax.Word{Parts: part.Parts}).Lit()
			if inner == "" && len(part.Parts) > 0 {
				return "", false
			}
			text.WriteString(unescapeOnly(inner, inDoubleQuotes))
		default:
			return "", false
		}
	}
	return text.String(), true
}
