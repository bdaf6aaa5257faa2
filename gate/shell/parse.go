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

// parse reads text in the current dialect. What is not followed exactly is marked as unknown code.
func (a *analyser) parse(text string) (*syntax.File, error) {
	a.steps += len(text) >> 6
	file, err := parse(text, syntax.LangBash)
	if _, limit := errors.AsType[limitError](err); err != nil && !limit && a.dialect == zsh {
		a.unsure("syntax that only zsh has")
		return parse(text, syntax.LangZsh)
	}
	if err == nil && !a.scripted {
		a.checkSubset(file)
	}
	return file, err
}

func parse(text string, lang syntax.LangVariant) (*syntax.File, error) {
	if len(text) > maxCommand {
		return nil, errTooLong
	}
	if strings.Contains(text, "\x00") {
		return nil, errors.New("the command contains a NUL byte")
	}
	if strings.Contains(text, "#") && (strings.Contains(text, "\\\n") || strings.Contains(text, "\\\r\n")) {
		return parseCommented(text, lang)
	}
	return parseGuarded(text, syntax.Variant(lang))
}

// parseCommented parses text in which a comment may end in a backslash.
// Mending one can uncover another.
func parseCommented(text string, lang syntax.LangVariant) (*syntax.File, error) {
	for range 3 {
		file, err := parseGuarded(text, syntax.Variant(lang), syntax.KeepComments(true))
		if err != nil {
			return nil, err
		}
		mended := endComments(text, file)
		if mended == text {
			return file, nil
		}
		text = mended
	}
	return nil, errors.New("too many comments end in a backslash")
}

func parseGuarded(text string, options ...syntax.ParserOption) (*syntax.File, error) {
	source := &boundedReader{Reader: *strings.NewReader(text)}
	file, err := syntax.NewParser(options...).Parse(source, "")
	switch {
	case source.err != nil:
		return nil, source.err
	case err != nil:
		return nil, fmt.Errorf("shell syntax error at %w", err)
	case len(text) > maxDepth/2 && tooDeep(file):
		return nil, errTooDeep
	case strings.Contains(text, "<<") || strings.Contains(text, "`"):
		return file, misreadEnd(text, file, false)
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

// tooDeep finds the long chains that the parser builds without recursing.
func tooDeep(file *syntax.File) (found bool) {
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		if found = found || depth > maxDepth; !found {
			depth++
		}
		return !found
	})
	return found
}
