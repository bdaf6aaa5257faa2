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
	child := &state{dir: st.dir, logical: st.logical, params: params}
	for _, b := range st.bindings {
		if _, inherited := a.environ(b.name); b.exported || len(b.values) == 0 && b.body == nil {
			child.bindings = append(child.bindings, b)
		} else if inherited && b.name != "OLDPWD" {
			child.bindings = append(child.bindings, &binding{name: b.name})
		}
	}
	return a.subshell(st, func() flow {
		a.dialect = d
		return body(child)
	})
}

// shellOptions returns the single letters and names that a shell's command line sets, and its operands.
func (a *analyser) shellOptions(args []value) (set []string, operands []value) {
	for len(args) > 0 && !args[0].Unknown && strings.IndexAny(args[0].Text, "-+") == 0 {
		flag := brief(args[0].Text)
		switch args = args[1:]; flag {
		case "--", "-":
			return set, args
		case "--login", "--noprofile", "--norc":
			continue
		case "--version", "--help":
			return []string{"n"}, nil
		case "--rcfile", "--init-file":
			args = args[min(1, len(args)):]
		}
		if strings.HasPrefix(flag, "--") || flag[0] == '+' {
			a.unsure("the shell option " + flag)
		}
		for i := 1; i < len(flag) && flag[1] != '-'; i++ {
			name := flag[i : i+1]
			if (name == "o" || name == "O") && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			if set = slices.DeleteFunc(set, func(other string) bool { return other == name }); flag[0] == '-' &&
				(len(set) < maxStates || len(name) == 1) {
				set = append(set, name)
			}
		}
	}
	return set, args
}

// shellProgram follows sh, bash or zsh.
func (a *analyser) shellProgram(st *state, d dialect, argv []value) flow {
	name := argv[0].Text
	if name == "rbash" || strings.HasSuffix(name, "ksh") { // One refuses cd, and the others end a pipeline in the shell itself.
		a.unsure(name)
	}
	set, operands := a.shellOptions(argv[1:])
	run := func(params []value, body func(*state) flow) flow {
		return a.newShell(st, d, params, func(st *state) flow {
			if slices.Contains(set, "n") && !slices.Contains(set, "i") {
				a.print(nil)
				return either(st)
			}
			for _, option := range set {
				if !slices.Contains([]string{"c", "s", "l"}, option) {
					st = a.setOption(st, option, true)
					a.print(nil)
				}
			}
			return body(st)
		})
	}
	switch command := slices.Contains(set, "c"); {
	case command && len(operands) == 0:
		return fails(st)
	case command:
		params := operands[1:]
		if len(params) == 0 {
			params = argv[:1:1]
		} else if params[0].splits { // The first of the words is $0.
			params = append([]value{{Word: params[0].Word}}, params...)
		}
		return run(params, func(st *state) flow { return a.evaluateWord(operands[0], st, name+" -c") })
	case slices.Contains(set, "s") || len(operands) == 0:
		return run(append(argv[:1:1], operands...), func(st *state) flow { return a.standardInput(st, name) })
	}
	a.process(st, name).Touch(operands[0].Word, programs.Access{Kind: effect.Read})
	return run(operands, func(st *state) flow { return a.scriptFile(st, operands[0], name) })
}

// standardInput follows a shell that reads its commands from standard input.
func (a *analyser) standardInput(st *state, name string) flow {
	in, code := a.stdin, a.unread()
	a.stdin = newInput(nil)
	// Any of the commands may read the lines that follow it, and the shell then starts again in their middle.
	a.unsure(name + " reading commands")
	switch {
	case in == nil:
		a.print(nil)
		return either(st)
	case in.file != nil:
		return a.scriptFile(st, value{Word: *in.file}, name)
	}
	return a.evaluateWord(drain(code), st, name+" reading")
}
