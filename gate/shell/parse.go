package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A limitError is input that is refused for its size, not its syntax.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errTooLong    limitError = "the command is longer than 4 MiB; write it to a file in parts"
	errTooDeep    limitError = "the command is nested too deeply, or chains more than 1000 commands"
	errTooComplex limitError = "the command has too many parts to analyse; put them in a script file"
	errBraces     limitError = "brace expansion makes more than 16384 words, or a word has more than 256 braces"
)

// parse reads text in the frame's dialect. What is not followed exactly is marked as unknown code.
func (f frame) parse(text string) (*syntax.File, error) {
	f.budget.steps += len(text) >> 6
	file, err := parse(text, syntax.LangBash)
	if _, limit := errors.AsType[limitError](err); err != nil && !limit && f.dialect == zsh {
		f.unsure("syntax that only zsh has")
		return parse(text, syntax.LangZsh)
	}
	if err != nil || f.scripted {
		return file, err
	}
	if node := f.dialect.firstUnfollowed(file); node != nil {
		f.unsure(printed(node))
	}
	// The parser takes a carriage return for a space, and misses an operator or an end marker that spans a continued line.
	if strings.Contains(text, "\r") || strings.Count(text, continuation) > strings.Count(text, " "+continuation) {
		f.unsure("a carriage return, or a line that is continued in the middle of a word")
	}
	return file, nil
}

const continuation = "\\\n"

func parse(text string, lang syntax.LangVariant) (*syntax.File, error) {
	if len(text) > maxCommand {
		return nil, errTooLong
	}
	if strings.Contains(text, "\x00") {
		return nil, errors.New("the command contains a NUL byte")
	}
	source := &boundedReader{Reader: *strings.NewReader(text)}
	// Comments matter only if one may end in a backslash; see follows.
	file, err := syntax.NewParser(syntax.Variant(lang), syntax.KeepComments(strings.Contains(text, continuation))).Parse(source, "")
	switch {
	case source.err != nil:
		return nil, source.err
	case err != nil:
		return nil, fmt.Errorf("shell syntax error at %w", err)
	case len(text) > maxDepth/2:
		return file, checkSize(file)
	}
	return file, nil
}

// boundedReader stops a parser that has recursed or allocated too much. The
// parser has no limits of its own, and a stack overflow cannot be recovered
// from. It reads a kilobyte at a time, so measuring it here is exact where
// counting brackets would mistake a heredoc's text for nesting.
type boundedReader struct {
	strings.Reader
	reads int
	heap  uint64
	err   error
}

func (r *boundedReader) Read(p []byte) (int, error) {
	var caller [1]uintptr
	if r.reads++; r.reads > 2 && runtime.Callers(maxFrames, caller[:]) > 0 {
		r.err = errTooDeep
	}
	if r.reads%64 == 0 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		if r.heap == 0 || stats.HeapAlloc < r.heap {
			r.heap = stats.HeapAlloc
		}
		if stats.HeapAlloc > r.heap+maxTree {
			r.err = errTooComplex
		}
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.Reader.Read(p)
}

// checkSize refuses the long chains that the parser builds without recursing, and a tree
// that would take too many steps even if nothing in it were read twice.
func checkSize(file *syntax.File) (err error) {
	depth, steps := 0, 0
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node.(type) {
		case nil:
			depth--
			return true
		case *syntax.Stmt, *syntax.Word:
			steps++
		case *syntax.Redirect:
			steps += redirectSteps
		}
		switch {
		case err != nil:
		case depth > maxDepth:
			err = errTooDeep
		case steps > maxWork:
			err = errTooComplex
		default:
			depth++
		}
		return err == nil
	})
	return err
}

// printed is a node as it was typed, near enough for a message.
func printed(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.ParamExp:
		if node.Short && node.Param != nil {
			return "$" + node.Param.Value
		}
	case *syntax.Comment:
		return brief("#" + strings.TrimSpace(node.Text))
	}
	var out strings.Builder
	if node.End().Offset()-node.Pos().Offset() > maxPattern || syntax.NewPrinter(syntax.SingleLine(true)).Print(&out, node) != nil {
		return "…"
	}
	return brief(out.String())
}
