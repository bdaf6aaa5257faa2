package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"agy-auto/gate/programs"
)

func echo(f frame, args []value) programs.Stream {
	isFlag := func(v value) bool {
		return !v.Unknown && len(v.Text) > 1 && v.Text[0] == '-' && strings.Trim(v.Text[1:], "neE") == ""
	}
	return func() programs.Word {
		flags, words := "", args
		for ; len(words) > 0 && isFlag(words[0]); words = words[1:] {
			flags = brief(flags + words[0].Text)
		}
		text := joinValues(words).Word
		if text.Unknown {
			return text
		}
		if flags != "" || strings.HasPrefix(text.Text+" ", "- ") || strings.Contains(text.Text, `\`) {
			f.unsure("echo with options or escapes, on which shells differ")
		}
		if strings.Contains(flags, "e") {
			text.Text = unescape(text.Text)
		}
		if !strings.Contains(flags, "n") {
			text.Text += "\n"
		}
		return text
	}
}

// unescape works out the backslash escapes of echo -e and $'...'.
func unescape(text string) string {
	text, _, _ = expand.Format(&expand.Config{}, text, nil) // Without arguments it cannot fail.
	return text
}

func printf(c command, args []value) flow {
	flags, args := options(args)
	if len(args) == 0 {
		return fails(c.st)
	}
	format, args := args[0], args[1:]
	if flags == "v" {
		c.st = c.variables(c.st).forget(format.Text)
	}
	// %n assigns, and zsh evaluates the argument of a number's conversion.
	conversions := strings.Map(func(r rune) rune {
		if strings.ContainsRune("-+ #0123456789.*$'hlLjzt", r) {
			return -1
		}
		return r
	}, format.Text)
	mayBeCode := func(v value) bool { return v.Unknown && !v.number || strings.ContainsAny(v.Text, "[=") }
	evaluates := c.dialect == zsh && slices.ContainsFunc(args, mayBeCode) && strings.Contains(without(conversions, "%%", "%s"), "%")
	mayAssign := strings.Contains(conversions, "%n") || format.splits || format.Unknown && len(args) > 0
	if flags != "" || mayAssign || evaluates {
		c.unsure("printf " + format.Text)
	}
	c.print(func() programs.Word { return formatted(c.frame, format, args) })
	return either(c.st)
}

func formatted(f frame, format value, args []value) programs.Word {
	if len(args) == 1 && args[0].Unknown && format.is("%s", `%s\n`, `%s\0`) {
		return args[0].Word
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		if texts[i] = arg.Text; arg.Unknown {
			return unknownOutput()
		}
	}
	if rest := without(withoutOctal(format.Text), "%%", "%s", `\n`, `\t`); strings.ContainsAny(strings.TrimSuffix(rest, `\0`), `%\`) {
		f.unsure("printf " + format.Text)
		if strings.Contains(without(rest, "%b", "%d", "%02d", "%03d"), "%") { // such as a width that would fill the memory
			return unknownOutput()
		}
	}
	var out strings.Builder
	for {
		text, used, err := expand.Format(&expand.Config{}, format.Text, texts)
		if err != nil || format.Unknown || !f.budget.afford(len(text)+64) {
			return unknownOutput()
		}
		if out.WriteString(text); used == 0 || used == len(texts) {
			return programs.Word{Text: out.String()}
		}
		texts = texts[used:]
	}
}

// withoutOctal removes escaped backslashes, and puts \n for each escape of three octal digits such as \033, which every printf reads alike.
func withoutOctal(format string) string {
	parts := strings.Split(without(format, `\\`), `\`)
	for i, part := range parts[1:] {
		if len(part) >= 3 && part[0] <= '3' && strings.Trim(part[:3], "01234567") == "" {
			parts[i+1] = "n" + part[3:]
		}
	}
	return strings.Join(parts, `\`)
}
