package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/vfs"
)

// An expander expands the words of one command on one path. mvdan/sh's expansion has no unknown
// values, so it is used only for braces and escapes, and the word is put together here.
type expander struct {
	frame
	// st moves on as expansion assigns variables.
	st *state
	// quiet is set where a value is only compared, and so cannot be shown.
	quiet bool
	// splitting is set for arguments, in which unquoted values are split.
	splitting bool
	// substituted is set once a command substitution has run.
	substituted bool
}

func (f frame) expander(st *state) *expander { return &expander{frame: f, st: st} }

// pieces are the expanded parts of a word.
type pieces []piece

type piece struct {
	value
	quoted bool
	// boundary stands between two fields, and has no value.
	boundary bool
}

// fields expands words into arguments.
func (x *expander) fields(words ...*syntax.Word) []value {
	if len(words) > maxArguments {
		x.refuse(errTooComplex)
		return []value{unknownList("a very long list")}
	}
	out := make([]value, 0, len(words))
	for _, word := range words {
		x.budget.steps++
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
	x.budget.steps++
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
	if opened > maxBraces {
		x.refuse(errBraces)
		return nil
	}
	if opened == 0 || !syntax.SplitBraces(&split) || !slices.ContainsFunc(split.Parts, isBrace) {
		return [][]syntax.WordPart{word.Parts}
	}
	// Shells differ on ranges, on what an empty alternative leaves, and on where a variable's name or a tilde ends.
	text := word.Lit()
	plain := text != "" && !containsAny(strings.ReplaceAll(text, "../", ""), "=", "~", `\`, "..")
	if !plain || x.dialect == posix || x.dialect == zsh && text[0] == '{' {
		x.unsure("the braces in " + printed(word))
	}
	for alternative, err := range expand.BracesSeq(&expand.Config{}, &split) {
		if x.budget.braceWords++; err != nil || x.budget.braceWords > maxBraceWords || !x.budget.afford(size+32*len(split.Parts)) {
			x.refuse(errBraces)
			return nil
		}
		if text := alternative.Lit(); text != "" {
			alternative.Parts = []syntax.WordPart{&syntax.Lit{Value: text}}
		}
		words = append(words, alternative.Parts)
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
		if name, rest, ok := strings.Cut(text, "="); i == 0 && ok && x.splitting && syntax.ValidName(name) && strings.HasPrefix(rest, "~") {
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

// home is what ~user stands for. The user database is not consulted, so only the bare tilde is known.
func (x *expander) home(user string, whole bool) value {
	if home := x.variables(x.st).get("HOME"); user == "" && whole && !home.unset {
		return home.value
	}
	x.unsure("~" + user)
	return unknown("~" + user)
}

func (x *expander) part(w pieces, part syntax.WordPart, quoted bool) pieces {
	switch part := part.(type) {
	case *syntax.Lit:
		return x.add(w, known(unescapeOnly(part.Value, inDoubleQuotes)), true)
	case *syntax.SglQuoted:
		if part.Dollar {
			text, _, _ := strings.Cut(unescape(part.Value), "\x00")
			return x.add(w, known(text), true)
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
	case *syntax.ProcSubst:
		return x.add(w, x.processSubstitution(part), true)
	}
	return x.add(w, x.skim(part), quoted)
}

func (x *expander) add(w pieces, v value, quoted bool) pieces {
	x.use(v)
	if x.budget.steps += len(w) & 1; !x.budget.afford(len(v.Text)) {
		v = unknownList("a very long value")
	}
	return append(w, piece{value: v, quoted: quoted})
}

// addSplit adds the result of an expansion, which is split unless it is quoted.
func (x *expander) addSplit(w pieces, v value, quoted bool) pieces {
	if quoted || !x.splitting {
		return x.add(w, v, quoted)
	}
	ifs := x.variables(x.st).get("IFS").value
	if v.Unknown || ifs.Unknown || x.budget.spent() && len(v.Text) > maxValue {
		v.Unknown, v.splits = true, v.splits || !v.number && !v.Scratch
		return x.add(w, v, false)
	}
	if x.dialect == zsh && strings.ContainsAny(v.Text, " \t\n*?[") || strings.Contains(v.Text, `\`) {
		x.unsure("an unquoted value that shells split or match in their own ways")
	}
	for text := v.Text; text != ""; x.budget.steps++ {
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
	}
	return whole
}

func (x *expander) substitute(subst *syntax.CmdSubst) value {
	x.substituted = true
	stmts, st := subst.Stmts, x.st.with(func(c *state) { c.errExit = false })
	v := value{Word: x.capture(func(f frame) {
		f.substituting = true
		if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn { // $(<file)
			redirected(f, stmts[0].Redirs, st, func(f frame) flow { f.print(f.unread()); return flow{} })
		} else {
			walker{f}.subshell(st, stmts...)
		}
	})()}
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
	text := x.capture(func(f frame) {
		if subst.Op == syntax.CmdOut {
			f.stdin = newInput(nil)
		}
		walker{f}.alongside().subshell(x.st, subst.Stmts...)
	})
	x.substitutions = append(x.substitutions, text)
	return known("/dev/fd/" + strconv.Itoa(firstSubstitution+len(x.substitutions)-1))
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
