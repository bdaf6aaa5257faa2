package programs

import (
	"slices"
	"strconv"
	"strings"
)

// parallel hands a shell its command once for each job. With no command, the job's items are the code.
func parallel(c *call) Stream {
	template, rest := cutAtSource(c.operands)
	code := joined(template).Text
	if c.has("-q --quote") {
		code = spelled(template...)
	}
	if placeholder, _ := c.value("-I"); !placeholder.Unknown && placeholder.Text != "" {
		code = strings.ReplaceAll(code, placeholder.Text, "{}")
	}
	jobs := combinations(parallelSources(c, rest))
	size, _ := c.value("-n -N --max-args --max-replace-args")
	perJob, _ := strconv.Atoi(size.Text)
	for batch := range slices.Chunk(jobs, max(perJob, 1)) {
		if items := slices.Concat(batch...); len(template) == 0 {
			c.script(asCode(items))
		} else {
			c.scriptFor(code, items...)
		}
	}
	return nil
}

// parallelSources returns the items of each source: a file, a list after ":::", or with neither the input.
func parallelSources(c *call, words []Word) (sources [][]Word) {
	addLines := func(files ...Word) {
		for _, file := range files[:min(len(files), maxFlags)] {
			items := []Word{c.input(file)}
			if !items[0].Unknown {
				items = literals(terminated(items[0].Text, "\n")...)
			}
			sources = append(sources, items)
		}
	}
	addLines(c.values("-a --arg-file")...)
	for len(words) > 0 && len(sources) < maxFlags {
		items, rest := cutAtSource(words[1:])
		if strings.HasPrefix(words[0].Text, "::::") {
			c.touchAll(items, reads)
			addLines(items...)
		} else {
			sources = append(sources, items)
		}
		words = rest
	}
	if len(sources) == 0 {
		addLines(Word{})
	}
	return sources
}

// combinations returns each way to take one item from every source.
func combinations(sources [][]Word) [][]Word {
	all := [][]Word{nil}
	for _, items := range sources {
		var longer [][]Word
		for i := range min(len(all)*len(items), maxItems) {
			longer = append(longer, append(slices.Clip(all[i/len(items)]), items[i%len(items)]))
		}
		all = longer
	}
	return all
}

// cutAtSource splits parallel's words before the next ":::".
func cutAtSource(words []Word) (before, rest []Word) {
	if i := slices.IndexFunc(words, func(w Word) bool { return strings.HasPrefix(w.Text, ":::") }); i >= 0 {
		return words[:i], words[i:]
	}
	return words, nil
}
