package programs

import (
	"slices"
	"strings"
)

// setupCommands print shell code that only sets up the tool's environment. What
// follows them picks the shell or the tool's own options.
var setupCommands = [...]string{
	"pyenv init", "pyenv virtualenv-init", "rbenv init", "nodenv init", "goenv init", "jenv init", "direnv export", "direnv hook",
	"conda shell.bash hook", "conda shell.zsh hook", "conda shell.posix hook", "mamba shell hook", "micromamba shell hook",
	"fnm env", "mise env", "mise activate", "opam env", "brew shellenv", "luarocks path", "poetry env activate", "pdm venv activate",
}

// orSetup is what a program prints. For `eval "$(pyenv init -)"` and its like, that is code that need not be read.
func orSetup(argv []Word, stdout Stream) Stream {
	if stdout != nil {
		return stdout
	}
	return func() Word {
		out, line := unknown("the output of "+argv[0].Text), joined(argv)
		startsLine := func(setup string) bool { return strings.HasPrefix(line.Text+" ", setup+" ") }
		isSetup := slices.ContainsFunc(setupCommands[:], startsLine) || slices.Contains([]string{"go env", "ssh-agent", "ssh-agent -s"}, line.Text)
		if isSetup && !line.Unknown {
			out.Sample = ":"
		}
		return out
	}
}
