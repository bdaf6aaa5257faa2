package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

func (a *analyser) initialState() *state {
	st := &state{dir: unknown("$PWD"), params: []value{unknown("$0")}}
	if dir, err := a.fs.Resolve("/", a.in.Dir, true); err == nil && strings.HasPrefix(a.in.Dir, "/") {
		st.dir = known(dir)
	}
	st.logical = st.dir
	return st
}

// environ looks a name up in the inherited environment.
func (a *analyser) environ(name string) (string, bool) {
	for _, entry := range slices.Backward(a.in.Env) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// variable never returns nil. One that neither the line nor the environment
// sets is unknown, since the shell's start-up files may set it.
func (a *analyser) variable(st *state, name string) *binding {
	if b := st.binding(name); b != nil {
		return b
	}
	text, exported := a.environ(name)
	b, v := &binding{name: name, exported: exported}, unknown("$"+name)
	switch name {
	case "IFS":
		v = known(" \t\n")
	case "PWD":
		v = st.logical
	case "RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "LINENO", "BASHPID", "PPID", "UID", "EUID", "SHLVL", "PIPESTATUS":
		v.number = true
	case "OLDPWD", "-", computedText:
	default:
		b.inherited = true
		lasting := !a.in.Persistent || name == "HOME" || name == "PATH"
		if exported && lasting && !strings.HasPrefix(name, "BASH") &&
			!a.conceals(effect.Effect{Kind: effect.ShowVariable, Name: name}) {
			v = known(text)
		}
	}
	b.values = []value{v}
	return b
}

// isMissing reports whether only the shell's start-up files could have set a variable.
func (a *analyser) isMissing(st *state, name string) bool {
	if !isName(name) || st.binding(name) != nil || a.in.Persistent || strings.HasPrefix(name, "BASH") {
		return false
	}
	b := a.variable(st, name)
	return b.inherited && !b.exported
}

// update changes a copy of a variable.
func (a *analyser) update(st *state, name string, change func(*binding)) *state {
	b := *a.variable(st, name)
	change(&b)
	if steersShell(name) || a.dialect == zsh && steersZsh(name) {
		a.unsure("setting " + name)
	}
	if a.steps += len(st.bindings) >> 5; len(st.bindings) >= maxVariables && st.binding(name) == nil {
		a.unsure("too many variables to follow")
		return st
	}
	return st.bind(name, &b)
}

func (a *analyser) set(st *state, name string, values ...value) *state {
	return a.update(st, name, func(b *binding) { b.values, b.inherited = values, false })
}

func (a *analyser) export(st *state, name string) *state {
	return a.update(st, name, func(b *binding) { b.exported = true })
}

func (x *expander) assign(assign *syntax.Assign) {
	values := x.assigned(assign)
	x.st = x.set(x.st, assign.Name.Value, values...)
}

// assigned returns what a variable holds after an assignment.
func (x *expander) assigned(assign *syntax.Assign) []value {
	name := assign.Name.Value
	values := []value{x.text(assign.Value)}
	if assign.Array != nil {
		values = nil
		for _, elem := range assign.Array.Elems {
			if elem.Value != nil {
				values = append(values, x.fields([]*syntax.Word{elem.Value})...)
			}
		}
	}
	old := x.variable(x.st, name)
	switch {
	case assign.Index != nil || x.overBudget() && (assign.Array != nil || assign.Append):
		values = []value{unknownList("$" + name)}
	case !assign.Append || x.isMissing(x.st, name):
	case assign.Array != nil:
		values = slices.Concat(old.values, values)
	default:
		x.show(old)
		values[0] = x.join(x.add(x.add(nil, old.scalar(), true), values[0], true))
	}
	return values
}

// declare is export, and roughly declare, local, readonly and their like.
func (a *analyser) declare(clause *syntax.DeclClause, st *state) flow {
	x, builtin := a.expander(st), clause.Variant.Value
	argv, flags := []value{known(builtin)}, ""
	var names []string
	for _, arg := range clause.Args {
		if arg.Name != nil {
			// All the values are expanded before any is assigned.
			assigned := x.st
			x.st = st
			values := x.assigned(arg)
			if x.st = assigned; !arg.Naked {
				x.st = a.set(x.st, arg.Name.Value, values...)
			}
			argv, names = append(argv, known(arg.Name.Value)), append(names, arg.Name.Value)
		} else if word := x.text(arg.Value); strings.HasPrefix(word.Text, "-") {
			argv, flags = append(argv, word), brief(flags+word.Text)
		} else if name, text, assigns := strings.Cut(word.Text, "="); assigns && !word.Unknown && isName(name) {
			x.st, names = a.set(x.st, name, known(text)), append(names, name)
		} else {
			argv, flags = append(argv, word), flags+"?"
		}
	}
	a.invoke(st, argv)
	if len(names) == 0 && !strings.ContainsAny(flags, "fF?") {
		a.emit(effect.Effect{Kind: effect.ShowVariable, Detail: builtin})
		a.print(nil)
	}
	for _, name := range names {
		switch function := st.binding(name + "()"); {
		case strings.Contains(flags, "p"):
			x.show(a.variable(st, name))
		case strings.Contains(flags, "f") && function != nil:
			x.st = x.st.bind(function.name, &binding{name: function.name, body: function.body, scripted: function.scripted, exported: true})
		case builtin == "export" || strings.Contains(flags, "x"):
			x.st = a.export(x.st, name)
		case strings.Contains(flags, "n"): // a reference, whose value is another variable's
			x.st = a.set(x.st, name, a.variable(x.st, a.variable(x.st, name).scalar().Text).scalar())
		}
		if builtin != "export" && builtin != "readonly" && !strings.Contains(flags, "g") &&
			a.returned != nil && len(a.returned.locals) < maxVariables {
			a.returned.locals = append(a.returned.locals, name)
		}
	}
	return either(x.st)
}

func (a *analyser) unset(st *state, args []value) flow {
	flags, names := options(args)
	for _, name := range names {
		if name.Unknown || !isName(name.Text) || flags != "" && flags != "v" {
			a.unsure("unset " + name.Text)
			continue
		}
		st = a.update(st, name.Text, func(b *binding) {
			b.values, b.inherited = nil, false
			b.exported = b.name == "PATH" || b.name == "HOME" // so that checkEnvironment sees them gone
		})
	}
	return either(st)
}

func isName(text string) bool { return syntax.ValidName(text) }

// steersShell lists the variables that change what the shell itself runs or matches, or that do not keep what they are given.
func steersShell(name string) bool {
	switch name {
	case "IFS", "PWD", "UID", "EUID", "PPID", "LINENO", "GROUPS", "SHELLOPTS", "_", "PS0", "PS1", "PS2", "PS4", "PROMPT_COMMAND",
		"GLOBIGNORE", "EXECIGNORE", "POSIXLY_CORRECT", "CDPATH", "HISTFILE", "FUNCNEST", "OPTIND", "HISTCMD", "RANDOM", "SRANDOM",
		"SECONDS", "MAILPATH", "TEXTDOMAINDIR", "FUNCNAME", "DIRSTACK", "PIPESTATUS", "EPOCHSECONDS", "EPOCHREALTIME":
		return true
	}
	return strings.HasPrefix(name, "BASH")
}

func steersZsh(name string) bool {
	switch name {
	case "path", "cdpath", "fpath", "FPATH", "manpath", "module_path", "MODULE_PATH", "argv", "status", "commands", "functions", "aliases",
		"options", "dirstack", "nameddirs", "NULLCMD", "READNULLCMD", "ARGV0", "STTY", "TMPPREFIX", "USERNAME", "UID", "EUID", "GID", "EGID",
		"HISTSIZE", "SAVEHIST", "COLUMNS", "LINES", "SHLVL", "KEYTIMEOUT", "LISTMAX", "MAILCHECK", "ERRNO", "pipestatus":
		return true
	}
	return strings.HasSuffix(name, "_functions")
}

// inert reports whether exporting a variable cannot make a program load code
// or use other files. Too many variables can for a list of those to be safe.
func inert(b *binding) bool {
	v := b.scalar()
	switch b.name {
	case "LANG", "LANGUAGE", "TZ", "TERM":
		return !v.Unknown && !climbs(v.Text) && !strings.HasPrefix(strings.TrimPrefix(v.Text, ":"), "/")
	case "CI", "DEBUG", "NODE_ENV", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "COLUMNS", "LINES", "PWD", "OLDPWD", "IFS", "_",
		"GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS", "GIT_MERGE_AUTOEDIT", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "GH_FORCE_TTY",
		machineVariable:
		return true
	case "PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR":
		return v.is("") || v.is("cat") || v.is("true") || v.is(":")
	}
	for _, prefix := range [...]string{"LC_", "GIT_AUTHOR_", "GIT_COMMITTER_"} {
		if strings.HasPrefix(b.name, prefix) {
			return b.name[0] == 'G' || !v.Unknown && !strings.Contains(v.Text, "/")
		}
	}
	// Programs read upper-case names, and a few such as http_proxy.
	return !strings.ContainsFunc(b.name, func(r rune) bool { return r < 'a' && (r < '0' || r > '9') })
}

// checkEnvironment looks at what the line has exported to a program.
func (a *analyser) checkEnvironment(st *state, program string) {
	for _, b := range st.bindings {
		if b.exported && !b.inherited && !inert(b) && (len(b.values) > 0 || b.name == "PATH" || b.name == "HOME") {
			a.unsure(program + " with " + b.name + " set")
			return
		}
	}
}

// checkLeftovers looks at what a line leaves in a shell that runs later lines,
// which are analysed without it. Confined, the line leaves nothing.
func (a *analyser) checkLeftovers(end states) {
	for _, st := range end {
		if len(st.params) > 1 {
			a.unsure("arguments, which later commands would inherit")
		}
		for _, b := range st.bindings {
			if !inert(b) {
				a.unsure(b.name + ", which later commands would inherit")
			}
		}
	}
}
