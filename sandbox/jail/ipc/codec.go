package ipc

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// Values are strings, booleans, integers, and slices, maps and structs of those. Both ends are the same binary, so a
// body holds no names or types. JSON would alter paths that are not UTF-8, and gob would slow every start of the gate.

var errMalformed = errors.New("malformed message")

func encode(b []byte, value any) []byte {
	if value == nil {
		return b
	}
	return appendValue(b, reflect.ValueOf(value))
}

// appendValue panics at a type that it does not know, so that no field of a jail's Spec is ever dropped in silence.
func appendValue(b []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.Bool && v.Bool():
		return binary.AppendVarint(b, 1)
	case kind == reflect.Bool:
		return binary.AppendVarint(b, 0)
	case v.CanInt():
		return binary.AppendVarint(b, v.Int())
	case v.CanUint():
		return binary.AppendVarint(b, int64(v.Uint()))
	case kind == reflect.String:
		return append(binary.AppendVarint(b, int64(v.Len())), v.String()...)
	case isBytes(v):
		return append(binary.AppendVarint(b, int64(v.Len())), v.Bytes()...)
	case kind == reflect.Slice:
		b = binary.AppendVarint(b, int64(v.Len()))
		for i := range v.Len() {
			b = appendValue(b, v.Index(i))
		}
	case kind == reflect.Map:
		b = binary.AppendVarint(b, int64(v.Len()))
		for entry := v.MapRange(); entry.Next(); {
			b = appendValue(appendValue(b, entry.Key()), entry.Value())
		}
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			b = appendValue(b, field)
		}
	default:
		panic("ipc: cannot send a " + v.Type().String())
	}
	return b
}

func isBytes(v reflect.Value) bool { return v.Type() == reflect.TypeFor[[]byte]() }

// Decode fills what pointer points to, which must have the type that was sent.
func (m Message) Decode(pointer any) error {
	d := decoder{rest: m.body}
	if d.value(reflect.ValueOf(pointer).Elem()); d.failed || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

// decoder gives zeros after its first failure.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if d.failed = d.failed || size <= 0; d.failed {
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// length is bounded by what is left, since each element takes at least a byte.
func (d *decoder) length() int {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.failed = true
		return 0
	}
	return int(n)
}

func (d *decoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(d.number() != 0)
	case v.CanInt():
		v.SetInt(d.number())
	case v.CanUint():
		v.SetUint(uint64(d.number()))
	case kind == reflect.String:
		n := d.length()
		v.SetString(string(d.rest[:n]))
		d.rest = d.rest[n:]
	case isBytes(v):
		n := d.length()
		v.SetBytes(d.rest[:n:n])
		d.rest = d.rest[n:]
	case kind == reflect.Slice:
		n := d.length()
		v.Grow(n)
		v.SetLen(n)
		for i := range n {
			d.value(v.Index(i))
		}
	case kind == reflect.Map:
		for range d.length() {
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.value(key)
			d.value(element)
			v.SetMapIndex(key, element)
		}
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			d.value(field)
		}
	default:
		d.failed = true
	}
}
