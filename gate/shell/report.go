package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/grant"
)

// A report collects what is found, each thing once.
type report struct {
	effects []effect.Effect
	// scripts are the files that were looked into.
	scripts []string
	err     error

	seen  map[effectKey]int
	calls map[callKey]bool
}

func newReport() report { return report{seen: map[effectKey]int{}, calls: map[callKey]bool{}} }

type effectKey struct {
	kind                                          effect.Kind
	extent                                        effect.Extent
	scripted, conditional, followsLinks, unlisted bool
	path, other, detail                           string
}

// callKey tells brokered calls apart: one that is written twice counts twice, and one in a loop once.
type callKey struct {
	site *syntax.CallExpr
	call string
}

// severalPrograms is the Program of an effect that more than one has.
const severalPrograms = "*"

func (r *report) add(e effect.Effect) {
	key := effectKey{
		kind: e.Kind, extent: e.Extent, followsLinks: e.FollowsLinks, unlisted: e.Unlisted,
		path: e.Path, other: e.WorkTree + e.Unignored + e.Host + e.Link + e.Dir + e.Name, detail: e.Detail,
	}
	switch {
	case e.Kind == effect.Invoke:
		key.detail = strings.Join(e.Argv, "\x00")
	case e.Kind.OnPath() && e.Path != "":
		key.detail = ""
	}
	// A scripted effect adds nothing to the same one in the line itself.
	i, seen := r.seen[key]
	if key.scripted, key.conditional = e.Scripted, e.Conditional; !seen && e.Scripted {
		i, seen = r.seen[key]
	}
	if seen && e.Call == nil {
		first := &r.effects[i]
		if first.Program != e.Program {
			first.Program = severalPrograms
		}
		first.Loaded = first.Loaded || e.Loaded
		first.Discard = nil // It describes the files at the first occurrence, which may have changed since.
		return
	}
	r.seen[key] = len(r.effects)
	r.effects = append(r.effects, e)
}

func (r *report) addScript(file string) {
	if !slices.Contains(r.scripts, file) {
		r.scripts = append(r.scripts, file)
	}
}

// addCall describes a call for the broker. It returns nil if the same site has made that call before.
func (r *report) addCall(site *syntax.CallExpr, st *state, program string, args []value) *grant.Call {
	call := &grant.Call{Argv: []grant.Word{grant.Literal(program)}}
	if !st.dir.Unknown {
		call.Dir = st.dir.Text
	}
	for i, v := range args {
		if v.glob == "" || i == 0 || v.glob != args[i-1].glob {
			call.Argv = append(call.Argv, brokeredWord(v))
		}
	}
	for _, b := range st.exports() {
		if !b.unset && !slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_"}, b.name) {
			call.Env = append(call.Env, grant.Variable{Name: b.name, Value: brokeredWord(b.value)})
		}
	}
	key := callKey{site, call.String()}
	if r.calls[key] {
		return nil
	}
	r.calls[key] = true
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
