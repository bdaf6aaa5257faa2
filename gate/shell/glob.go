package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"agy-auto/gate/effect"
	"agy-auto/gate/vfs"
)

// glob matches the field v against files.
func (b *builder) glob(v value) []value {
	x := b.x
	pat, isKnown := b.pattern()
	if x.dialect == zsh && pat != "[" {
		x.mayAbort(x.st) // a pattern that is bad or matches nothing is an error
	}
	if isKnown && !pattern.HasMeta(pat, 0) {
		return []value{v}
	}
	if strings.Contains(pat, "**") || strings.Contains(pat, "[^") {
		x.differs("the pattern " + v.Text)
	}
	if isKnown && len(pat) <= maxPattern && (!x.st.dir.Unknown || path.IsAbs(pat)) {
		if strings.HasPrefix(pat, ".") && !strings.HasPrefix(pat, "./") && !strings.HasPrefix(pat, "../") || strings.Contains(pat, "/.") {
			x.checkDotMatch(pat)
		}
		matches, err := x.fs.Glob(vfs.Glob{
			Dir: x.st.dir.Text, Pattern: pat, Hidden: x.st.options&dotGlob != 0, Budget: &x.globBudget,
			Listed: func(dir string) {
				x.emitOn(x.st, effect.Effect{Kind: effect.List, Path: dir, Program: effect.Glob, Detail: brief(v.Text)})
			},
		})
		if err == nil {
			if x.steps += len(matches); len(matches) == 0 && x.st.options&nullGlob == 0 {
				v.glob = pat
				return []value{v}
			}
			values := make([]value, len(matches))
			for i, match := range matches {
				values[i] = known(match)
				values[i].glob = pat
			}
			x.matched = matches
			return values
		}
	}
	x.unsure("the pattern " + v.Text)
	many := unknownList(brief(v.Text))
	many.Beneath, many.Scratch = v.Beneath, v.Scratch
	if !v.Unknown || b.pieces[0].Beneath == "" {
		many.Beneath = b.enclosingDir(true)
	}
	many.Every = isKnown && path.Base(pat) == "*" && !pattern.HasMeta(path.Dir(pat), 0)
	if x.st.dir.Scratch && !v.Unknown && !path.IsAbs(v.Text) && !climbs(v.Text) {
		many.Scratch = true
	}
	return []value{many}
}

// checkDotMatch catches a pattern that matches "..", as shells before bash 5.2 let it.
func (x *expander) checkDotMatch(pat string) {
	for part := range strings.SplitSeq(pat, "/") {
		if strings.HasPrefix(part, ".") && pattern.HasMeta(part, 0) && x.match(part, "..") != no {
			x.unsure("the pattern " + pat + ", which can match ..")
		}
	}
}

// enclosingDir returns the directory that holds whatever the pieces name, when
// their unknown parts cannot reach out of it. Otherwise it is empty.
func (b *builder) enclosingDir(globbed bool) string {
	var start strings.Builder
	fixed := true
	for _, p := range b.pieces {
		switch {
		case p.Unknown && !p.wildcard:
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
	// A flag, a number or an address is no path.
	if !globbed && (strings.HasPrefix(dir+name, "-") || strings.ContainsAny(dir+name, ":=@") || len(b.pieces) == 1 && b.pieces[0].number) {
		return ""
	}
	if b.x.st.dir.Unknown && !path.IsAbs(dir) {
		if climbs(dir) {
			return ""
		}
		return b.x.st.dir.Beneath
	}
	resolved, _ := b.x.fs.Resolve(b.x.st.dir.Text, dir, true)
	return resolved
}
