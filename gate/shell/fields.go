package shell

import (
	"slices"
	"strings"
)

// A builder assembles the pieces of a word, and splits it into fields.
type builder struct {
	x *expander
	// split is set for arguments, which are split and matched against files.
	split  bool
	fields []value
	pieces []fragment
	// afterSpace is set when white space has just ended a field.
	afterSpace bool
}

type fragment struct {
	value
	quoted bool
	// wildcard marks an unknown fragment that stays within one file name.
	wildcard bool
}

func (b *builder) add(v value, quoted bool) {
	if len(b.pieces) > maxPieces {
		return
	}
	if b.x.steps += len(b.pieces) & 1; len(b.pieces) == maxPieces || !b.x.afford(len(v.Text)) {
		v = unknownList("a very long value")
	}
	b.pieces, b.afterSpace = append(b.pieces, fragment{value: v, quoted: quoted, wildcard: v.number}), false
}

// isEmpty reports whether the field may have no text so far.
func (b *builder) isEmpty() bool {
	return len(b.pieces) < maxStates && !slices.ContainsFunc(b.pieces, func(p fragment) bool { return p.nonEmpty() })
}

func (b *builder) addWildcard(v value) {
	v.splits = true
	b.pieces = append(b.pieces, fragment{value: v, wildcard: true})
}

// addLiteral adds unquoted text as it was typed.
func (b *builder) addLiteral(text string) {
	for text != "" {
		plain, rest, escaped := strings.Cut(text, `\`)
		if plain != "" {
			b.add(known(plain), false)
		}
		if escaped && rest == "" {
			rest = `\`
		}
		if text = rest; escaped {
			b.add(known(rest[:1]), true)
			text = rest[1:]
		}
	}
}

// addExpansion adds the result of an expansion, which is split unless it is quoted.
func (b *builder) addExpansion(v value, quoted bool) {
	if quoted || !b.split {
		b.add(v, quoted)
		return
	}
	ifs := known(" \t\n")
	if set := b.x.st.binding("IFS"); set != nil && len(set.values) > 0 {
		ifs = set.scalar()
	}
	if ifs.Unknown || v.Unknown && !ifs.is(" \t\n") && !ifs.is("\n") || b.x.overBudget() && len(v.Text) > maxSubject {
		v = unknown(brief(v.Text))
	}
	if v.Unknown {
		v.splits = v.splits || !v.number && !v.Scratch
		b.add(v, false)
		return
	}
	if b.x.dialect == zsh && strings.ContainsAny(v.Text, ifs.Text+"*?[") {
		b.x.differs("an unquoted value with spaces or wildcards")
	}
	b.splitOn(v.Text, ifs.Text)
}

func (b *builder) splitOn(text, ifs string) {
	for text != "" {
		end := strings.IndexAny(text, ifs)
		if end < 0 {
			end = len(text)
		}
		if end > 0 {
			b.add(known(text[:end]), false)
		}
		if text = text[end:]; text == "" {
			return
		}
		if b.x.steps++; text[0] >= 0x80 || len(b.fields) > maxSteps {
			b.add(unknownList("a value that is split into words"), false)
			return
		}
		space := strings.IndexByte(" \t\n", text[0]) >= 0
		ended := len(b.pieces) > 0
		if !space && !ended && !b.afterSpace {
			b.add(known(""), true)
		}
		b.endField()
		b.afterSpace = space && (ended || b.afterSpace)
		text = text[1:]
	}
}

// addList adds "$@" or "${array[@]}", whose elements are fields of their own.
func (b *builder) addList(values []value, quoted bool) {
	if b.x.steps += len(values); len(values) > maxSteps || len(values) > maxStates && b.x.steps > maxNestedSteps {
		values = []value{unknownList("a very long list")}
	}
	if !b.split {
		b.add(joinValues(values, " "), quoted)
		return
	}
	for i, v := range values {
		if i > 0 {
			b.endField()
		}
		b.addExpansion(v, quoted)
	}
}

// value joins the pieces so far.
func (b *builder) value() value {
	var whole value
	var run []value
	for _, p := range b.pieces {
		if !p.Unknown {
			run = append(run, p.value)
			continue
		}
		whole, run = concat(concat(whole, joinValues(run, "")), p.value), run[:0]
	}
	whole = concat(whole, joinValues(run, ""))
	if whole.Unknown && whole.Beneath == "" && !whole.Scratch {
		whole.Beneath = b.enclosingDir(false)
		// !(name) leaves out so little that it counts as everything.
		last := b.pieces[len(b.pieces)-1]
		whole.Every = whole.Beneath != "" && last.wildcard && strings.HasPrefix(last.Text, "!(")
	}
	return whole
}

// pattern spells the pieces as a pattern. It is false if one is unknown.
func (b *builder) pattern() (string, bool) {
	var out strings.Builder
	for _, p := range b.pieces {
		switch {
		case p.Unknown:
			return "", false
		case p.quoted:
			for i := range len(p.Text) {
				if strings.IndexByte(`*?[]\!^-`, p.Text[i]) >= 0 {
					out.WriteByte('\\')
				}
				out.WriteByte(p.Text[i])
			}
		default:
			out.WriteString(p.Text)
		}
	}
	return out.String(), true
}

func (b *builder) hasWildcards() bool {
	for _, p := range b.pieces {
		if !p.quoted && !p.Unknown && strings.ContainsAny(p.Text, "*?[") {
			return b.x.st.options&noGlob == 0
		}
	}
	return false
}

func (b *builder) endField() {
	if len(b.pieces) == 0 {
		return
	}
	v := b.value()
	if b.hasWildcards() {
		b.fields = append(b.fields, b.glob(v)...)
	} else {
		b.fields = append(b.fields, v)
	}
	b.pieces = b.pieces[:0]
}
