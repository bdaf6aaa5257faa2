package fakeagy

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// readText does not wait for a pipe's writer, nor read a device without end.
func readText(name string) (string, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxOutputBytes+1))
	if len(data) > maxOutputBytes {
		return "", fmt.Errorf("%s is larger than %d bytes", name, maxOutputBytes)
	}
	return string(data), err
}

func readLines(name string, args Args) (string, error) {
	text, err := readText(name)
	lines := slices.Collect(strings.Lines(text))
	if end := args.number("EndLine"); end > 0 {
		lines = lines[:min(end, len(lines))]
	}
	start := min(max(args.number("StartLine")-1, 0), len(lines))
	return strings.Join(lines[start:], ""), err
}

func writeContent(name string, call Call) (string, error) {
	how := os.O_TRUNC
	switch {
	case call.Args.flag("Append"):
		how = os.O_APPEND
	case call.Args.Text("Overwrite") == "false":
		how = os.O_EXCL
	}
	content := modernised(call).Text("Content")
	return "Wrote file://" + name, writeFile(name, []byte(content), how)
}

func modernised(call Call) Args { return Current.Translate(call).Args }

func editContent(name string, call Call) (string, error) {
	type chunk struct {
		TargetContent, ReplacementContent string
		AllowMultiple                     bool
	}
	args := modernised(call)
	chunks := []chunk{{args.Text("Target"), args.Text("Replacement"), call.Args.flag("AllowMultiple")}}
	if err := args.decode("ReplacementChunks", &chunks); err != nil {
		return "", err
	}
	text, err := readText(name)
	if err != nil {
		return "", err
	}
	for _, c := range chunks {
		if n := strings.Count(text, c.TargetContent); n == 0 || n > 1 && !c.AllowMultiple {
			return "", fmt.Errorf("the target text occurs %d times in %s", n, name)
		}
		text = strings.ReplaceAll(text, c.TargetContent, c.ReplacementContent)
	}
	return "Edited file://" + name, writeFile(name, []byte(text), os.O_TRUNC)
}

func listDir(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	var text strings.Builder
	for _, entry := range entries {
		fmt.Fprintln(&text, fs.FormatDirEntry(entry))
	}
	return text.String(), err
}

// walk visits root if it is a file, and else everything below it, hidden and
// ignored files included. Like ripgrep, it follows no link but root.
func walk(ctx context.Context, root string, visit func(name, rel string, entry fs.DirEntry)) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		visit(root, info.Name(), fs.FileInfoToDirEntry(info))
		return nil
	}
	return fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, unreadable error) error {
		if unreadable == nil && rel != "." {
			visit(root+"/"+rel, rel, entry)
		}
		return ctx.Err()
	})
}

func findByName(ctx context.Context, root string, args Args) (string, error) {
	var excludes, extensions []string
	if err := args.decode("Excludes", &excludes); err != nil {
		return "", err
	}
	if err := args.decode("Extensions", &extensions); err != nil {
		return "", err
	}
	pattern, kind, depth := args.Text("Pattern"), args.Text("Type"), args.number("MaxDepth")
	var text strings.Builder
	err := walk(ctx, root, func(name, rel string, entry fs.DirEntry) {
		switch {
		case strings.Contains("/"+rel, "/."): // hidden
		case !picks(pattern, rel), globMatches(rel, excludes...):
		case kind == "file" && entry.IsDir(), kind == "directory" && !entry.IsDir():
		case depth > 0 && strings.Count(rel, "/") >= depth:
		case len(extensions) > 0 && !slices.Contains(extensions, strings.TrimPrefix(path.Ext(rel), ".")):
		default:
			fmt.Fprintln(&text, name)
		}
	})
	return text.String(), err
}

// picks applies find_by_name's Pattern. One that has no wildcard is also a regular expression for part of the name.
func picks(pattern, rel string) bool {
	matches, _ := regexp.MatchString(pattern, path.Base(rel)) // a malformed one matches nothing
	return globMatches(rel, pattern) || globMatches(path.Base(rel), pattern) || matches && !strings.ContainsAny(pattern, "*?[{")
}

func grepSearch(ctx context.Context, root string, args Args) (string, error) {
	expression := args.Text("Query")
	if !args.flag("IsRegex") {
		expression = regexp.QuoteMeta(expression)
	}
	if args.flag("CaseInsensitive") {
		expression = "(?i)" + expression
	}
	query, err := regexp.Compile(expression)
	if err != nil {
		return "", err
	}
	var includes []string
	if err := args.decode("Includes", &includes); err != nil {
		return "", err
	}
	for i, glob := range includes {
		includes[i] = strings.TrimPrefix(glob, root+"/")
	}
	var found capture
	err = walk(ctx, root, func(name, rel string, entry fs.DirEntry) {
		if !entry.Type().IsRegular() || name != root && !included(rel, includes) {
			return
		}
		text, _ := readText(name) // a search passes over what it cannot read
		for i, line := range strings.Split(text, "\n") {
			if query.MatchString(line) {
				fmt.Fprintf(&found, "%s:%d:%s\n", name, i+1, line)
			}
		}
	})
	return found.String(), err
}

// included applies ripgrep's globs: the last that matches wins, "!" excludes,
// and a file that none matches is searched only if all of them exclude.
func included(rel string, globs []string) bool {
	onlyExclusions := true
	for _, glob := range slices.Backward(globs) {
		glob, excludes := strings.CutPrefix(glob, "!")
		if globMatches(rel, glob) {
			return !excludes
		}
		onlyExclusions = onlyExclusions && excludes
	}
	return onlyExclusions
}

// globMatches matches a glob without a slash against the name at any depth.
func globMatches(rel string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		return doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "/"), rel)
	})
}
