package shell

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
)

func shellNamed(name string) (dialect, bool) {
	switch name {
	case "bash", "rbash":
		return bash, true
	case "zsh":
		return zsh, true
	case "sh", "dash", "ash", "ksh", "mksh":
		return posix, true
	}
	return 0, false
}

// newShell follows code in a shell of its own, which has only the exported variables.
func (a *analyser) newShell(st *state, d dialect, params []value, body func(*state) flow) flow {
	return a.subshell(st, func(st *state) flow {
		a.dialect, a.tested, a.frame = d, false, &frame{}
		child := &state{dir: st.dir, logical: st.logical, params: params, fds: st.fds, channels: st.channels, unlikely: st.unlikely}
		for _, b := range st.bindings {
			switch _, inherited := a.environ(b.name); {
			case b.name == "IFS" || b.name == "PWD" || b.name == "_":
			case b.exported && b.body != nil:
				child.bindings = append(child.bindings, b)
			case b.exported && !b.array:
				child.bindings = append(child.bindings, &binding{name: b.name, values: b.values, exported: true, inherited: b.inherited})
			case inherited, len(b.values) == 0 && slices.Contains(a.missing, b.name):
				child.bindings = append(child.bindings, &binding{name: b.name})
			}
		}
		return body(child)
	})
}

// An invocation is a shell's command line.
type invocation struct {
	// command is -c, stdin is -s, and check is -n.
	command, stdin, check bool
	options               []string
	operands              []value
}

func (a *analyser) parseInvocation(args []value) (inv invocation) {
	for len(args) > 0 && !args[0].Unknown && strings.IndexAny(args[0].Text, "-+") == 0 {
		flag := brief(args[0].Text)
		if args = args[1:]; flag == "--" || flag == "-" {
			break
		}
		switch flag {
		case "--login", "--noprofile", "--norc":
			continue
		case "--version", "--help":
			return invocation{check: true}
		case "--rcfile", "--init-file":
			args = args[min(1, len(args)):]
		}
		if strings.HasPrefix(flag, "--") || flag[0] == '+' {
			a.unsure("the shell option " + flag)
		}
		for i := 1; i < len(flag) && flag[1] != '-'; i++ {
			switch letter := flag[i : i+1]; {
			case letter == "c":
				inv.command = true
			case letter == "s":
				inv.stdin = true
			case letter == "n":
				inv.check = flag[0] == '-'
			case (letter == "o" || letter == "O") && len(args) > 0:
				if flag[0] == '-' {
					inv.options = append(inv.options, args[0].Text)
				}
				args = args[1:]
			case letter != "l" && flag[0] == '-':
				inv.options = append(inv.options, letter)
			}
		}
	}
	inv.operands = args
	return inv
}

// shellProgram follows sh, bash or zsh.
func (a *analyser) shellProgram(st *state, d dialect, argv []value) flow {
	name, inv := argv[0].Text, a.parseInvocation(argv[1:])
	run := func(params []value, body func(*state) flow) flow {
		return a.newShell(st, d, params, func(st *state) flow {
			for _, option := range inv.options {
				st = a.setOption(st, option, true)
			}
			if inv.check && !slices.Contains(inv.options, "i") {
				return either(st.withUnknownStreams())
			}
			if startup := st.binding("BASH_ENV"); startup != nil && d == bash && !startup.scalar().is("") {
				a.subshell(st.bind(startup.name, nil), func(st *state) flow { return a.scriptFile(st, startup.scalar(), "BASH_ENV") })
			}
			return body(st)
		}).anyStatus()
	}
	switch {
	case inv.command && len(inv.operands) == 0:
		return fails(st)
	case inv.command:
		params := inv.operands[1:]
		if len(params) == 0 {
			params = argv[:1]
		} else if params[0].splits {
			params = append(params[:1:1], params...)
			params[0].splits = false
		}
		return run(params, func(st *state) flow { return a.evaluate(inv.operands[0], st, name+" -c") })
	case inv.stdin || len(inv.operands) == 0:
		return run(append(argv[:1:1], inv.operands...), func(st *state) flow { return a.standardInput(st, name) })
	}
	a.process(st, name).Touch(inv.operands[0].Word, programs.Access{Kind: effect.Read})
	return run(inv.operands, func(st *state) flow {
		return a.scriptFile(st.withSource(inv.operands[0]), inv.operands[0], name)
	})
}

func (st *state) withSource(file value) *state {
	return st.bind("BASH_SOURCE", &binding{name: "BASH_SOURCE", values: []value{file}})
}

// standardInput follows a shell that reads its commands from standard input.
func (a *analyser) standardInput(st *state, name string) flow {
	switch d := st.descriptor(0); {
	case d.isFile:
		return a.scriptFile(st.print(0, nil), value{Word: d.file}, name)
	case d.channel == nil:
		a.unsure("an interactive " + name)
		return either(st.withUnknownStreams())
	}
	code := drain(a.stdin(st, 0))
	// A command that reads its input takes the lines that follow it, and the shell starts again in their middle.
	if words := strings.Fields(code.Text); slices.ContainsFunc([]string{"read", "head", "dd"}, func(w string) bool { return slices.Contains(words, w) }) {
		a.unsure("a script that may read its own text")
	}
	return a.evaluate(code, st.print(0, nil), name+" reading")
}
