package programs

import (
	"cmp"
	"path"
	"strings"
)

// literal is a word whose value is known.
func literal(text string) Word { return Word{Text: text} }

// literals turns texts into words.
func literals(texts ...string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i] = literal(text)
	}
	return words
}

// unknown is a word that could be anything; text says where it came from.
func unknown(text string) Word { return Word{Text: text, Unknown: true} }

// prints is a stream of one known or partly known word.
func prints(word Word) Stream { return func() Word { return word } }

// printsLine is a stream of one known line.
func printsLine(text string) Stream { return prints(literal(text + "\n")) }

// content is what a stream carries.
func content(stream Stream) Word {
	if stream == nil {
		return unknown("standard input")
	}
	return stream()
}

// is reports whether the word is certainly one of the space-separated texts.
func (w Word) is(texts string) bool { return !w.Unknown && among(texts, w.Text) }

// start is as much of the word's beginning as is known.
func (w Word) start() string {
	if w.Unknown {
		return w.Prefix
	}
	return w.Text
}

// computed is what a Sample has in place of each unknown part.
const computed = "${" + Computed + "}"

// sample is as much of the word's text as is known.
func (w Word) sample() string {
	if !w.Unknown {
		return w.Text
	}
	return cmp.Or(w.Sample, w.Prefix+computed)
}

// after is the word without the first n bytes of its known start.
func (w Word) after(n int) Word {
	if !w.Unknown {
		return literal(w.Text[n:])
	}
	rest := Word{Text: w.Text, Unknown: true, Prefix: w.Prefix[n:], Single: true}
	if sample, ok := strings.CutPrefix(w.Sample, w.Prefix[:n]); ok && sample != computed {
		rest.Sample = sample
	}
	return rest
}

// cut splits the word at the first separator in its known start.
func (w Word) cut(separator string) (before string, after Word, found bool) {
	before, _, found = strings.Cut(w.start(), separator)
	if !found {
		return before, Word{}, false
	}
	return before, w.after(len(before) + len(separator)), true
}

// opaque reports whether nothing at all is known of the word, so it may be a flag.
func (w Word) opaque() bool { return w.Unknown && w.Prefix == "" && w.Beneath == "" && !w.Scratch }

// under is the path that name reaches from dir. It is not cleaned, since ".."
// means something else after a link.
func under(dir, name Word) Word {
	switch {
	case name.Beneath != "" || name.Scratch || path.IsAbs(name.start()):
		return name
	case !dir.Unknown && !name.Unknown:
		return literal(dir.Text + "/" + name.Text)
	case (dir.Beneath != "" || dir.Scratch) && !name.Unknown && !strings.Contains(name.Text, ".."):
		return Word{Text: dir.Text + "/" + name.Text, Unknown: true, Beneath: dir.Beneath, Scratch: dir.Scratch}
	}
	return unknown(dir.Text + "/" + name.Text)
}

// asCode is the words as ssh and watch hand them to a shell.
func asCode(words []Word) Word {
	line := joined(words)
	if line.Unknown && sampleSize(words) <= maxPasted {
		samples := make([]string, len(words))
		for i, word := range words {
			samples[i] = word.sample()
		}
		line.Sample = strings.Join(samples, " ")
	}
	return line
}

// sampleSize is what samples would add to code. The shell's budget has not counted them.
func sampleSize(words []Word) (size int) {
	for _, word := range words {
		size += max(len(word.Sample), len(word.Prefix))
	}
	return size
}

// joined is the words as one line.
func joined(words []Word) Word { return joinedBy(words, " ") }

func joinedBy(words []Word, separator string) Word {
	var line Word
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
		line.Unknown = line.Unknown || word.Unknown
	}
	line.Text = strings.Join(texts, separator)
	return line
}

// among reports whether name is one of the space-separated names.
func among(names, name string) bool {
	for names != "" {
		var candidate string
		if candidate, names, _ = strings.Cut(names, " "); candidate == name {
			return true
		}
	}
	return false
}
