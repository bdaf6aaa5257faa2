package gate

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"agy-auto/gate/agy/tools"

	"agy-auto/gate/effect"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

// sourceExtensions are those that a runner adds to a module's name, or looks for in a package's directory.
var sourceExtensions = []string{
	".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".tsx", ".jsx", ".go", ".rs", ".rb", ".pl", ".pm", ".php", ".lua",
	".java", ".class", ".kts", ".cs", ".swift", ".dart", ".exs", ".sh",
}

// maxBases bounds the directories that a call's words are tried in.
const maxBases = 16

// scripts returns the files whose contents an approval, or a model's verdict, is bound to.
//
// Nobody knows which argument of an unknown program is its code. So if the call runs any, every file
// that it reads or that one of its words could name counts. One too many costs at worst a new token.
func scripts(call *tools.Action, view vfs.View) []string {
	files := fileSet{vfs.New(view), map[string]bool{}}
	for _, file := range call.Scripts {
		if files.put(file); strings.HasSuffix(strings.ToLower(file), "makefile") || path.Ext(file) == ".mk" {
			files.addRecipes(file)
		}
	}
	if call.RunsCode() {
		files.addNamed(call.Dir, call.Command, call.Effects)
	}
	return slices.Sorted(maps.Keys(files.real))
}

// fileSet holds the real files behind the paths that a command uses.
type fileSet struct {
	fs   *vfs.FS
	real map[string]bool
}

func (s fileSet) put(file string) { s.real[s.fs.Real(file)] = true }

// addNamed adds the files that a command, started in dir, runs, reads or mentions.
func (s fileSet) addNamed(dir, command string, effects []effect.Effect) {
	bases, words := []string{dir}, pathsIn(command)
	for _, e := range effects {
		switch {
		case e.Kind == effect.Run && e.Path != "":
			s.put(e.Path)
		case e.Kind == effect.Read:
			words = append(words, e.Path)
		}
		for _, arg := range e.Argv {
			words = append(append(words, arg), pathsIn(arg)...)
		}
		if e.Dir != "" && !slices.Contains(bases, e.Dir) {
			bases = append(bases, e.Dir)
		}
	}
	slices.Sort(words)
	words = slices.Compact(words)
	// A named directory may be where a flag moves the program to, so the words are tried there too.
	starts := len(bases)
	for i := 0; i < len(bases); i++ {
		for _, word := range words {
			if named := s.addModule(bases[i], word); named != "" && i < starts {
				s.addPackage(named)
				if len(bases) < maxBases && !slices.Contains(bases, named) {
					bases = append(bases, named)
				}
			}
		}
	}
}

// addRecipes adds the scripts and included files that a Makefile names. Its recipes are not analysed.
func (s fileSet) addRecipes(makefile string) {
	text, _ := s.fs.Contents(makefile, func(string) bool { return true })()
	for _, word := range pathsIn(text) {
		if ext := path.Ext(word); ext == ".mk" || slices.Contains(sourceExtensions, ext) || ext == "" && strings.Contains(word, "/") {
			if file, err := s.fs.Resolve(path.Dir(makefile), word, true); err == nil {
				s.add(file)
			}
		}
	}
}

// pathsIn returns the pieces of a text that could be paths, as in --require=./a.js, a.py::test or open('a.py').
func pathsIn(text string) []string {
	pieces := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"`=:,;&|<>()[]{}@", r) })
	for i, piece := range pieces {
		if len(piece) > 2 && piece[0] == '-' {
			pieces[i] = piece[2:] // a short flag's attached value
		}
	}
	return pieces
}

// addModule adds the files that a word may name, with or without an extension. It returns the directory that it names, if any.
func (s fileSet) addModule(base, word string) (dir string) {
	names := []string{word}
	if strings.Contains(strings.Trim(word, "."), ".") && !strings.Contains(word, "/") {
		names = append(names, strings.ReplaceAll(word, ".", "/")) // as in python -m tools.sync
	}
	for _, name := range names {
		file, err := s.fs.Resolve(base, name, true)
		if err != nil || name == "" {
			continue
		}
		if s.add(file) {
			dir = file
		}
		for _, extension := range sourceExtensions {
			s.add(file + extension)
		}
	}
	return dir
}

// addPackage adds the source files that lie directly in a directory, as `go run .` would run them.
func (s fileSet) addPackage(dir string) {
	entries, _ := os.ReadDir(s.fs.Real(dir)) // what cannot be listed here cannot be run either
	for _, entry := range entries {
		if slices.Contains(sourceExtensions, path.Ext(entry.Name())) {
			s.add(dir + "/" + entry.Name())
		}
	}
}

// add adds a regular file. A log is left out: while it grew, no token would ever fit.
func (s fileSet) add(file string) (isDir bool) {
	kind := fspath.Type(s.fs.Real(file), true)
	if kind == syscall.S_IFREG && path.Ext(file) != ".log" {
		s.put(file)
	}
	return kind == syscall.S_IFDIR
}
