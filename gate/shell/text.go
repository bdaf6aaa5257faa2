package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"agy-auto/gate/programs"
)

// This file has the builtins that print and read text.

func (a *analyser) echo(args []value) programs.Stream {
	return func() programs.Word {
		flags, words := "", args
		for len(words) > 0 && !words[0].Unknown && len(words[0].Text) > 1 && words[0].Text[0] == '-' &&
			strings.Trim(words[0].Text[1:], "neE") == "" {
			flags, words = flags+words[0].Text, words[1:]
		}
		text := joinValues(words, " ")
		if text.Unknown {
			return text.Word
		}
		if flags != "" || strings.HasPrefix(text.Text, "- ") || text.is("-") || strings.Contains(text.Text, `\`) {
			a.unsure("echo with options or escapes, on which shells differ")
		}
		if strings.Contains(flags, "e") {
			text.Text, _, _ = expand.Format(&expand.Config{}, text.Text, nil) // without arguments it cannot fail
		}
		if !strings.Contains(flags, "n") {
			text.Text += "\n"
		}
		return text.Word
	}
}

func (a *analyser) printf(st *state, args []value) flow {
	if len(args) > 2 && args[0].is("-v") && isName(args[1].Text) {
		a.unsure("printf -v")
		return either(a.set(st, args[1].Text, a.format(args[2], args[3:])))
	}
	flags, args := options(args)
	if len(args) == 0 {
		return fails(st)
	}
	// %n assigns, and zsh evaluates the argument of a number's conversion.
	conversions := strings.Map(func(r rune) rune {
		if strings.ContainsRune("-+ #0123456789.*$'hlLjzt", r) {
			return -1
		}
		return r
	}, args[0].Text)
	evaluates := a.dialect == zsh &&
		slices.ContainsFunc(args[1:], func(v value) bool { return v.Unknown && !v.number || strings.ContainsAny(v.Text, "[=") })
	if flags != "" || args[0].splits || len(args) > 1 && args[0].Unknown || strings.Contains(conversions, "%n") ||
		evaluates && strings.Contains(without(conversions, "%%", "%s"), "%") {
		a.unsure("printf " + args[0].Text)
	}
	a.print(func() programs.Word { return a.format(args[0], args[1:]).Word })
	return either(st)
}

func (a *analyser) format(format value, args []value) value {
	if len(args) == 1 && args[0].Unknown && (format.is("%s") || format.is(`%s\n`) || format.is(`%s\0`)) {
		return args[0]
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		if texts[i] = arg.Text; arg.Unknown {
			return drain(nil)
		}
	}
	if rest := without(withoutOctal(format.Text), "%%", "%s", `\\`, `\n`, `\t`); strings.ContainsAny(strings.TrimSuffix(rest, `\0`), `%\`) {
		a.unsure("printf " + format.Text)
		if strings.Contains(without(rest, "%b", "%d", "%02d", "%03d"), "%") { // such as a width that would fill the memory
			return drain(nil)
		}
	}
	var out strings.Builder
	for {
		text, used, err := expand.Format(&expand.Config{}, format.Text, texts)
		if err != nil || format.Unknown || !a.afford(len(text)+64) {
			return drain(nil)
		}
		if out.WriteString(text); used == 0 || used == len(texts) {
			return known(out.String())
		}
		texts = texts[used:]
	}
}

// mapfile puts the lines of standard input in the array that its last argument names.
func (a *analyser) mapfile(st *state, args []value) *state {
	if len(args) == 0 || !isName(args[len(args)-1].Text) {
		return st
	}
	name, input := args[len(args)-1].Text, drain(a.unread())
	if input.Unknown || len(args) != 2 || !args[0].is("-t") || len(input.Text) > maxSubject {
		return a.set(st, name, unknownPaths("$"+name, input))
	}
	var lines []value
	for text := range strings.Lines(input.Text) {
		lines = append(lines, known(strings.TrimSuffix(text, "\n")))
	}
	return a.set(st, name, lines...)
}

// withoutOctal puts \n for the escapes of three octal digits, such as \033, which every printf reads alike.
func withoutOctal(format string) string {
	parts := strings.Split(without(format, `\\`), `\`)
	for i, part := range parts[1:] {
		if len(part) >= 3 && part[0] <= '3' && strings.Trim(part[:3], "01234567") == "" {
			parts[i+1] = "n" + part[3:]
		}
	}
	return strings.Join(parts, `\`)
}

// read takes the next line, if standard input is known.
func (a *analyser) read(st *state, args []value) flow {
	var names []string
	delimiter := "\n"
	for i, arg := range args {
		switch option := args[max(i-1, 0)].Text; {
		case i > 0 && strings.HasPrefix(option, "-") && strings.HasSuffix(option, "d"):
			delimiter = (arg.Text + "\x00")[:1]
		case isName(arg.Text):
			names = append(names, arg.Text)
		}
	}
	input := drain(a.unread())
	if input.Unknown || len(names) == 0 {
		for _, name := range names {
			st = a.set(st, name, unknownPaths("$"+name, input))
		}
		return either(st)
	}
	text, _, complete := strings.Cut(input.Text, delimiter)
	a.stdin.offset += min(len(text)+1, len(input.Text))
	config := &expand.Config{Env: &environment{x: a.expander(st)}}
	fields := append(expand.ReadFields(config, text, len(names), true), make([]string, len(names))...)
	for i, name := range names {
		st = a.set(st, name, known(fields[i]))
	}
	return decided(st, complete)
}
