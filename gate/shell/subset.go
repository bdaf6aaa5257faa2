package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A dialect is the shell that reads the code at hand.
type dialect uint8

const (
	bash dialect = iota
	zsh
	// posix is sh, which may be any of several shells.
	posix
)

// checkSubset marks code as unknown unless all its syntax is followed exactly. The rest is still read for harm, roughly.
func (a *analyser) checkSubset(file *syntax.File) {
	exact := true
	syntax.Walk(file, func(node syntax.Node) bool {
		if exact && node != nil && !a.inSubset(node) {
			exact = false
			a.unsure(printed(node))
		}
		return exact
	})
}

func (a *analyser) inSubset(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.File, *syntax.Comment, *syntax.CallExpr, *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.Lit:
		return true
	case *syntax.WordIter:
		return isName(node.Name.Value)
	case *syntax.Stmt:
		return node.Cmd != nil || a.dialect != zsh // zsh runs $NULLCMD for a bare redirection
	case *syntax.TimeClause:
		return a.dialect != posix
	case *syntax.BinaryCmd:
		return node.Op != syntax.PipeAll || a.dialect != posix
	case *syntax.ForClause:
		return !node.Select
	case *syntax.CmdSubst:
		return !node.TempFile && !node.ReplyVar
	case *syntax.DeclClause:
		return node.Variant.Value == "export" && !slices.ContainsFunc(node.Args, hasBraces)
	case *syntax.Assign:
		return node.Name != nil && node.Array == nil && node.Index == nil && !node.Append
	case *syntax.Redirect:
		return a.isPlainRedirect(node)
	case *syntax.ParamExp:
		return isPlainParameter(node) || hasPlainDefault(node)
	case *syntax.SglQuoted:
		return !node.Dollar || a.dialect != posix && !strings.Contains(without(node.Value, `\\`, `\n`, `\t`, `\r`, `\'`), `\`)
	case *syntax.DblQuoted:
		return !node.Dollar && !a.hasZshOperator(node.Parts)
	case *syntax.Word:
		return !a.hasZshOperator(node.Parts)
	}
	return false
}

// hasBraces spots export a={b,c}, which bash expands although it leaves a plain assignment alone.
func hasBraces(assign *syntax.Assign) bool {
	return assign.Value != nil && slices.ContainsFunc(assign.Value.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "{")
	})
}

// hasPlainDefault holds for ${NAME:-word} and ${NAME:+word}, where the word is plain text.
func hasPlainDefault(p *syntax.ParamExp) bool {
	if p.Param == nil || !isName(p.Param.Value) || p.Excl || p.Index != nil || p.Exp == nil || p.Exp.Op > syntax.DefaultUnsetOrNull {
		return false
	}
	return p.Exp.Word == nil || p.Exp.Word.Lit() != "" && strings.Trim(p.Exp.Word.Lit(), plainCharacters) == ""
}

// isPlainRedirect holds for the three standard streams, each in its usual direction.
func (a *analyser) isPlainRedirect(r *syntax.Redirect) bool {
	fd, target := "", r.Word.Lit()
	if r.N != nil {
		fd = r.N.Value
	}
	output := (fd == "" || fd == "1" || fd == "2") && !strings.HasPrefix(target, "!") // zsh's >!
	switch r.Op {
	case syntax.RdrIn:
		return fd == "" && (a.dialect != zsh || strings.Trim(target, "-0123456789") != "" || target == "") // zsh's <1-9>
	case syntax.Hdoc, syntax.DashHdoc:
		return fd == ""
	case syntax.WordHdoc:
		return fd == "" && a.dialect != posix
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob:
		return output
	case syntax.RdrAll, syntax.AppAll:
		return output && a.dialect != posix
	case syntax.DplOut:
		return output && (target == "1" || target == "2")
	}
	return false
}

// hasZshOperator looks for =cmd, $name[1], $name:h, $#name, $10, $=name and their like.
func (a *analyser) hasZshOperator(parts []syntax.WordPart) bool {
	if a.dialect != zsh {
		return false
	}
	// The word's outline has \x00 for each variable and \x01 for each quoted or substituted part.
	var outline strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			outline.WriteString(part.Value)
		case *syntax.ParamExp:
			if part.Short && part.Param != nil && strings.Trim(part.Param.Value, "#0123456789") == "" {
				return true
			}
			outline.WriteByte(0)
		default:
			outline.WriteByte(1)
		}
	}
	spelled := outline.String()
	_, afterColon, _ := strings.Cut(spelled, "\x00:")
	bare := strings.TrimLeft(spelled, "\x00\x01") // what may start the word if the rest is empty
	return afterColon != "" && !strings.ContainsAny(afterColon[:1], "/0123456789\x00\x01 ") || strings.Count(spelled, "\x00:") > 1 ||
		bare != "" && (bare[0] == '=' && len(spelled) > 1 || bare[0] == '~' && bare != spelled) ||
		without(spelled, "\x00[", "$=", "$~", "$^", "$+") != spelled
}

// without removes every occurrence of the pieces, from left to right.
func without(text string, pieces ...string) string {
	var pairs []string
	for _, piece := range pieces {
		pairs = append(pairs, piece, "")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
