package programs

import (
	"slices"
	"strings"
)

// maxItems bounds the commands that one program is followed into.
const maxItems = 256

func xargs(c *call) Stream {
	argv, items := c.operands, xargsItems(c)
	if len(argv) == 0 {
		argv = literals("echo")
	}
	placeholder, named := c.value("-I -J -i --replace")
	if !named {
		placeholder = literal("{}")
	}
	switch size, _ := c.value("-n --max-args"); {
	case placeholder.Unknown || placeholder.Text == "":
		c.exec(append(slices.Clone(argv), unknown("the input of xargs")), nil)
	case named || c.has("-i --replace"):
		for _, item := range items {
			c.exec(substitute(c, argv, placeholder.Text, item), nil)
		}
	case size.is("1"):
		for _, item := range items {
			c.exec(append(slices.Clone(argv), item), nil)
		}
	default:
		if c.has("-n --max-args -L -l --max-lines -s --max-chars") && len(items) > 1 {
			c.run("in batches") // An item's role depends on its place in its batch.
		}
		return c.exec(slices.Concat(argv, items), nil)
	}
	return nil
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
		items = strings.Split(input.Text, "\x00")
	case delimited && len(delimiter.Text) == 1:
		items = strings.Split(input.Text, delimiter.Text)
	case delimiter.is(`\n`):
		items = strings.Split(input.Text, "\n")
	case delimited, strings.ContainsAny(input.Text, "'\"\\\x00"):
		return []Word{unknown("the input of xargs")}
	case c.has("-I -i --replace"):
		for line := range strings.Lines(input.Text) {
			items = append(items, strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t"))
		}
	default:
		items = strings.FieldsFunc(input.Text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	}
	if items = slices.DeleteFunc(items, func(item string) bool { return item == "" }); len(items) > maxItems {
		return []Word{unknown("the input of xargs")}
	}
	return literals(items...)
}

// substitute puts item wherever the placeholder stands in argv.
func substitute(c *call, argv []Word, placeholder string, item Word) []Word {
	filled := slices.Clone(argv)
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
