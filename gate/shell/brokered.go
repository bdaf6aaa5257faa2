package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/sandbox/grant"
)

// callSite tells the calls of a line apart: one that is written twice counts twice, and one in a loop once.
type callSite struct {
	command *syntax.CallExpr
	call    string
}

// brokeredCall describes argv for the broker. It is nil for another program, for a call that
// stands in a script and not in the line itself, and for one that has been described already.
func (a *analyser) brokeredCall(st *state, program string, argv []value) *grant.Call {
	if a.scripted || argv[0].Unknown || !grant.Brokered(program) {
		return nil
	}
	call := &grant.Call{Argv: []grant.Word{grant.Literal(program)}}
	if !st.dir.Unknown {
		call.Dir = st.dir.Text
	}
	for i, v := range argv[1:] {
		if v.glob == "" || v.glob != argv[i].glob {
			call.Argv = append(call.Argv, brokeredWord(v))
		}
	}
	for _, b := range st.bindings {
		if b.exported && !b.inherited && len(b.values) > 0 && !slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_"}, b.name) {
			call.Env = append(call.Env, grant.Variable{Name: b.name, Value: brokeredWord(b.scalar())})
		}
	}
	site := callSite{a.current, call.String()}
	if a.sites[site] {
		return nil
	}
	if a.sites == nil {
		a.sites = map[callSite]bool{}
	}
	a.sites[site] = true
	return call
}

func brokeredWord(v value) grant.Word {
	switch {
	case v.glob != "":
		// An earlier part of the line, such as a build, may change what it matches.
		return grant.Many(v.glob[:strings.IndexAny(v.glob+"*", `*?[\`)])
	case !v.Unknown:
		return grant.Literal(v.Text)
	case v.splits:
		return grant.Many(v.Prefix)
	}
	return grant.One(v.Prefix)
}
