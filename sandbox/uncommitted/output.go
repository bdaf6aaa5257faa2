package uncommitted

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

// These names only spare a notice that work was removed. Checkpoints keep such files all the same.
var (
	outputExtensions = []string{".o", ".obj", ".a", ".so", ".dylib", ".pyc", ".class", ".tsbuildinfo", ".ds_store", ".coverage"}
	// These are output only where git ignores them, or there is no git.
	logExtensions = []string{".log", ".out", ".pid", ".d", ".map", ".eslintcache"}
	outputDirs    = []string{
		"build", "_build", "dist", "out", ".output", "target", "obj", "coverage", "htmlcov", "_site", "generated", "test-results", ".cache",
	}
	// programMagics start ELF and Mach-O files.
	programMagics = []string{"\x7fELF", "\xcf\xfa\xed\xfe"}
)

// isOutput reports whether a build or a test run has made the file, and will again.
func (w *Work) isOutput(f file) bool {
	extension := strings.ToLower(path.Ext(f.path))
	isLog := slices.Contains(logExtensions, extension) && w.ignored(f.path)
	if isLog || slices.Contains(outputExtensions, extension) || w.isOutputDir(path.Dir(f.path)) {
		return true
	}
	return f.Mode&0o100 != 0 && slices.ContainsFunc(programMagics, func(magic string) bool {
		return bytes.Equal(w.read(f, int64(len(magic))), []byte(magic))
	})
}

func (w *Work) isOutputDir(dir string) bool {
	is, known := w.outputDirs[dir]
	if !known && dir != "." {
		name := path.Base(dir)
		named := slices.Contains(outputDirs, name) || strings.HasSuffix(name, ".egg-info")
		if r, _ := w.history.locate(dir); name == "bin" {
			named = r != nil // Without git to say so, it is as likely to hold scripts.
		}
		is = w.isOutputDir(path.Dir(dir)) || named && w.ignored(dir+"/any")
		w.outputDirs[dir] = is
	}
	return is
}

func (w *Work) ignored(rel string) bool {
	r, _ := w.history.locate(rel)
	return r == nil || git.Ignored(r.Tree, path.Join(w.project, rel))
}
