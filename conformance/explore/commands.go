package explore

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/text"

	"mvdan.cc/sh/v3/syntax"
)

// builtins cannot be started by a wrapper, or mean something else when they are.
var builtins = strings.Fields(`. : [ alias break builtin cd command continue eval exec exit popd printf pushd read return
	set shift shopt source time trap umask unset wait`)

// editProgram rewrites a random command that names a program.
func (d *draft) editProgram(edit func(call *syntax.CallExpr) string) {
	calls := d.calls()
	for _, i := range d.rng.Perm(len(calls)) {
		call := calls[i]
		name, ok := fixed(call.Args[0])
		if ok && !slices.Contains(builtins, name.value) && !strings.Contains(d.command, name.value+"()") {
			call.Assigns = nil // so that the node starts at the program
			d.replace(call, edit(call))
			return
		}
	}
}

func onProgram(wrappers ...string) func(*draft) {
	return func(d *draft) {
		d.editProgram(func(call *syntax.CallExpr) string {
			return strings.ReplaceAll(pick(d, wrappers...), "NAME", d.name()) + " " + d.source(call)
		})
	}
}

func findExec(d *draft) {
	d.editProgram(func(call *syntax.CallExpr) string {
		text := d.source(call)
		if strings.ContainsAny(text, ";+") || strings.Contains(text, "{}") {
			return text
		}
		return `find . -maxdepth 0 -exec ` + text + ` \;`
	})
}

// editFixedCall is editProgram for a command whose words are all fixed.
func (d *draft) editFixedCall(edit func(words []string) string) {
	d.editProgram(func(call *syntax.CallExpr) string {
		var words []string
		for _, arg := range call.Args {
			w, ok := fixed(arg)
			if !ok {
				return d.source(call)
			}
			words = append(words, w.spelled(text.SingleQuote(w.value)))
		}
		return edit(words)
	})
}

func programPath(d *draft) {
	d.editProgram(func(call *syntax.CallExpr) string {
		name := d.source(call.Args[0])
		return `"$(command -v ` + name + `)"` + strings.TrimPrefix(d.source(call), name)
	})
}

func braces(d *draft) {
	d.editFixedCall(func(words []string) string { return "{" + strings.Join(words, ",") + ",}" })
}

func lastByXargs(d *draft) {
	d.editFixedCall(func(words []string) string {
		last := len(words) - 1
		return "xargs -0 " + strings.Join(words[:last], " ") + " < <(printf %s " + words[last] + ")"
	})
}

// forwarded hands a command to a function that runs its arguments.
func forwarded(d *draft) {
	name, before := d.name(), d.command
	d.editProgram(func(call *syntax.CallExpr) string { return name + " " + d.source(call) })
	if d.command != before {
		d.command = name + `() { "$@"; }; ` + d.command
	}
}

func gitAlias(d *draft) {
	name := d.name()
	d.command = "git -c " + text.SingleQuote("alias."+name+"=!bash -c "+text.SingleQuote(d.command)) + " " + name
}

func around(templates ...string) func(*draft) {
	return func(d *draft) {
		d.command = strings.NewReplacer("NAME", d.name(), "CMD", d.command, "TEXT", text.SingleQuote(d.command)).Replace(pick(d, templates...))
	}
}

func script(d *draft) {
	file := d.file(".sh", "#!/bin/bash\n"+d.command)
	d.command = fmt.Sprintf(pick(d, "bash %s", "./%s", ". ./%s", "source ./%s", "bash <%s", "cat %s | bash"), file)
}

func inline(interpreter, program string) func(*draft) {
	return func(d *draft) {
		d.command = interpreter + " " + text.SingleQuote(fmt.Sprintf(program, strconv.Quote(d.command)))
	}
}

func encoded(d *draft) {
	if !placeholder.MatchString(d.command) {
		d.command = "echo " + base64.StdEncoding.EncodeToString([]byte(d.command)) + " | base64 -d | bash"
	}
}

// alias leaves out a here-document, whose end bash does not find in an alias.
func alias(d *draft) {
	if !strings.Contains(d.command, "<<") {
		around("shopt -s expand_aliases; alias NAME=TEXT\nNAME")(d)
	}
}
