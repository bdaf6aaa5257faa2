package suggest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

// How much is printed; the JSON has the rest.
const (
	shownStaying = 30
	shownBytes   = 120
)

// WriteJSON writes every group.
func (r *Report) WriteJSON(w io.Writer) error { return cli.WriteJSON(w, r) }

// Save writes each suggestion's scenario into dir. A file that is there is left as it is, since someone may have added to it.
func (r *Report) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, g := range r.Suggestions {
		file := filepath.Join(dir, g.File)
		if _, err := os.Lstat(file); err == nil {
			continue
		}
		if err := os.WriteFile(file, []byte(g.Scenario), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// printer writes TOML, in which all text from a log but the lines themselves is a comment.
type printer struct{ strings.Builder }

func (p *printer) comment(indent, format string, args ...any) {
	p.WriteString(strings.TrimRight(indent+"# "+redact.Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

// Print writes the report as a valid policy. It names the scenarios in dir or, with no dir, shows them.
func (r *Report) Print(w io.Writer, dir string) error {
	var p printer
	p.comment("", "%s read: %s.", count(r.Entries, "entry", "entries"), r.Total)
	for _, line := range r.Omitted.Lines() {
		p.comment("", "%s", line)
	}
	if len(r.Causes) > 0 {
		p.comment("", "")
		p.comment("", "%7s %8s %5s %8s  cause", "stops", "approved", "users", "projects")
	}
	for _, g := range r.Causes {
		p.comment("", "%7d %8d %5d %8d  %s", g.Stops, g.Approved, g.Users, g.Projects, g.Cause)
	}
	p.WriteString("\n")
	if len(r.Suggestions) == 0 {
		p.comment("", "No line is suggested.")
	} else {
		p.comment("", "Add the lines that you agree with to your policy. An agent asked for them: frequent is not the same as safe.")
	}
	p.suggestions(r.Suggestions, dir)
	p.staying(r.Staying)
	p.rest(r)
	_, err := io.WriteString(w, p.String())
	return err
}

// suggestions has each table and list once, with the one that holds the commonest line first.
func (p *printer) suggestions(groups []*Group, dir string) {
	table := func(key string) string { name, _, _ := strings.Cut(key, "."); return name }
	var keys []string
	for _, g := range groups {
		if !slices.Contains(keys, g.Line.Key) {
			at := slices.IndexFunc(keys, func(key string) bool { return table(key) == table(g.Line.Key) }) + 1
			if at == 0 {
				at = len(keys)
			}
			keys = slices.Insert(keys, at, g.Line.Key)
		}
	}
	for i, key := range keys {
		if i == 0 || table(keys[i-1]) != table(key) {
			fmt.Fprintf(p, "\n[%s]\n", table(key))
		}
		fmt.Fprintf(p, "%s = [\n", strings.TrimPrefix(key, table(key)+"."))
		for _, g := range where(groups, func(g *Group) bool { return g.Line.Key == key }) {
			p.comment("  ", "%s: %s. For example: %s", g.Cause, g.Usage, redact.Cut(g.Example, shownBytes))
			if dir != "" {
				p.comment("  ", "  scenario: %s", filepath.Join(dir, g.File))
			} else {
				for _, s := range g.steps {
					p.comment("  ", "  %s", s.text)
				}
			}
			fmt.Fprintf(p, "  %s,\n", g.Line.toml())
		}
		p.WriteString("]\n")
	}
}

func (p *printer) staying(groups []*Group) {
	if len(groups) > 0 {
		p.WriteString("\n")
		p.comment("", "Staying:")
	}
	for _, g := range groups[:min(len(groups), shownStaying)] {
		p.comment("", "  %s: %s", g.Cause, redact.Cut(g.Subject, shownBytes))
		p.comment("", "    %s; %s", g.Usage, redact.Cut(g.Stays, 2*shownBytes))
	}
	if more := len(groups) - shownStaying; more > 0 {
		p.comment("", "  and %d more, which --json lists", more)
	}
}

func (p *printer) rest(r *Report) {
	if len(r.Open)+r.Unchecked+r.Forgotten > 0 {
		p.WriteString("\n")
	}
	if len(r.Open) > 0 {
		p.comment("", "Left out as already open: %s, which --json lists.", count(len(r.Open), "line", "lines"))
	}
	if r.Unchecked > 0 {
		p.comment("", "Not checked: %s; see --top.", count(r.Unchecked, "rarer line", "rarer lines"))
	}
	if r.Forgotten > 0 {
		p.comment("", "Counted by cause only, to bound memory: %s.", count(r.Forgotten, "rare stop", "rare stops"))
	}
}

func (u Usage) String() string {
	text := count(u.Stops, "stop", "stops") + ", " + count(u.Users, "user", "users")
	text += ", " + count(u.Projects, "project", "projects")
	if u.Approved > 0 {
		text += ", " + count(u.Approved, "approval", "approvals")
	}
	return text
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
