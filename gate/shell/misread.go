package shell

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file covers the places where the parser and bash disagree on what is
// code. The tests against real bash look for more.

// endComments returns text without the backslashes that end its comments. The
// parser takes one for a continuation, and so reads the next command as arguments.
func endComments(text string, file *syntax.File) string {
	var mended []byte
	syntax.Walk(file, func(node syntax.Node) bool {
		comment, ok := node.(*syntax.Comment)
		if !ok || !strings.HasSuffix(comment.Text, "\\\n") {
			return true
		}
		if mended == nil {
			mended = []byte(text)
		}
		start := int(comment.Hash.Offset())
		line, _, _ := strings.Cut(text[start:], "\n")
		for i := range len(line) {
			if line[i] == '\\' {
				mended[start+i] = ' '
			}
		}
		return true
	})
	if mended == nil {
		return text
	}
	return string(mended)
}

// checkLineEnds reads text a second way when its line ends are doubtful.
func (a *analyser) checkLineEnds(text string, st *state) {
	// To the parser a carriage return is a space, and to a shell a letter.
	other := strings.ReplaceAll(text, "\r", "␍")
	// A shell joins lines before it looks for operators and the ends of heredocs.
	if strings.Count(text, "\\\n") > strings.Count(text, " \\\n") {
		other = strings.ReplaceAll(other, "\\\n", "")
	}
	if other == text || a.scripted {
		return
	}
	a.unsure("a carriage return, or a line that is continued in the middle of a word")
	if file, err := parse(other, syntax.LangBash); err == nil {
		a.subshell(st, func() flow { return a.list(file.Stmts, states{st}) })
	}
}

// misreadEnd finds a heredoc or a backquote that bash ends sooner than the
// parser does. Bash looks for the end first and at what is inside later, so text
// that the parser takes for quoted would run.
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
