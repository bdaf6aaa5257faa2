package policy

import (
	"fmt"
	"reflect"
	"slices"
)

// Values returns every key with its value in p.
func (p *Policy) Values() map[string]any {
	values := map[string]any{}
	for _, k := range keys {
		values[k.name] = reflect.ValueOf(k.field(p)).Elem().Interface()
	}
	return values
}

// Layers returns every key with the last layer that has a say in it.
func (p *Policy) Layers() map[string]Layer {
	layers := map[string]Layer{}
	for _, k := range keys {
		layers[k.name] = DefaultLayer
	}
	for _, s := range p.Settings {
		if !s.Ignored {
			layers[s.Key] = s.Layer
		}
	}
	return layers
}

// Settings returns what the files say. An entry that names a path which the managed layers keep closed is
// marked as overruled too, though the rest of what it names is open.
func (s *Scope) Settings() []Setting {
	settings := slices.Clone(s.Policy.Settings)
	for i, setting := range settings {
		if s.Locked.overrules(setting) {
			settings[i].Overruled = &Lock{Origin: Origin{File: s.Policy.Managed.Layers()[0].File.Path}}
		}
	}
	return settings
}

// Effective returns the defaults that no file has changed, then what the files say.
func (s *Scope) Effective() []Setting {
	p := s.Policy
	var defaults []Setting
	values := p.Values()
	for _, k := range keys {
		set := slices.ContainsFunc(p.Settings, func(own Setting) bool { return own.Key == k.name && !own.Ignored })
		if shown := fmt.Sprint(values[k.name]); !set && shown != "" && shown != "[]" {
			defaults = append(defaults, Setting{Key: k.name, Value: shown, Layer: DefaultLayer})
		}
	}
	return append(defaults, s.Settings()...)
}
