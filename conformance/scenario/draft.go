package scenario

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// Draft is a scenario being written.
type Draft struct {
	Title string

	lines    []string
	sections []txtar.File
}

// Add appends a verb with its call, such as "blocked", "run", "cat .env".
func (d *Draft) Add(verb, kind string, args ...string) error {
	if Verbs[verb].Usage != callUsage {
		return fmt.Errorf("%q asserts nothing of a call: choose allowed, blocked, denied or granted", verb)
	}
	words := []string{verb, kind}
	for _, arg := range args {
		switch arg = UnixLines(arg); {
		case strings.TrimSpace(arg) == "":
			return errors.New("the call is empty")
		case txtar.NeedsQuote([]byte(trimMarkers(arg) + "\n")):
			return errors.New("a line of the form `-- name --` cannot be part of a call")
		case strings.Contains(arg, "\n") || SectionName.MatchString(arg):
			name := fmt.Sprintf("@call-%d", len(d.sections)+1)
			d.sections, words = append(d.sections, txtar.File{Name: name, Data: []byte(arg + "\n")}), append(words, name)
		default:
			words = append(words, Quote(arg))
		}
	}
	d.lines = append(d.lines, strings.Join(words, " "))
	return nil
}

// Text is the scenario's file.
func (d *Draft) Text() string {
	script := "# " + strings.Join(strings.Fields(d.Title), " ") + "\n" + strings.Join(d.lines, "\n") + "\n"
	return string(txtar.Format(&txtar.Archive{Comment: []byte(script), Files: d.sections}))
}
