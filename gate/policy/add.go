package policy

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// Add puts value into the list table.key of the policy file at the absolute
// path file. Everything else in the file stays as the user wrote it.
func Add(file, table, key, value string) error {
	file, err := fspath.Resolve("/", file, true) // a link into the user's dotfiles stays a link
	if err != nil {
		return err
	}
	saved, err := os.ReadFile(file)
	if err != nil && !absent(err) {
		return err
	}
	data := bytes.TrimPrefix(saved, []byte("\ufeff"))
	r := reader{policy: Default(), file: file, trusted: true, lists: map[string]int{}}
	if err := r.read(data); err != nil {
		return err
	}
	name := table + "." + key
	if r.policy.Origin(name, value) != (Origin{}) {
		return nil
	}
	at, addition := r.insertion(table, key, text.TOMLString(value))
	if bytes.Contains(data, []byte("\r\n")) {
		addition = strings.ReplaceAll(addition, "\n", "\r\n")
	}
	at += len(saved) - len(data)
	edited := slices.Concat(saved[:at], []byte(addition), saved[at:])
	if _, err := Parse(file, edited); err != nil {
		return fmt.Errorf("cannot add to %s: %w", name, err)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(file, edited, 0o600)
}

// insertion returns where a list entry goes and the text to put there: at the
// list's start, else under the table's header, else beside the table's dotted
// keys, else in a new table.
func (r *reader) insertion(table, key, entry string) (at int, addition string) {
	data := r.toml.Data()
	if offset, ok := r.lists[table+"."+key]; ok {
		at = offset + bytes.IndexByte(data[offset:], '[') + 1
		if bytes.HasPrefix(data[at:], []byte("]")) {
			return at, entry
		}
		return at, entry + ", "
	}
	line := key + " = [" + entry + "]\n"
	current := ""
	for r.toml.Reset(data); r.toml.NextExpression(); {
		node := r.toml.Expression()
		name, _ := r.name("", node)
		if node.Kind != unstable.KeyValue {
			current = name
		}
		lineEnd := bytes.IndexByte(data[r.offset:], '\n')
		switch {
		case current == table && lineEnd < 0:
			return len(data), "\n" + line
		case current == table:
			return r.offset + lineEnd + 1, line
		case current == "" && strings.HasPrefix(name, table+"."):
			return 0, table + "." + line
		}
	}
	if len(data) > 0 {
		addition = "\n"
	}
	return len(data), addition + "[" + table + "]\n" + line
}
