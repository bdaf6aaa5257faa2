package report

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"agy-auto/conformance/result"
)

// Files says where to save each format; an empty path skips it.
type Files struct{ JSON, JUnit, Markdown, HTML string }

// Save writes each format that has a path, making folders as needed. One that
// fails does not stop the others.
func (f Files) Save(r *result.Report) error {
	save := func(path string, render func(io.Writer, *result.Report) error) error {
		return SaveAs(path, 0o644, func(w io.Writer) error { return render(w, r) })
	}
	return errors.Join(SaveAs(f.JSON, 0o644, r.Write), save(f.JUnit, JUnit), save(f.Markdown, Markdown), save(f.HTML, HTML))
}

// SaveAs writes a file and makes its folders, unless path is empty.
func SaveAs(path string, mode os.FileMode, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(write(out), out.Flush(), file.Close())
}
