package shell

import (
	"cmp"
	"slices"
	"strings"

	"agy-auto/gate/programs"
)

// A value is a word, with what more the shell knows of one that is unknown.
type value struct {
	programs.Word
	// number is made of digits, so it cannot hold a flag, a space or a slash.
	number bool
	// job is the process id of something that the line started.
	job bool
	// splits may turn out to be any number of words.
	splits bool
	// forgotten is unknown only because the syntax that made it is not followed.
	forgotten bool
	// glob is the pattern of which the word is a match.
	glob string
}

func known(text string) value { return value{Word: programs.Word{Text: text}} }

func unknown(typed string) value { return value{Word: programs.Word{Text: typed, Unknown: true}} }

func unknownList(typed string) value {
	v := unknown(typed)
	v.splits = true
	return v
}

func forgotten(typed string) value {
	v := unknownList(typed)
	v.forgotten = true
	return v
}

// is reports whether v is certainly one of the texts.
func (v value) is(texts ...string) bool { return !v.Unknown && slices.Contains(texts, v.Text) }

func (v value) isNumber() bool {
	return v.number || !v.Unknown && v.Text != "" && strings.Trim(v.Text, "0123456789") == ""
}

// mayBeFlag reports whether v is unknown, and could start with a dash.
func (v value) mayBeFlag() bool {
	return v.Unknown && !v.number && !v.job && (v.splits || v.Prefix == "" || v.Prefix[0] == '-')
}

// concat joins two values, and keeps what is still true of the whole.
func concat(x, y value) value {
	switch {
	case x.is(""):
		return y
	case y.is(""):
		return x
	case !x.Unknown && !y.Unknown:
		return known(x.Text + y.Text)
	}
	v := unknown(brief(x.Text + y.Text))
	v.splits = x.splits || y.splits
	v.number = x.isNumber() && y.isNumber()
	if v.Prefix = x.Prefix; !x.Unknown {
		v.Prefix = x.Text + y.Prefix
	}
	if first, second := x.sample(), y.sample(); len(first)+len(second) <= maxValue {
		v.Sample = first + second
	}
	if (!y.Unknown || y.number) && !climbs(y.Text) {
		v.Scratch, v.Beneath = x.Scratch, x.Beneath
	}
	return v
}

// sample is text that a shell would read much as it would v.
func (v value) sample() string {
	switch {
	case !v.Unknown:
		return v.Text
	case v.number:
		return "0"
	}
	return cmp.Or(v.Sample, "${"+programs.Computed+"}")
}

// climbs reports whether a path may have a ".." part.
func climbs(path string) bool { return strings.Contains(path, "..") }

func joinValues(values []value) value {
	if len(values) == 1 {
		return values[0]
	}
	texts, samples, isKnown := make([]string, len(values)), make([]string, len(values)), true
	for i, v := range values {
		texts[i], samples[i], isKnown = v.Text, v.sample(), isKnown && !v.Unknown
	}
	if isKnown {
		return known(strings.Join(texts, " "))
	}
	v := unknown(brief(strings.Join(texts, " ")))
	if sample := strings.Join(samples, " "); len(sample) <= maxValue {
		v.Sample = sample
	}
	return v
}

func containsAny(text string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// without removes every occurrence of the pieces, from left to right.
func without(text string, pieces ...string) string {
	var pairs []string
	for _, piece := range pieces {
		pairs = append(pairs, piece, "")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// brief shortens text for a message.
func brief(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
