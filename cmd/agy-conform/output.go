package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
)

// saveAs writes a file, if one is named. It is private, since recorded calls may hold secrets.
func saveAs(name string, write func(io.Writer) error) error { return report.SaveAs(name, 0o600, write) }

// saveWhole is saveAs for a long job, which may fail or may be reading the file: that stays as it is until the job is done.
func saveWhole(name string, write func(io.Writer) error) error {
	draft, err := os.CreateTemp("", "agy-conform-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := saveAs(draft.Name(), write); err != nil {
		return err
	}
	return saveAs(name, func(w io.Writer) error { _, err := io.Copy(w, draft); return err })
}

// invocation is how the user started this program.
func invocation() []string {
	if strings.Contains(os.Args[0], "go-build") {
		return []string{"go", "run", "./cmd/agy-conform"}
	}
	return []string{os.Args[0]}
}

func shellLine(words ...string) string {
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

// progressLine keeps one line of a terminal up to date, and leaves anything else alone.
func progressLine(w io.Writer) (update func(done, total int, results []result.Result), erase func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil, func() {}
	}
	const clearLine = "\r\x1b[K"
	failed := 0
	return func(done, total int, results []result.Result) {
		if slices.ContainsFunc(results, func(res result.Result) bool { return res.Status.Failed() }) {
			failed++
		}
		fmt.Fprintf(w, "%s%d/%d scenarios, %d failed", clearLine, done, total, failed)
	}, func() { fmt.Fprint(w, clearLine) }
}
