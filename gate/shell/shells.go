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

// inNewShell follows code in a shell of its own, which has only the exported variables.
func inNewShell(c command, d dialect, params []value, body func(command)) {
	child := &state{dir: c.st.dir, logical: c.st.logical, params: params, bindings: map[string]*binding{}}
	for name, b := range c.st.bindings {
		if _, inherited := c.in.getenv(name); b.exported || b.unset {
			child.bindings[name] = b
		} else if inherited && name != "OLDPWD" {
			child.bindings[name] = &binding{name: name, unset: true}
		}
	}
	jumps := c.jumps
	c.dialect, c.st = d, child
	body(c)
	c.jumps = jumps
}

// shellOptions returns the single letters and names that a shell's command line sets, and its operands.
func shellOptions(f frame, args []value) (set []string, operands []value) {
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
			f.unsure("the shell option " + flag)
		}
		for i := 1; i < len(flag) && flag[1] != '-'; i++ {
			name := flag[i : i+1]
			if (name == "o" || name == "O") && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			set = slices.DeleteFunc(set, func(other string) bool { return other == name })
			if flag[0] == '-' && (len(set) < maxStates || len(name) == 1) {
				set = append(set, name)
			}
		}
	}
	return set, args
}

// startShell follows sh, bash or zsh.
func startShell(c command, d dialect, name string, args []value) {
	if name == "rbash" || strings.HasSuffix(name, "ksh") { // One refuses cd, and the others end a pipeline in the shell itself.
		c.unsure(name)
	}
	set, operands := shellOptions(c.frame, args)
	params := []value{known(name)}
	var body func(command)
	switch inline := slices.Contains(set, "c"); {
	case inline && len(operands) == 0:
		return
	case inline:
		if len(operands) > 1 && operands[1].splits { // The first of its words is $0.
			params = append([]value{{Word: operands[1].Word}}, operands[1:]...)
		} else if len(operands) > 1 {
			params = operands[1:]
		}
		body = func(c command) { evaluate(c, operands[0], name+" -c") }
	case slices.Contains(set, "s") || len(operands) == 0:
		params, body = append(params, operands...), func(c command) { readCommands(c, name) }
	default:
		c.process(name).Touch(operands[0].Word, programs.Access{Kind: effect.Read})
		params, body = operands, func(c command) { readScript(c, operands[0], name) }
	}
	if slices.Contains(set, "n") && !slices.Contains(set, "i") { // It only checks the syntax.
		c.print(nil)
		return
	}
	inNewShell(c, d, params, func(c command) {
		for _, option := range set {
			if !slices.Contains([]string{"c", "s", "l"}, option) {
				c.st = setOption(c, option, true)
				c.print(nil)
			}
		}
		body(c)
	})
}

// readCommands follows a shell that reads its commands from standard input.
func readCommands(c command, name string) {
	in, code := c.stdin, c.unread()
	c.stdin = newInput(nil)
	// Any of the commands may read the lines that follow it, and the shell then starts again in their middle.
	c.unsure(name + " reading commands")
	switch {
	case in == nil:
		c.print(nil)
	case in.file != nil:
		readScript(c, value{Word: *in.file}, name)
	default:
		text := code()
		if text.Unknown && text.Sample == "" { // `curl "${url%/}" | sh` would be no more readable if the value were known.
			c.usedForgotten = false
		}
		evaluate(c, value{Word: text}, name+" reading")
	}
}
