package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// compile turns a shell pattern into a regular expression, between two anchors.
func (a *analyser) compile(before, pat, after string) *regexp.Regexp {
	// Inside [[ ]] and case, parentheses can be extended patterns.
	if a.steps += 4; len(pat) > maxPattern || a.steps > maxNestedSteps || strings.Contains(pat, "(") {
		return nil
	}
	expr, err := pattern.Regexp(pat, 0)
	if err != nil {
		return nil
	}
	re, err := regexp.Compile(before + "(?s:" + expr + ")" + after)
	if err != nil {
		return nil
	}
	re.Longest()
	return re
}

func (a *analyser) match(pat, text string) truth {
	if !strings.ContainsAny(pat, `*?[\(`) {
		return truthOf(pat == text)
	}
	if re := a.compile("^", pat, "$"); re != nil && isASCII(text) {
		return truthOf(re.MatchString(text))
	}
	return maybe
}

// matches tests a value against a pattern, as case and [[ do.
func (x *expander) matches(subject value, word *syntax.Word) truth {
	pat, ok := x.build(word, false).pattern()
	switch {
	case ok && pat == "*":
		return yes
	case !ok || subject.Unknown:
		return maybe
	}
	return x.match(pat, subject.Text)
}

// edit applies an operator such as ${name%suffix} to each value of a parameter.
func (x *expander) edit(p parameter, exp *syntax.ParamExp) []value {
	var change func(string) (string, bool)
	if exp.Repl != nil {
		change = x.replacer(exp.Repl)
	} else {
		change = x.editor(exp.Exp, p.scalar())
	}
	edited := make([]value, len(p.values))
	for i, v := range p.values {
		if x.steps++; !v.Unknown && isASCII(v.Text) && !x.overBudget() {
			if text, ok := change(v.Text); ok {
				edited[i] = known(text)
				continue
			}
		}
		edited[i] = unknown(printed(exp))
		edited[i].splits = v.splits
		// A path that loses its extension stays where it is.
		if exp.Exp != nil && exp.Exp.Op == syntax.RemSmallSuffix && exp.Exp.Word != nil && strings.HasPrefix(exp.Exp.Word.Lit(), ".") {
			edited[i].Beneath, edited[i].Scratch = v.Beneath, v.Scratch
		}
	}
	return edited
}

func (x *expander) editor(exp *syntax.Expansion, subject value) func(string) (string, bool) {
	pat, isKnown := x.build(exp.Word, false).pattern()
	if exp.Op == syntax.OtherParamOps && pat == "P" {
		// Expanding a value as a prompt runs the substitutions in it.
		x.unreadable(subject.Text)
	}
	return func(text string) (string, bool) {
		first := min(len(text), 1)
		switch exp.Op {
		case syntax.UpperAll:
			return strings.ToUpper(text), isKnown && pat == ""
		case syntax.LowerAll:
			return strings.ToLower(text), isKnown && pat == ""
		case syntax.UpperFirst:
			return strings.ToUpper(text[:first]) + text[first:], isKnown && pat == ""
		case syntax.LowerFirst:
			return strings.ToLower(text[:first]) + text[first:], isKnown && pat == ""
		case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
			if re := x.compile("^", pat, "$"); re != nil && isKnown {
				x.steps += len(text) * len(text) >> 10
				return trim(text, re, exp.Op), true
			}
		}
		return "", false
	}
}

// trim removes the shortest or longest prefix or suffix that matches.
func trim(text string, re *regexp.Regexp, op syntax.ParExpOperator) string {
	for n := range len(text) + 1 {
		if op == syntax.RemLargePrefix || op == syntax.RemLargeSuffix {
			n = len(text) - n
		}
		removed, kept := text[:n], text[n:]
		if op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix {
			removed, kept = text[len(text)-n:], text[:len(text)-n]
		}
		if re.MatchString(removed) {
			return kept
		}
	}
	return text
}

// replacer handles ${name/pattern/text}.
func (x *expander) replacer(repl *syntax.Replace) func(string) (string, bool) {
	from := x.build(repl.Orig, false)
	pat, ok := from.pattern()
	with := x.text(repl.With)
	before, after := "", ""
	if anchored := len(from.pieces) > 0 && !from.pieces[0].quoted && !repl.All; anchored && strings.HasPrefix(pat, "#") {
		before, pat = "^", pat[1:]
	} else if anchored && strings.HasPrefix(pat, "%") {
		after, pat = "$", pat[1:]
	}
	re := x.compile(before, pat, after)
	return func(text string) (string, bool) {
		// Versions of bash disagree about & and backslashes in the replacement.
		if !ok || re == nil || pat+before+after == "" || with.Unknown || strings.ContainsAny(with.Text, `&\`) || !x.afford(len(text)*len(with.Text)) {
			return "", false
		}
		if repl.All {
			return re.ReplaceAllLiteralString(text, with.Text), true
		}
		if at := re.FindStringIndex(text); at != nil {
			return text[:at[0]] + with.Text + text[at[1]:], true
		}
		return text, true
	}
}
