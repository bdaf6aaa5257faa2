package shell

import (
	"strconv"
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
	// glob is the pattern of which the word is a match.
	glob string
}

func known(text string) value { return value{Word: programs.Word{Text: text}} }

func unknown(typed string) value { return value{Word: programs.Word{Text: typed, Unknown: true}} }

func unknownNumber(typed string) value {
	v := unknown(typed)
	v.number = true
	return v
}

func integer(n int64) value { return known(strconv.FormatInt(n, 10)) }

func (v value) is(text string) bool { return !v.Unknown && v.Text == text }

func (v value) isNumber() bool {
	return v.number || !v.Unknown && v.Text != "" && strings.Trim(v.Text, "0123456789") == ""
}

// nonEmpty reports whether v certainly has some text.
func (v value) nonEmpty() bool {
	return !v.Unknown && v.Text != "" || v.number || v.Prefix != "" || v.Scratch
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
	if first, second := x.sample(), y.sample(); first != "" && second != "" && len(first)+len(second) <= maxSample {
		v.Sample = first + second
	} else if first, second := x.Guess(), y.Guess(); first != "" && second != "" && len(first)+len(second) <= maxSample {
		v.Likely = first + second
	}
	if (!y.Unknown || y.number) && !climbs(y.Text) {
		v.Scratch, v.Beneath = x.Scratch, x.Beneath
	}
	return v
}

// maxSample bounds the text that is copied each time that a word grows.
const maxSample = 4 << 10

// sample is text that a shell would read much as it would v, or nothing.
func (v value) sample() string {
	switch {
	case !v.Unknown:
		return v.Text
	case v.number:
		return "0"
	}
	return v.Sample
}

// climbs reports whether a path may have a ".." part.
func climbs(path string) bool { return strings.Contains(path, "..") }

// merge returns a value that stands for both x and y.
func merge(x, y value, typed string) value {
	if x == y {
		return x
	}
	v := unknown(typed)
	v.number = x.isNumber() && y.isNumber()
	v.splits = x.splits || y.splits
	v.job = (x.job || x.is("")) && (y.job || y.is(""))
	v.Scratch = x.Scratch && y.Scratch
	if x.Beneath == y.Beneath {
		v.Beneath = x.Beneath
	}
	return v
}

func joinValues(values []value, separator string) value {
	if len(values) == 1 {
		return values[0]
	}
	texts, isKnown := make([]string, len(values)), true
	for i, v := range values {
		texts[i], isKnown = v.Text, isKnown && !v.Unknown
	}
	if isKnown {
		return known(strings.Join(texts, separator))
	}
	return unknown(brief(strings.Join(texts, separator)))
}

func fromWords(words []programs.Word) []value {
	values := make([]value, len(words))
	for i, w := range words {
		values[i] = value{Word: w, splits: w.Unknown && !w.Single}
	}
	return values
}

func isNameStart(c byte) bool { return c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z' }
