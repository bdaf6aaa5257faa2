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

// firstUnfollowed returns the first syntax in a file that is not followed exactly, or nil.
func (d dialect) firstUnfollowed(file *syntax.File) (first syntax.Node) {
	var substitutionEnd uint
	syntax.Walk(file, func(node syntax.Node) bool {
		if first != nil || node == nil {
			return false
		}
		exact := d.follows(node)
		switch node := node.(type) {
		case *syntax.CmdSubst:
			substitutionEnd = max(substitutionEnd, node.End().Offset())
		case *syntax.Redirect:
			exact = exact && !mayEndSooner(node, node.Pos().Offset() < substitutionEnd)
		}
		if !exact {
			first = node
		}
		return exact
	})
	return first
}

// follows defines the subset.
func (d dialect) follows(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.File, *syntax.CallExpr, *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.Lit:
		return true
	case *syntax.Comment: // The parser takes a last backslash for a continuation, and so the next command for arguments.
		return !strings.HasSuffix(node.Text, continuation)
	case *syntax.WordIter:
		return syntax.ValidName(node.Name.Value)
	case *syntax.Stmt:
		return node.Cmd != nil || d != zsh // zsh runs $NULLCMD for a bare redirection
	case *syntax.TimeClause:
		return d != posix
	case *syntax.BinaryCmd:
		return node.Op != syntax.PipeAll || d != posix
	case *syntax.ForClause:
		return !node.Select
	case *syntax.CmdSubst:
		return !node.TempFile && !node.ReplyVar && (!node.Backquotes || holdsBareWords(node))
	case *syntax.DeclClause:
		return node.Variant.Value == "export" && !slices.ContainsFunc(node.Args, hasBraces)
	case *syntax.Assign:
		return node.Name != nil && node.Array == nil && node.Index == nil && !node.Append
	case *syntax.Redirect:
		return d.isPlainRedirect(node)
	case *syntax.ParamExp:
		return isPlainParameter(node) || hasPlainDefault(node)
	case *syntax.SglQuoted:
		return !node.Dollar || d != posix && !strings.Contains(without(node.Value, `\\`, `\n`, `\t`, `\r`, `\'`), `\`)
	case *syntax.DblQuoted:
		return !node.Dollar && !d.hasZshOperator(node.Parts)
	case *syntax.Word:
		return !d.hasZshOperator(node.Parts)
	}
	return false
}

// holdsBareWords rules out quotes and comments. Bash ends backquotes at the next one even there, and the parser does not.
func holdsBareWords(s *syntax.CmdSubst) bool {
	if len(s.Stmts) != 1 || len(s.Stmts[0].Redirs) > 0 || s.Stmts[0].Pos().Line() != s.Left.Line() {
		return false
	}
	call, ok := s.Stmts[0].Cmd.(*syntax.CallExpr)
	return ok && len(call.Assigns) == 0 && call.End().Offset() == s.Right.Offset() &&
		!slices.ContainsFunc(call.Args, func(word *syntax.Word) bool { return word.Lit() == "" })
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
	if p.Param == nil || !syntax.ValidName(p.Param.Value) || p.Excl || p.Index != nil || p.Exp == nil || p.Exp.Op > syntax.DefaultUnsetOrNull {
		return false
	}
	return p.Exp.Word == nil || p.Exp.Word.Lit() != "" && strings.Trim(p.Exp.Word.Lit(), plainCharacters) == ""
}

// isPlainRedirect holds for the three standard streams, each in its usual direction.
func (d dialect) isPlainRedirect(r *syntax.Redirect) bool {
	fd, target := "", r.Word.Lit()
	if r.N != nil {
		fd = r.N.Value
	}
	output := (fd == "" || fd == "1" || fd == "2") && !strings.HasPrefix(target, "!") // zsh's >!
	switch r.Op {
	case syntax.RdrIn:
		return fd == "" && (d != zsh || strings.Trim(target, "-0123456789") != "" || target == "") // zsh's <1-9>
	case syntax.Hdoc, syntax.DashHdoc:
		return fd == ""
	case syntax.WordHdoc:
		return fd == "" && d != posix
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob:
		return output
	case syntax.RdrAll, syntax.AppAll:
		return output && d != posix
	case syntax.DplOut:
		return output && (target == "1" || target == "2")
	}
	return false
}

// mayEndSooner spots a here-document that bash may end before the parser does, which would run the rest of it.
// Bash finds the end marker inside a substitution too. If the here-document is itself in one,
// it also ends at a line that starts with the marker and has a ")".
func mayEndSooner(r *syntax.Redirect, substituted bool) bool {
	if r.Hdoc == nil {
		return false
	}
	marker, isLiteral := literal(r.Word)
	return !isLiteral || slices.ContainsFunc(r.Hdoc.Parts, func(part syntax.WordPart) bool {
		text, ok := part.(*syntax.Lit)
		if !ok {
			return part.Pos().Line() != part.End().Line()
		}
		for line := range strings.Lines(text.Value) {
			goesOn := !strings.HasSuffix(line, "\n") || strings.HasSuffix(line, continuation) // into an expansion, or the next line
			if substituted && strings.HasPrefix(strings.TrimLeft(line, "\t"), marker) && (goesOn || strings.Contains(line, ")")) {
				return true
			}
		}
		return false
	})
}

// hasZshOperator looks for =cmd, $name[1], $name:h, $#name, $10, $=name and their like.
func (d dialect) hasZshOperator(parts []syntax.WordPart) bool {
	if d != zsh {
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
	hasModifier := afterColon != "" && !strings.ContainsAny(afterColon[:1], "/0123456789\x00\x01 ")
	start := strings.TrimLeft(spelled, "\x00\x01") // what starts the word if its variables are empty
	namesCommand := strings.HasPrefix(start, "=") && len(spelled) > 1
	namesHome := strings.HasPrefix(start, "~") && start != spelled
	return hasModifier || namesCommand || namesHome || strings.Count(spelled, "\x00:") > 1 ||
		containsAny(spelled, "\x00[", "$=", "$~", "$^", "$+")
}
