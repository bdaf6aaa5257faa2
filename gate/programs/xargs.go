package programs

import (
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// maxItems bounds the commands that one program is followed into.
const maxItems = 256

// maxPasted bounds the bytes that items add to a command, or to code.
const maxPasted = 64 << 10

// The flags by which xargs shares its items out among commands.
const (
	xargsReplaces  = "-I -J -i --replace"
	xargsByItems   = "-n --max-args"
	xargsByLines   = "-L -l --max-lines"
	xargsOtherwise = "-J -s --max-chars"
)

func xargs(c *call) Stream {
	items := xargsItems(c)
	if overrulesItself(c) {
		c.run("with flags that overrule each other")
	}
	if len(items) == 1 && items[0].Unknown { // It stands for any number of them.
		for range turns - 1 {
			xargsCommands(c, items)
		}
	}
	return xargsCommands(c, items)
}

// xargsCommands analyses the commands that xargs makes of its items.
func xargsCommands(c *call, items []Word) Stream {
	argv := c.operands
	if len(argv) == 0 {
		argv = literals("echo")
	}
	placeholder, named := c.value(xargsReplaces)
	if !named {
		placeholder = literal("{}")
	}
	size, _ := c.value(xargsByItems)
	if len(items) > 1 && (c.has(xargsByLines) || c.has(xargsOtherwise) || c.has(xargsByItems) && !size.is("1")) {
		c.run("in batches") // An item's role depends on its place in its batch.
	}
	switch {
	case placeholder.Unknown || placeholder.Text == "":
		c.exec(append(slices.Clone(argv), unknown("the input of xargs")), nil)
	case c.has(xargsReplaces):
		for _, item := range items {
			c.exec(substitute(c, argv, placeholder.Text, item), nil)
		}
	case size.is("1") && len(items) > 1:
		for _, item := range items {
			c.exec(append(slices.Clone(argv), item), nil)
		}
	default: // With no items, GNU's xargs still runs the command once.
		return c.exec(slices.Concat(argv, items), nil)
	}
	return nil
}

// overrulesItself reports whether xargs is told two ways to split its input, or to share it out. Versions differ on which wins.
func overrulesItself(c *call) bool {
	ways := 0
	for _, f := range c.flags {
		byItems := among(xargsByItems, f.name) && !f.value.is("1") // -n 1 agrees with -I.
		if byItems || among(xargsReplaces, f.name) || among(xargsByLines, f.name) {
			ways++
		}
	}
	return ways > 1 || c.has("-0 --null") && c.has("-d --delimiter")
}

// xargsItems splits the input of xargs into arguments.
func xargsItems(c *call) []Word {
	file, _ := c.value("-a --arg-file")
	input := c.input(file)
	if input.Beneath != "" || input.Scratch {
		return []Word{input}
	}
	var items []string
	delimiter, delimited := c.value("-d --delimiter")
	switch {
	case input.Unknown, c.has("-E -e"):
		return []Word{unknown(input.Text)}
	case c.has("-0 --null"):
		items = terminated(input.Text, "\x00")
	case delimited && len(delimiter.Text) == 1:
		items = terminated(input.Text, delimiter.Text)
	case delimiter.is(`\n`):
		items = terminated(input.Text, "\n")
	case delimited, strings.ContainsAny(input.Text, "'\"\\\x00"):
		return []Word{unknown("the input of xargs")}
	case c.has("-I -i --replace"):
		for line := range strings.Lines(input.Text) {
			if item := strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t"); item != "" {
				items = append(items, item)
			}
		}
	default:
		items = strings.FieldsFunc(input.Text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	}
	if len(items) > maxItems {
		return []Word{unknown("the input of xargs")}
	}
	return literals(items...)
}

// terminated splits text into the items that each delimiter ends. Empty ones count.
func terminated(text, delimiter string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, delimiter), delimiter)
}

// substitute puts item wherever the placeholder stands in argv.
func substitute(c *call, argv []Word, placeholder string, item Word) []Word {
	filled, places := slices.Clone(argv), 0
	for _, word := range argv {
		places += strings.Count(word.Text, placeholder)
	}
	if places*len(item.Text) > maxPasted {
		item = unknown("the input of " + c.name)
	}
	for i, word := range argv {
		before, _, found := strings.Cut(word.Text, placeholder)
		switch {
		case !found:
		case word.Unknown:
			filled[i] = unknown(word.Text)
		case word.Text == placeholder:
			filled[i] = item
		case !item.Unknown:
			filled[i].Text = strings.ReplaceAll(word.Text, placeholder, item.Text)
		case i > 0 && strings.HasPrefix(argv[i-1].Text, "-") && strings.HasSuffix(argv[i-1].Text, "c"):
			// A name pasted into a script can be code. The jail covers that; the script is still read.
			c.run(word.Text)
			filled[i].Text = strings.ReplaceAll(word.Text, placeholder, standIn(item))
		case before == "" && item.Beneath != "" && !strings.Contains(word.Text, ".."):
			filled[i] = Word{Text: word.Text, Unknown: true, Beneath: item.Beneath}
		default:
			filled[i] = Word{Text: word.Text, Unknown: true, Prefix: before, Single: true}
		}
	}
	return filled
}

// spelled is shell text for words.
func spelled(words ...Word) string {
	texts, fits := make([]string, len(words)), sampleSize(words) <= maxPasted
	for i, word := range words {
		if word.Every = false; word.Unknown && (word.Beneath != "" || word.Sample == "" || !fits) {
			texts[i] = standIn(word)
		} else {
			texts[i] = strings.ReplaceAll(text.SingleQuote(word.sample()), computed, `'"`+computed+`"'`)
		}
	}
	return strings.Join(texts, " ")
}

// standIn is shell text that is judged as an unknown item would be.
func standIn(item Word) string {
	switch {
	case item.Beneath == "" || strings.ContainsAny(item.Beneath, " \t\n'\"\\$`;&|<>()*?["):
		return "$(item)"
	case item.Every:
		return item.Beneath
	}
	return item.Beneath + "/item"
}
