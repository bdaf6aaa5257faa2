package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
)

// getenv looks a name up in the inherited environment.
func (in *Input) getenv(name string) (string, bool) {
	for _, entry := range slices.Backward(in.Env) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

func (in *Input) conceals(e effect.Effect) bool { return in.Conceal != nil && in.Conceal(e) }

// variables are those of one path, over the inherited environment. A change returns the new state.
type variables struct {
	frame
	st *state
}

func (f frame) variables(st *state) variables { return variables{f, st} }

// get returns a variable. One that neither the line nor the environment
// sets is unknown, since the shell's start-up files may set it.
func (v variables) get(name string) binding {
	if b := v.st.bindings[name]; b != nil {
		return *b
	}
	text, exported := v.in.getenv(name)
	b := binding{name: name, value: unknown("$" + name), exported: exported}
	switch name {
	case "IFS":
		b.value = known(" \t\n")
	case "PWD":
		b.value = v.st.logical
	case "RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "LINENO", "BASHPID", "PPID", "UID", "EUID", "SHLVL", "PIPESTATUS":
		b.value.number = true
	case "OLDPWD", "-", programs.Computed:
	default:
		b.inherited = true
		lasting := !v.in.Persistent || name == "HOME" || name == "PATH"
		if exported && lasting && !strings.HasPrefix(name, "BASH") && !v.in.conceals(effect.Effect{Kind: effect.ShowVariable, Name: name}) {
			b.value = known(text)
		}
	}
	return b
}

// update changes a copy of a variable.
func (v variables) update(name string, change func(*binding)) *state {
	if steersShell(name) || v.dialect == zsh && steersZsh(name) {
		v.unsure("setting " + name)
	}
	if v.budget.steps += len(v.st.bindings) >> 4; len(v.st.bindings) >= maxVariables && v.st.bindings[name] == nil {
		v.unsure("too many variables to follow")
		return v.st
	}
	b := v.get(name)
	change(&b)
	return v.st.bind(name, &b)
}

func (v variables) set(name string, to value) *state {
	to.splits, to.forgotten = false, to.forgotten || to.Unknown && v.usedForgotten
	return v.update(name, func(b *binding) { b.value, b.unset, b.inherited = to, false, false })
}

func (v variables) export(name string) *state {
	return v.update(name, func(b *binding) { b.exported = true })
}

// unset counts the loss of PATH or HOME as a change of the environment, since programs then look elsewhere.
func (v variables) unset(name string) *state {
	return v.update(name, func(b *binding) { *b = binding{name: name, unset: true, exported: name == "PATH" || name == "HOME"} })
}

// forget makes a variable unknown. It ignores a word that is no variable's name.
func (v variables) forget(name string) *state {
	if !syntax.ValidName(name) {
		return v.st
	}
	return v.set(name, forgotten("$"+name))
}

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
