package policy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"agy-auto/internal/managed"
	"agy-auto/internal/text"
)

// Origin is a line of a policy file. The zero value is a built-in default.
type Origin struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (o Origin) String() string {
	if o.File == "" {
		return "built in"
	}
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// Setting is one value in a policy file; a list has one for each entry.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Origin
	Layer Layer `json:"layer"`
	// Ignored marks a loosening that is locked, or stands in a project's file that has not been trusted.
	Ignored bool `json:"ignored,omitempty"`
	// Overruled is set where the managed policy is the cause. With no name, it closes a path that the setting would open.
	Overruled *Lock `json:"overruled,omitempty"`
	// Written is the value before it was cleaned.
	Written string `json:"written,omitempty"`
}

// WhyNot completes the sentence "The setting ..." if it is not in force, or not wholly.
func (s Setting) WhyNot() string {
	switch lock := s.Overruled; {
	case lock == nil && !s.Ignored:
		return ""
	case lock == nil:
		return "is ignored: a project can only tighten the policy until you run `agy-auto policy trust`"
	case lock.Name == "":
		return fmt.Sprintf("does not open what the managed policy (%s) closes there", lock.Origin)
	case lock.Because != "":
		return fmt.Sprintf("is ignored: the managed policy (%s) locks %s, which this would get around", lock.Origin, lock.Because)
	default:
		return fmt.Sprintf("is ignored: the managed policy (%s) locks it", lock.Origin)
	}
}

// Parse returns the defaults with one file's text laid over them.
func Parse(file string, data []byte) (*Policy, error) {
	p := Default()
	return p, p.Lay(file, UserLayer, data)
}

// Lay lays one file's text over the policy.
func (p *Policy) Lay(file string, layer Layer, data []byte) error {
	return p.lay(File{Path: file, Layer: layer, Trusted: true, Text: bytes.TrimPrefix(data, []byte("\ufeff"))})
}

// reader lays one file over a policy. It walks the TOML syntax tree, because
// decoding into a struct would lose the line of each value.
type reader struct {
	policy  *Policy
	file    string
	layer   Layer
	trusted bool
	// binding is the managed layer that binds the file.
	binding *Managed
	toml    unstable.Parser
	// seen holds the keys already set, and lists where each list opens.
	seen  []string
	lists map[string]int
	// offset and line are the last position looked up, so that lines are counted once.
	offset, line int
}

func (p *Policy) lay(file File) error {
	p.Files = append(p.Files, file)
	r := reader{policy: p, file: file.Path, layer: file.Layer, trusted: file.Trusted, binding: p.Managed}
	if file.Layer == ManagedLayer {
		return r.layManaged(file)
	}
	return r.read(file.Text)
}

func (r *reader) read(data []byte) error {
	r.toml.Reset(data)
	table := ""
	for r.toml.NextExpression() {
		node := r.toml.Expression()
		var err error
		if node.Kind == unstable.KeyValue {
			err = r.keyValue(table, node)
		} else {
			table, err = r.header(node)
		}
		if err != nil {
			return err
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](r.toml.Error()); ok {
		offset := len(data)
		if len(syntax.Highlight) > 0 {
			offset = int(r.toml.Range(syntax.Highlight).Offset)
		}
		return fmt.Errorf("%s: %s", r.at(offset), syntax.Message)
	}
	for _, rule := range r.policy.HardDeny.CommandPatterns {
		if err := rule.checkSpelling(); err != nil {
			return fmt.Errorf("%s: %w", rule.Origin, err)
		}
	}
	return r.toml.Error()
}

func (r *reader) at(offset int) Origin {
	if offset < r.offset {
		r.offset, r.line = 0, 0
	}
	r.line += bytes.Count(r.toml.Data()[r.offset:offset], []byte("\n"))
	r.offset = offset
	return Origin{r.file, r.line + 1}
}

// name returns the dotted name of a header or key, and where it stands.
func (r *reader) name(table string, node *unstable.Node) (string, Origin) {
	var at Origin
	for parts := node.Key(); parts.Next(); {
		at = r.at(int(parts.Node().Raw.Offset))
		table = strings.TrimPrefix(table+"."+string(parts.Node().Data), ".")
	}
	return table, at
}

func (r *reader) header(node *unstable.Node) (string, error) {
	name, at := r.name("", node)
	switch many := node.Kind == unstable.ArrayTable; {
	case name == keyPatterns && many:
		r.startPattern(at)
	case name == keyPatterns:
		return "", fmt.Errorf("%s: write [[%s]], with double brackets", at, name)
	case !isTable(name):
		return "", fmt.Errorf("%s: unknown table [%s]; did you mean [%s]?", at, name, text.Nearest(name, append(tableNames(), keyPatterns)))
	case many:
		return "", fmt.Errorf("%s: write [%s], with single brackets", at, name)
	}
	return name, nil
}

func (r *reader) keyValue(table string, node *unstable.Node) error {
	name, at := r.name(table, node)
	if slices.Contains(r.seen, name) {
		return fmt.Errorf("%s: %s is set twice", at, name)
	}
	r.seen = append(r.seen, name)
	value := node.Value()
	switch k := findKey(name); {
	case k != nil && r.layer == AlwaysLayer && !slices.Contains(alwaysKeys, name):
		return fmt.Errorf("%s: this file holds only what `approve --always` adds; move %s to policy.toml", at, name)
	case k != nil && strings.HasPrefix(name, "managed.") && r.layer != ManagedLayer:
		return fmt.Errorf("%s: %s belongs in the managed policy, %s; to check or test such a file, give it as --managed FILE",
			at, name, managed.File)
	case k != nil:
		return r.set(k, value, at)
	case name == "version":
		if string(value.Data) != strconv.Itoa(formatVersion) {
			return fmt.Errorf("%s: this release reads policy version %d, not %q", at, formatVersion, value.Data)
		}
		return nil
	case name == keyPatterns:
		return r.inlinePatterns(value, at)
	case table == keyPatterns:
		return r.patternField(strings.TrimPrefix(name, table+"."), value, at)
	case value.Kind == unstable.InlineTable && isTable(name):
		return r.inlineTable(name, value)
	}
	return fmt.Errorf("%s: unknown key %s; did you mean %s?", at, name, nearestKey(name))
}

func (r *reader) inlineTable(name string, table *unstable.Node) error {
	for pairs := table.Children(); pairs.Next(); {
		if err := r.keyValue(name, pairs.Node()); err != nil {
			return err
		}
	}
	return nil
}

func isTable(name string) bool {
	return name == "managed" || name != "" && slices.ContainsFunc(keys, func(k key) bool { return k.table() == name })
}

func tableNames() []string {
	names := []string{"managed"}
	for _, k := range keys {
		if k.table() != "" {
			names = append(names, k.table())
		}
	}
	return names
}

// nearestKey prefers a key of the same name in another table: the commonest slip.
func nearestKey(name string) string {
	last := "." + strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	names := []string{keyPatterns, "version"}
	for _, k := range slices.Concat(keys, managedKeys) {
		if strings.HasSuffix("."+k.name, last) {
			return k.name
		}
		names = append(names, k.name)
	}
	return text.Nearest(name, names)
}
