package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// document is someone else's JSON object, kept as they wrote it.
type document struct {
	root    hujson.Value
	object  *hujson.Object
	newline string
}

// parseDocument reads an absent or blank file as an empty object. It drops a
// byte order mark, and refuses comments: with either, agy may ignore the file.
func parseDocument(data []byte) (*document, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; if it is UTF-16, save it as UTF-8")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	root, err := hujson.Parse(data)
	if err != nil {
		return nil, err
	}
	object, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it does not hold a JSON object")
	}
	doc := &document{root, object, "\n"}
	if bytes.Contains(data, []byte("\r\n")) {
		doc.newline = "\r\n"
	}
	return doc, nil
}

func (n node) document() (*document, error) {
	if n.link != "" {
		return nil, errors.New("a link stands where a file should")
	}
	return parseDocument(n.data)
}

func (d *document) bytes() []byte { return d.root.Pack() }

// compact is the document without its spacing, for comparison.
func (d *document) compact() string {
	clone := d.root.Clone()
	clone.Minimize()
	return clone.String()
}

func named(key string) func(hujson.ObjectMember) bool {
	return func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == key }
}

// get returns a member's value without spacing, or nil. Of several, the last counts, as in agy.
func (d *document) get(key string) []byte {
	for _, member := range slices.Backward(d.object.Members) {
		if named(key)(member) {
			value := member.Value.Clone()
			value.Minimize()
			return value.Pack()
		}
	}
	return nil
}

// set makes value, which is compact JSON, the last member, indented like the others.
func (d *document) set(key string, value []byte) {
	if bytes.Equal(d.get(key), value) {
		return
	}
	d.remove(key)
	indent := "  "
	if len(d.object.Members) == 0 {
		d.object.AfterExtra = hujson.Extra(d.newline)
	} else if before := string(d.object.Members[0].Name.BeforeExtra); strings.Contains(before, "\n") {
		indent = before[strings.LastIndex(before, "\n")+1:]
	}
	var pretty bytes.Buffer
	_ = json.Indent(&pretty, value, indent, indent) // value is valid
	d.object.Members = append(d.object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(d.newline + indent), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal(strings.ReplaceAll(pretty.String(), "\n", d.newline))},
	})
}

func (d *document) remove(key string) {
	d.object.Members = slices.DeleteFunc(d.object.Members, named(key))
	if n := len(d.object.Members); n > 0 {
		d.object.Members[n-1].Value.AfterExtra = nil // else Pack writes a trailing comma
	}
}
