package shell

import (
	"slices"
	"strconv"
	"strings"

	"agy-auto/gate/effect"
)

// checkCount looks at the argument of shift, exit or return, which zsh evaluates as arithmetic.
func (a *analyser) checkCount(args []value) {
	if len(args) > 0 && !args[0].isNumber() {
		a.differs("the count " + args[0].Text)
	}
}

func shift(st *state, args []value) flow {
	n, err := 1, error(nil)
	if len(args) > 0 {
		n, err = strconv.Atoi(args[0].Text)
	}
	params := st.params[1:]
	switch {
	case err != nil || len(args) > 1 || slices.ContainsFunc(params[:max(min(n, len(params)), 0)], splits):
		return either(st.withParams([]value{st.params[0], unknownList("$@")}))
	case n < 0 || n > len(params):
		return fails(st)
	}
	return succeeds(st.withParams(append(st.params[:1:1], params[n:]...)))
}

func (a *analyser) setBuiltin(st *state, args []value) flow {
	if len(args) == 0 {
		a.emit(effect.Effect{Kind: effect.ShowVariable, Detail: "set"})
		return succeeds(st.withUnknownStreams())
	}
	for len(args) > 0 && !args[0].Unknown && strings.IndexAny(args[0].Text, "-+") == 0 {
		flag := args[0].Text
		if args = args[1:]; flag == "--" || flag == "-" && len(args) > 0 {
			return succeeds(st.withParams(append(st.params[:1:1], args...)))
		}
		for _, letter := range brief(flag[1:]) {
			name := string(letter)
			if letter == 'o' && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			st = a.setOption(st, name, flag[0] == '-')
		}
	}
	if len(args) == 0 {
		return succeeds(st)
	}
	if mayBeFlag(args[0]) {
		a.unsure("set " + args[0].Text)
	}
	return succeeds(st.withParams(append(st.params[:1:1], args...)))
}

func (a *analyser) shopt(st *state, args []value) flow {
	a.differs("shopt")
	flags, names := options(args)
	if slices.ContainsFunc(args, mayBeFlag) || strings.Contains(flags, "o") {
		a.unsure("shopt with these options")
	}
	for _, name := range names {
		if strings.ContainsAny(flags, "su") {
			st = a.setOption(st, name.Text, strings.Contains(flags, "s"))
		}
	}
	return either(st.print(1, nil))
}

// setOption handles an option of set, shopt or a shell's command line.
func (a *analyser) setOption(st *state, name string, on bool) *state {
	switch name {
	case "e", "errexit":
		return st.withOption(errExit, on)
	case "f", "noglob":
		a.differs("set -f")
		return st.withOption(noGlob, on)
	case "a", "allexport":
		return st.withOption(allExport, on)
	case "x", "xtrace":
		return st.withOption(tracing, on)
	case "dotglob":
		return st.withOption(dotGlob, on)
	case "nullglob":
		return st.withOption(nullGlob, on)
	case "u", "nounset":
		return st.withOption(noUnset, on)
	case "pipefail", "v", "verbose", "E", "errtrace", "C", "noclobber", "o":
	default:
		a.unsure("the shell option " + name)
	}
	return st
}
