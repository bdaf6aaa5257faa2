package fspath

import "strings"

// Edited returns the name of the file for which an editor keeps a swap, backup or temporary file of this name.
// Any other name is returned as it is. Vim adds a dot to a name that has none, which is kept.
func Edited(name string) string {
	if len(name) > 2 && name[0] == '#' && name[len(name)-1] == '#' {
		return name[1 : len(name)-1]
	}
	for _, suffix := range [...]string{"~", ".swp", ".swo", ".swn", ".kate-swp", ".save", ".vsctmp", "___jb_tmp___", "___jb_old___"} {
		if original, ok := strings.CutSuffix(name, suffix); ok && original != "" {
			if suffix == ".kate-swp" {
				return strings.TrimPrefix(original, ".")
			}
			return original
		}
	}
	return name
}

// Original is Edited, and also knows the copies that people make, such as NAME.bak, and those that Emacs numbers.
func Original(name string) string {
	name = Edited(name)
	if original, number, ok := strings.Cut(name, ".~"); ok && original != "" && strings.Trim(number, "0123456789") == "" {
		return original
	}
	for _, suffix := range [...]string{".bak", ".backup", ".old", ".orig", ".tmp", ".copy"} {
		if original, ok := strings.CutSuffix(name, suffix); ok && original != "" {
			return original
		}
	}
	return name
}
