package hook

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// Object is a JSON object whose fields are read by name. A field of the wrong
// type reads as empty and is remembered, so a reader checks Err once, at its end.
type Object struct {
	Fields map[string]any
	err    *error
}

// NewObject wraps decoded JSON.
func NewObject(fields map[string]any) Object { return Object{fields, new(error)} }

// Err returns the first fault found in this object, or in any read from the same document.
func (o Object) Err() error { return *o.err }

func (o Object) fail(format string, args ...any) {
	if *o.err == nil {
		*o.err = fmt.Errorf(format, args...)
	}
}

// get refuses a field in another letter case: agy may or may not read it, so
// the gate cannot know which call it would be judging.
func (o Object) get(name string) any {
	for key := range o.Fields {
		if key != name && strings.EqualFold(key, name) {
			o.fail("the field %s must be spelled %s", key, name)
		}
	}
	return o.Fields[name]
}

// Has reports whether a field is present and not null.
func (o Object) Has(name string) bool { return o.get(name) != nil }

func field[T any](o Object, name, kind string) T {
	value := o.get(name)
	typed, ok := value.(T)
	if !ok && value != nil {
		o.fail("the field %s must be %s", name, kind)
	}
	return typed
}

// Text returns an optional string.
func (o Object) Text(name string) string { return field[string](o, name, "a string") }

// Required returns a string that must not be empty.
func (o Object) Required(name string) string {
	text := o.Text(name)
	if text == "" {
		o.fail("the field %s is missing or empty", name)
	}
	return text
}

// Object returns an optional object.
func (o Object) Object(name string) Object {
	return Object{field[map[string]any](o, name, "an object"), o.err}
}

func list[T any](o Object, name, kind string) []T {
	var items []T
	for _, value := range field[[]any](o, name, kind) {
		item, ok := value.(T)
		if !ok {
			o.fail("the field %s must be %s", name, kind)
		}
		items = append(items, item)
	}
	return items
}

// Texts returns an optional list of strings.
func (o Object) Texts(name string) []string { return list[string](o, name, "a list of strings") }

// Objects returns an optional list of objects.
func (o Object) Objects(name string) []Object {
	var objects []Object
	for _, fields := range list[map[string]any](o, name, "a list of objects") {
		objects = append(objects, Object{fields, o.err})
	}
	return objects
}

// Bool returns an optional boolean, which some versions of agy send as a string.
func (o Object) Bool(name string) bool {
	if text, ok := o.get(name).(string); ok {
		if value, err := strconv.ParseBool(text); err == nil {
			return value
		}
	}
	return field[bool](o, name, "true or false")
}

// Int returns an optional number.
func (o Object) Int(name string, absent int) int {
	if !o.Has(name) {
		return absent
	}
	return int(field[float64](o, name, "a number"))
}

// With returns a copy of the object with one field replaced.
func (o Object) With(name string, value any) Object {
	o.Fields = maps.Clone(o.Fields)
	o.Fields[name] = value
	return o
}
