package gate

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/approval"
	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// always returns the narrowest additions to the policy that let the call
// through, or none if any of them would let through much else.
func (d denial) always() []approval.Addition {
	if !d.quotable() {
		return nil
	}
	var additions []approval.Addition
	for _, f := range d.findings.held() {
		addition, ok := d.ruleFor(f)
		if _, locked := d.scope.Policy.Managed.Locked(addition.Table + "." + addition.Key); !ok || locked {
			return nil
		}
		if !slices.Contains(additions, addition) {
			additions = append(additions, addition)
		}
	}
	return additions
}

func (d denial) ruleFor(f rules.Finding) (addition approval.Addition, narrow bool) {
	switch e, command := f.Effect, d.action.Normalised; {
	case f.Outside != "" && (e.Kind == effect.Read || e.Kind == effect.List):
		return approval.Addition{Table: "paths", Key: "readable_outside", Value: fspath.Literal(e.Path)}, d.coversAllOf(e)
	case f.Outside != "" && e.Kind.OnPath():
		return approval.Addition{Table: "workspace", Key: "scratch", Value: fspath.Literal(e.Path)}, d.coversAllOf(e)
	case f.Authority() != rules.Model || f.Rule == rules.OffTask:
		return approval.Addition{}, false
	case command != "":
		return approval.Addition{Table: "fast_allow", Key: "commands", Value: command}, !redact.Contains(command)
	case e.Kind == effect.Fetch:
		return approval.Addition{Table: "fast_allow", Key: "allowed_domains", Value: e.Host}, e.Host != "" && !strings.Contains(e.Host, "*")
	default:
		// A rule about a tool does not see its arguments.
		forArguments := tools.JudgedByArguments(d.tool)
		return approval.Addition{Table: "tools", Key: "allow", Value: fspath.Literal(e.Name)}, e.Kind == effect.UnknownTool && !forArguments
	}
}

// coversAllOf reports whether an effect already reaches what a rule for its path
// would open: a rule for a directory opens everything beneath it.
func (d denial) coversAllOf(e effect.Effect) bool {
	if e.Path == "" || fspath.Within(string(d.scope.Home), e.Path) {
		return false
	}
	info, err := os.Stat(e.Path)
	return err != nil || !info.IsDir() || e.Extent == effect.Tree && e.Kind != effect.List
}

// asPolicy writes additions as a policy file would hold them.
func asPolicy(additions []approval.Addition) string {
	slices.SortStableFunc(additions, func(a, b approval.Addition) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Key, b.Key))
	})
	var lines, values []string
	for i, a := range additions {
		if i == 0 || additions[i-1].Table != a.Table {
			lines = append(lines, "["+a.Table+"]")
		}
		values = append(values, a.Value)
		if i+1 == len(additions) || additions[i+1].Table != a.Table || additions[i+1].Key != a.Key {
			lines, values = append(lines, text.TOMLList(a.Key, values...)), nil
		}
	}
	return strings.Join(lines, "\n")
}
