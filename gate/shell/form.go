package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/sandbox/grant"
)

// AskMachine asks for a view of the machine's processes, as grant.AskNetwork asks for the network.
const (
	AskMachine      = machineVariable + "=1"
	machineVariable = "AGY_AUTO_MACHINE"
)

// Form is what the syntax of a line shows, with nothing worked out.
type Form struct {
	// Literal marks a line of words, globs, pipes, lists, redirections and here-documents. It may set variables
	// and use others as they are, and may quote a here-document as "$(cat <<EOF ...)".
	Literal bool
	// SetsVariables marks a line that sets one for longer than a command.
	SetsVariables bool
	// Expands holds the names of the variables that it expands, sorted.
	Expands []string
	// AsksNetwork and AsksMachine are the requests for the network and for a view of the machine's processes.
	AsksNetwork, AsksMachine bool
}

// evaluators are the builtins that run text as code, or bind names when the line runs.
var evaluators = []string{"eval", "source", ".", "trap", "alias", "read", "mapfile", "readarray", "getopts", "let"}

func formOf(file *syntax.File) Form {
	form := Form{Literal: true}
	assigned, expanded := map[string]bool{}, map[string]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) == 0 || node.Args[0].Lit() == "unset" {
				form.SetsVariables = true
			} else if slices.Contains(evaluators, node.Args[0].Lit()) {
				form.Literal = false
			}
		case *syntax.DeclClause:
			form.SetsVariables = true
		case *syntax.Assign:
			if node.Name != nil {
				assigned[node.Name.Value] = true
				form.noteRequest(node)
			}
			form.Literal = form.Literal && node.Index == nil
		case *syntax.ParamExp:
			if node.Param != nil {
				expanded[node.Param.Value] = true
			}
			form.Literal = form.Literal && isPlainParameter(node)
		case *syntax.CmdSubst:
			form.Literal = form.Literal && quotesHeredoc(node)
		case nil, *syntax.File, *syntax.Stmt, *syntax.Comment, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.TimeClause,
			*syntax.Redirect, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			form.Literal = false
		}
		return true
	})
	form.Expands = slices.Sorted(maps.Keys(expanded))
	form.Literal = form.Literal && !slices.ContainsFunc(form.Expands, func(name string) bool { return assigned[name] })
	return form
}

func (f *Form) noteRequest(assign *syntax.Assign) {
	name := assign.Name.Value
	if assign.Value == nil || !strings.HasPrefix(name, "AGY_AUTO_") {
		return
	}
	switch value, _ := literal(assign.Value); name + "=" + value {
	case grant.AskNetwork:
		f.AsksNetwork = true
	case AskMachine:
		f.AsksMachine = true
	}
}

// isPlainParameter reports whether an expansion is $NAME or ${NAME}.
func isPlainParameter(p *syntax.ParamExp) bool {
	return p.Param != nil && int(p.End().Offset()-p.Pos().Offset()) <= len("${}")+len(p.Param.Value) && p.Index == nil
}

// quotesHeredoc reports whether a substitution is only cat of a here-document, as agents write a commit message.
func quotesHeredoc(s *syntax.CmdSubst) bool {
	if len(s.Stmts) != 1 || len(s.Stmts[0].Redirs) != 1 || s.Stmts[0].Redirs[0].Hdoc == nil {
		return false
	}
	call, ok := s.Stmts[0].Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && call.Args[0].Lit() == "cat"
}
