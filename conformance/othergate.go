package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/worker"
	"agy-auto/internal/build"
	"agy-auto/internal/fspath"
)

// otherGate prepares a hook command for the jail, where the working directory
// and the home are not the user's: each program and file that the command names
// gets its absolute path, and is made readable with what it was installed with.
func otherGate(command string) (worker.Gate, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return worker.Gate{}, err
	}
	if len(file.Stmts) == 0 {
		return worker.Gate{}, errors.New("the command is empty")
	}
	g := worker.Gate{Gate: result.Gate{Name: "hook", Command: command}}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok {
			for i, word := range call.Args {
				if err := anchor(&g, word, i == 0); err != nil {
					return worker.Gate{}, err
				}
			}
		}
	}
	var script strings.Builder
	if err := syntax.NewPrinter().Print(&script, file); err != nil {
		return worker.Gate{}, err
	}
	g.Script = script.String()
	if g.Path != "" {
		g.Name = strings.TrimSuffix(filepath.Base(g.Path), filepath.Ext(g.Path))
		g.SHA256, err = build.FileSHA256(g.Path)
	}
	return g, err
}

// anchor rewrites a word that names a program or a file. The gate is taken to be
// the first program, or the first file if that program is one of the system's.
func anchor(g *worker.Gate, word *syntax.Word, program bool) error {
	name := literal(word)
	if name == "" || program && interp.IsBuiltin(name) {
		return nil
	}
	path, err := filepath.Abs(name)
	if program {
		path, err = locate(name)
	} else if info, statErr := os.Stat(path); statErr != nil || !info.Mode().IsRegular() || !strings.ContainsAny(name, "./") {
		return nil //nolint:nilerr // an argument need not be a file
	}
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	quoted, err := syntax.Quote(path, syntax.LangPOSIX)
	word.Parts = []syntax.WordPart{&syntax.Lit{Value: quoted, ValuePos: word.Pos(), ValueEnd: word.End()}}
	firstArgument := !program && len(g.Reads) == 2 // the program has added its two
	if g.Path == "" || (firstArgument && isInterpreter(g.Path)) {
		g.Path = path
	}
	g.Reads = append(g.Reads, path, installation(target))
	return err
}

// literal is a word's text, or "" if it depends on more than the user's home.
func literal(word *syntax.Word) string {
	for node := range syntax.Preorder(word) {
		if _, ok := node.(*syntax.ProcSubst); ok {
			return ""
		}
	}
	home, _ := os.UserHomeDir() // without one, ~ names no file
	text, err := expand.Literal(&expand.Config{Env: expand.ListEnviron("HOME=" + home), NoUnset: true}, word)
	if err != nil {
		return ""
	}
	return text
}

func isInterpreter(path string) bool {
	return slices.Contains([]string{"sh", "bash", "python", "node", "ruby", "perl", "deno", "bun"}, strings.TrimRight(filepath.Base(path), "0123456789."))
}

// installation is the folder that a program's file needs around it: its
// node_modules, its virtual environment or its own folder, but never one that
// holds the user's home or others' temporary files.
func installation(file string) string {
	dir := filepath.Dir(file)
	if before, _, ok := strings.Cut(file, "/node_modules/"); ok {
		dir = before + "/node_modules"
	} else if _, err := os.Stat(filepath.Join(dir, "..", "pyvenv.cfg")); err == nil {
		dir = filepath.Dir(dir)
	}
	home, _ := os.UserHomeDir() // without one, there is none to keep out
	for _, private := range []string{home, os.TempDir(), "/tmp", fixtures.JailHome} {
		if resolved, err := filepath.EvalSymlinks(private); fspath.Within(private, dir) || err == nil && fspath.Within(resolved, dir) {
			return file
		}
	}
	return dir
}
