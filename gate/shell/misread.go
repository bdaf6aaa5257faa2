package shell

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// misreadEnd finds a heredoc or a backquote that bash ends sooner than the
// parser does. Bash looks for the end first and at what is inside later, so text
// that the parser takes for quoted would run. The tests against real bash look for more such cases.
func misreadEnd(text string, root syntax.Node, substituted bool) (err error) {
	source := func(node syntax.Node) string {
		return text[min(int(node.Pos().Offset()), len(text)):min(int(max(node.Pos().Offset(), node.End().Offset())), len(text))]
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		if err != nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Hdoc != nil && endsSooner(node, source, substituted) {
				err = fmt.Errorf("shell syntax error at %s: this here-document's end marker also starts a line inside it; choose another marker", node.Pos())
			}
		case *syntax.CmdSubst, *syntax.ProcSubst:
			if subst, ok := node.(*syntax.CmdSubst); ok && subst.Backquotes && hasBareBackquote(source(subst)) {
				err = fmt.Errorf("shell syntax error at %s: a backquote inside backquotes ends them, even in quotes; use $(...)", node.Pos())
			} else if !substituted {
				err = misreadEnd(text, node, true)
				return false
			}
		}
		return true
	})
	return err
}

func endsSooner(heredoc *syntax.Redirect, source func(syntax.Node) string, substituted bool) bool {
	marker, ok := literal(heredoc.Word)
	if !ok {
		marker = strings.Trim(source(heredoc.Word), `$'"`)
	}
	for _, part := range heredoc.Hdoc.Parts {
		_, isText := part.(*syntax.Lit)
		if isText && !substituted {
			continue
		}
		for line := range strings.Lines(source(part)) {
			rest, starts := strings.CutPrefix(strings.TrimLeft(line, "\t"), marker)
			// Inside $(...), bash also stops at a marker that has a ")" after it.
			if starts && (!isText && rest == "\n" || substituted && strings.Contains(rest, ")")) {
				return true
			}
		}
	}
	return false
}

// hasBareBackquote looks between the backquotes that open and close text.
func hasBareBackquote(text string) bool {
	for i := 1; i < len(text)-1; i++ {
		switch text[i] {
		case '\\':
			i++
		case '`':
			return true
		}
	}
	return false
}
