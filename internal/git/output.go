package git

import (
	"cmp"
	"slices"
	"strings"
)

// SplitNames returns the fields of an output that -z has ended each with a NUL.
func SplitNames(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// IsNull reports whether an id is the one of all zeros, which stands for no object.
func IsNull(id string) bool { return strings.Trim(id, "0") == "" }

// Entry is one version of a path: in the index, or as a change leaves it.
type Entry struct {
	Mode, ID, Name string
	// Stage is 0, or from 1 to 3 for the sides of a conflict.
	Stage int
}

// LinkMode is the Mode of a symbolic link.
const LinkMode = "120000"

// ParseRaw reads a diff in the format --raw -z --no-renames. It returns the new side of each change, whose ID is null for a deletion.
func ParseRaw(output string) (changes []Entry) {
	for fields := strings.Split(output, "\x00"); len(fields) >= 2; fields = fields[2:] {
		if about := strings.Fields(fields[0]); len(about) == 5 { // :OLD_MODE MODE OLD_ID ID STATUS
			changes = append(changes, Entry{Mode: about[1], ID: about[3], Name: fields[1]})
		}
	}
	return changes
}

// Index is sorted by name, and then by stage.
type Index []Entry

// ParseIndex reads the output of ls-files --stage -z.
func ParseIndex(output string) Index {
	index := make(Index, 0, strings.Count(output, "\x00"))
	for line := range strings.SplitSeq(output, "\x00") {
		about, name, _ := strings.Cut(line, "\t") // MODE ID STAGE
		mode, about, _ := strings.Cut(about, " ")
		if id, stage, _ := strings.Cut(about, " "); len(stage) == 1 {
			index = append(index, Entry{Mode: mode, ID: id, Name: name, Stage: int(stage[0] - '0')})
		}
	}
	return index
}

// At returns the entries of a path.
func (index Index) At(name string) Index {
	start, _ := slices.BinarySearchFunc(index, name, func(e Entry, name string) int { return cmp.Compare(e.Name, name) })
	end := start
	for end < len(index) && index[end].Name == name {
		end++
	}
	return index[start:end:end]
}

// Without returns the entries that other lacks.
func (index Index) Without(other Index) (rest Index) {
	for _, e := range index {
		for len(other) > 0 && cmp.Or(cmp.Compare(other[0].Name, e.Name), other[0].Stage-e.Stage) < 0 {
			other = other[1:]
		}
		if len(other) == 0 || other[0] != e {
			rest = append(rest, e)
		}
	}
	return rest
}
