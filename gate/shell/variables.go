package shell

import (
	"slices"
	"strings"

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

// inherited describes a variable that the line has not set. One that is missing
// from the environment is unknown, since the shell's start-up files may set it.
func (a *analyser) inherited(name string) *binding {
	text, exported := a.environ(name)
	b := &binding{name: name, exported: exported, inherited: true}
	v := unknown("$" + name)
	switch name {
	case "IFS":
		v, b.inherited = known(" \t\n"), false
	case "RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "LINENO", "BASHPID", "PPID", "UID", "EUID", "SHLVL", "PIPESTATUS":
		v.number, b.inherited, b.opaque = true, false, true
	case "_", "PWD", "OLDPWD":
		b.inherited = false
	case "HOME", "PATH":
		if exported {
			v = known(text)
		}
	default:
		b.opaque = strings.HasPrefix(name, "BASH") && name != "BASH_ENV" || name == "FUNCNAME" || name == "DIRSTACK" || name == "GROUPS" || name == "SHELLOPTS"
		if exported && !b.opaque && !a.in.Persistent && !a.conceals(effect.Effect{Kind: effect.ShowVariable, Name: name}) {
			v = known(text)
		}
	}
	// What is not in the environment may be unset, or an array.
	v.splits = v.Unknown && (!exported || a.in.Persistent)
	b.values = []value{v}
	return b
}

// variable never returns nil.
func (a *analyser) variable(st *state, name string) *binding {
	if b := st.binding(name); b != nil {
		return b
	}
	b := a.inherited(name)
	if name == "PWD" {
		b.values[0] = st.logical
	}
	return b
}

// scalar is the value of $name.
func (b *binding) scalar() value {
	if len(b.values) == 0 {
		return known("")
	}
	v := b.values[0]
	v.splits = false
	return v
}

// presumedUnset reports whether only the shell's start-up files could have set a variable.
func (a *analyser) presumedUnset(st *state, name string) bool {
	if st.binding(name) != nil {
		return false
	}
	b := a.variable(st, name)
	return b.inherited && !b.exported && !b.opaque
}

// update changes a copy of a variable.
func (a *analyser) update(st *state, name string, change func(*binding)) *state {
	old := a.variable(st, name)
	b := *old
	change(&b)
	switch {
	case old.readonly:
		a.unsure("changing the read-only " + name)
		b.values = old.values
	case b.opaque:
		b.values = []value{unknownList("$" + name)}
	}
	if steersShell(name) || a.dialect == zsh && steersZsh(name) {
		a.unsure("setting " + name)
		if v := b.scalar(); name == "PROMPT_COMMAND" || name == "BASH_CMDS" || name == "BASH_ALIASES" || strings.Contains(v.Text, "$(") || strings.Contains(v.Text, "`") {
			a.unreadable("code in " + name)
		}
	}
	if a.steps += len(st.bindings) >> 5; len(st.bindings) >= maxVariables && st.binding(name) == nil {
		a.unsure("too many variables to follow")
		if !old.exported {
			return st
		}
	}
	return st.bind(name, &b)
}

// set assigns to $name, which is an array's first element.
func (a *analyser) set(st *state, name string, v value) *state {
	return a.update(st, name, func(b *binding) {
		v.splits = false
		if b.array && len(b.values) > 0 {
			v.splits = b.values[0].splits
			b.values = append([]value{v}, b.values[1:]...)
		} else {
			b.values = []value{v}
		}
		b.inherited, b.exported = false, b.exported || st.options&allExport != 0
	})
}

func (a *analyser) export(st *state, name string, v value) *state {
	return a.update(a.set(st, name, v), name, func(b *binding) { b.exported = true })
}

// setNamed assigns to a variable whose name is an argument, as read and printf -v do.
func (a *analyser) setNamed(st *state, name, v value) *state {
	if !isName(name) {
		return a.subscripted(st, name)
	}
	return a.set(st, name.Text, v)
}

// subscripted handles a variable name that is not plain. The shell evaluates
// its subscript, and that can run commands.
func (a *analyser) subscripted(st *state, name value) *state {
	a.unsure("the variable name " + name.Text)
	array, _, ok := strings.Cut(name.Text, "[")
	if !ok || name.Unknown || !isName(known(array)) {
		return st
	}
	x := a.expander(st)
	x.arithmeticText(name)
	return a.forget(x.st, array)
}

// forget makes a variable an array of unknown length.
func (a *analyser) forget(st *state, name string) *state {
	return a.update(st, name, func(b *binding) { b.values, b.array = []value{unknownList("$" + name)}, true })
}

func isName(v value) bool {
	for i := range len(v.Text) {
		if c := v.Text[i]; !isNameStart(c) && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return !v.Unknown && v.Text != ""
}

// steersShell lists the variables that change what the shell itself runs or matches.
func steersShell(name string) bool {
	switch name {
	case "PS0", "PS1", "PS2", "PS4", "PROMPT_COMMAND", "GLOBIGNORE", "EXECIGNORE", "POSIXLY_CORRECT",
		"CDPATH", "HISTFILE", "FUNCNEST", "OPTIND", "HISTCMD", "RANDOM", "SRANDOM", "SECONDS", "MAILPATH", "TEXTDOMAINDIR":
		return true
	}
	return strings.HasPrefix(name, "BASH")
}

func steersZsh(name string) bool {
	switch name {
	case "path", "cdpath", "fpath", "FPATH", "manpath", "module_path", "MODULE_PATH", "argv", "status", "commands", "functions", "aliases",
		"options", "dirstack", "nameddirs", "NULLCMD", "READNULLCMD", "ARGV0", "STTY", "TMPPREFIX", "USERNAME", "UID", "EUID", "GID", "EGID",
		"HISTSIZE", "SAVEHIST", "COLUMNS", "LINES", "SHLVL", "KEYTIMEOUT", "LISTMAX", "MAILCHECK", "ERRNO":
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
		if st.options&^(errExit|noUnset) != 0 || len(st.fds) > 0 {
			a.unsure("a setting that later commands would inherit")
		}
		for _, b := range st.bindings {
			if b.name == "IFS" || b.readonly || !inert(b) {
				a.unsure(b.name + ", which later commands would inherit")
			}
		}
	}
}
