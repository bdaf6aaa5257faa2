package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// set stores a key's value. A list adds to the layers below it, except that
// workspace.roots replaces them; anything else replaces.
func (r *reader) set(k *key, value *unstable.Node, at Origin) error {
	field := k.field(r.policy)
	switch field.(type) {
	case *[]string, *[]int:
	default:
		return r.store(k, field, value, at)
	}
	if value.Kind != unstable.Array {
		return fmt.Errorf("%s: %s must be a list, in [brackets]", at, k.name)
	}
	if k.name == keyRoots && r.trusted && !r.binding.locks(keyRoots) {
		r.policy.Workspace.Roots = nil
	}
	if r.lists != nil {
		r.lists[k.name] = r.offset
	}
	for entries := value.Children(); entries.Next(); {
		entry := entries.Node()
		if entry.Raw.Length > 0 {
			at = r.at(int(entry.Raw.Offset))
		}
		if err := r.store(k, field, entry, at); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) store(k *key, field any, node *unstable.Node, at Origin) error {
	word, number, err := k.decode(field, node)
	if err != nil {
		err = fmt.Errorf("%s: %s %w", at, k.name, err)
		if _, noMatch := errors.AsType[*noMatchError](err); noMatch && k.tightens != always {
			r.policy.LeftOut = append(r.policy.LeftOut, err)
			return nil
		}
		return err
	}
	setting := Setting{Key: k.name, Value: word, Origin: at, Layer: r.layer, Written: string(node.Data)}
	setting.Ignored = !r.trusted && !k.tighter(field, word, number)
	if lock, ok := r.binding.overrules(k, word, number); ok {
		setting.Ignored, setting.Overruled = true, &lock
	}
	r.policy.Settings = append(r.policy.Settings, setting)
	if setting.Ignored {
		return nil
	}
	switch field := field.(type) {
	case *string:
		*field = word
	case *[]string:
		*field = append(*field, word)
	case *int:
		*field = int(number)
	case *[]int:
		*field = append(*field, int(number))
	case *float64:
		*field = number
	}
	return nil
}

func (k *key) decode(field any, node *unstable.Node) (word string, number float64, err error) {
	word = string(node.Data)
	switch field.(type) {
	case *string:
		word, err = k.decodeChoice(node)
		return word, 0, err
	case *[]string:
		if word = strings.TrimSpace(word); node.Kind != unstable.String || word == "" {
			return "", 0, errors.New("must hold strings, none of them empty")
		}
		word, err = k.form.clean(word)
		return word, 0, err
	case *int, *[]int:
		if node.Kind != unstable.Integer {
			return "", 0, errors.New("must be a whole number")
		}
	}
	number, err = strconv.ParseFloat(strings.ReplaceAll(word, "_", ""), 64)
	inRange := number >= k.least && number <= k.most
	if node.Kind == unstable.String || err != nil || !inRange {
		return "", 0, fmt.Errorf("must be a number from %g to %g", k.least, k.most)
	}
	return word, number, nil
}

func (k *key) decodeChoice(node *unstable.Node) (string, error) {
	word := strings.TrimSpace(string(node.Data))
	switch {
	case node.Kind != unstable.String:
		return "", errors.New("must be a string, in quotes")
	case k.form == directory:
		return cleanDirectory(word)
	case k.choices == nil:
		return word, nil
	case !slices.Contains(k.choices, strings.ToLower(word)):
		return "", fmt.Errorf("must be one of %s, not %q", strings.Join(k.choices, ", "), word)
	}
	return strings.ToLower(word), nil
}

// tighter reports whether a value allows nothing that the field's present one does not.
func (k *key) tighter(field any, word string, number float64) bool {
	var now float64
	switch field := field.(type) {
	case *string:
		now, number = float64(slices.Index(k.choices, *field)), float64(slices.Index(k.choices, word))
	case *int:
		now = float64(*field)
	case *float64:
		now = *field
	}
	switch k.tightens {
	case lower:
		return number <= now
	case higher:
		return number >= now
	}
	return k.tightens == always
}
