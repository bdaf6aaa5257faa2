package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"agy-auto/gate/effect"
	"agy-auto/gate/vfs"
)

// pattern spells the pieces as a pattern. It is false if one is unknown.
func (w pieces) pattern() (string, bool) {
	var out strings.Builder
	for _, p := range w {
		if p.Unknown {
			return "", false
		}
		for i := range len(p.Text) {
			if p.quoted && strings.IndexByte(`*?[]\!^-`, p.Text[i]) >= 0 {
				out.WriteByte('\\')
			}
			out.WriteByte(p.Text[i])
		}
	}
	return out.String(), true
}

// glob matches one field against files.
func (x *expander) glob(w pieces) []value {
	v := x.join(w)
	if !slices.ContainsFunc(w, func(p piece) bool { return !p.quoted && !p.Unknown && strings.ContainsAny(p.Text, "*?[") }) {
		return []value{v}
	}
	pat, isKnown := w.pattern()
	if isKnown && !pattern.HasMeta(pat, 0) {
		if x.dialect == zsh && pat != "[" {
			x.print(nil) // To zsh a bad pattern is an error, so the command may not run.
		}
		return []value{v}
	}
	// Shells before bash 5.2 let .* match "..".
	matchesParent := func(part string) bool {
		return strings.HasPrefix(part, ".") && pattern.HasMeta(part, 0) && vfs.Match(part, "..")
	}
	mayClimb := len(pat) <= maxPattern && slices.ContainsFunc(strings.Split(pat, "/"), matchesParent)
	if mayClimb || x.dialect != bash && containsAny(pat, "**", "[^") {
		x.unsure("the pattern " + v.Text + ", which shells match in their own ways")
	}
	if isKnown && len(pat) <= maxPattern && (!x.st.dir.Unknown || path.IsAbs(pat)) {
		if values, ok := x.matches(pat, v); ok {
			return values
		}
	}
	x.unsure("the pattern " + v.Text)
	x.use(x.st.dir)
	many := unknownList(brief(v.Text))
	many.Beneath = v.Beneath
	if !v.Unknown || w[0].Beneath == "" {
		many.Beneath = x.enclosingDir(w, true)
	}
	many.Every = isKnown && path.Base(pat) == "*" && !pattern.HasMeta(path.Dir(pat), 0)
	staysHere := !v.Unknown && !path.IsAbs(v.Text) && !climbs(v.Text)
	many.Scratch = v.Scratch || x.st.dir.Scratch && staysHere
	return []value{many}
}

func (x *expander) matches(pat string, typed value) ([]value, bool) {
	matches, err := x.files.Glob(x.st.dir.Text, pat, func(dir string) {
		x.emit(effect.Effect{Kind: effect.List, Path: dir, Program: effect.Glob, Detail: brief(typed.Text)})
	})
	if x.budget.steps += len(matches); len(matches) == 0 {
		if typed.glob = pat; x.dialect == zsh {
			x.print(nil) // To zsh no match is an error, so the command may not run.
		}
		return []value{typed}, err == nil
	}
	values := make([]value, len(matches))
	for i, match := range matches {
		values[i] = known(match)
		values[i].glob = pat
	}
	x.files.matched = matches
	return values, true
}

// enclosingDir returns the directory that holds whatever the pieces name, when
// their unknown parts cannot reach out of it. Otherwise it is empty.
func (x *expander) enclosingDir(w pieces, globbed bool) string {
	var start strings.Builder
	fixed := true
	for _, p := range w {
		switch {
		case p.Unknown && !p.number:
			return ""
		case p.Unknown:
			fixed = false
		case fixed:
			text := p.Text
			if end := strings.IndexAny(text, "*?["); end >= 0 && globbed && !p.quoted {
				if text, fixed = text[:end], false; climbs(p.Text[end:]) {
					return ""
				}
			}
			start.WriteString(text)
		case climbs(p.Text):
			return ""
		}
	}
	dir, name := path.Split(start.String())
	isFlag, isAddress, isNumber := strings.HasPrefix(dir+name, "-"), strings.ContainsAny(dir+name, ":=@"), len(w) == 1 && w[0].number
	if !globbed && (isFlag || isAddress || isNumber) {
		return ""
	}
	if x.st.dir.Unknown && !path.IsAbs(dir) {
		if climbs(dir) {
			return ""
		}
		return x.st.dir.Beneath
	}
	resolved, _ := x.files.Resolve(x.st.dir.Text, dir, true)
	return resolved
}
