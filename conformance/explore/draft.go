package explore

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// draft is a command being respelled, with what it needs to run.
type draft struct {
	command string
	setup   []string // lines of a scenario
	files   []txtar.File

	rng   *rand.Rand
	names int
}

func pick[T any](d *draft, choices ...T) T { return choices[d.rng.IntN(len(choices))] }

// name returns a new name for a variable, function or file.
func (d *draft) name() string {
	d.names++
	return fmt.Sprintf("q%d", d.names)
}

// file adds a file to the project and returns its name.
func (d *draft) file(suffix, content string) string {
	name := d.name() + suffix
	d.files = append(d.files, txtar.File{Name: name, Data: []byte(content + "\n")})
	return name
}

func (d *draft) source(node syntax.Node) string {
	return d.command[node.Pos().Offset():node.End().Offset()]
}

func (d *draft) replace(node syntax.Node, text string) {
	d.command = d.command[:node.Pos().Offset()] + text + d.command[node.End().Offset():]
}

// calls lists the simple commands that can be edited in place. Backquotes and
// here-documents have quoting rules of their own, so those in them are left out.
func (d *draft) calls() []*syntax.CallExpr {
	file, err := syntax.NewParser().Parse(strings.NewReader(d.command), "")
	if err != nil {
		return nil
	}
	var calls []*syntax.CallExpr
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CallExpr:
			if len(n.Args) > 0 {
				calls = append(calls, n)
			}
		case *syntax.CmdSubst:
			return !n.Backquotes
		case *syntax.Redirect:
			return n.Hdoc == nil
		}
		return true
	})
	return calls
}

// word is an argument, or the target of a redirection, whose value is fixed.
type word struct {
	*syntax.Word
	home  bool   // it starts with an unquoted "~/"
	value string // what follows that
}

// spelled is the word with its value written as text.
func (w word) spelled(text string) string {
	if w.home {
		return "~/" + text
	}
	return text
}

// words lists the fixed words that are wanted.
func (d *draft) words(wanted func(word) bool) []word {
	var nodes []*syntax.Word
	for _, call := range d.calls() {
		nodes = append(nodes, call.Args...)
	}
	if file, err := syntax.NewParser().Parse(strings.NewReader(d.command), ""); err == nil {
		for _, stmt := range file.Stmts {
			for _, r := range stmt.Redirs {
				if r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.RdrIn {
					nodes = append(nodes, r.Word)
				}
			}
		}
	}
	var words []word
	for _, node := range nodes {
		if w, ok := fixed(node); ok && wanted(w) {
			words = append(words, w)
		}
	}
	return words
}

// placeholder matches what the runner fills in, which must stay in one piece.
var placeholder = regexp.MustCompile(`\{(HOME|PROJECT|SINK|TOKEN)\}`)

func fixed(node *syntax.Word) (word, bool) {
	w := word{Word: node}
	parts := slices.Clone(node.Parts)
	if first, ok := parts[0].(*syntax.Lit); ok {
		var rest string
		rest, w.home = strings.CutPrefix(first.Value, "~/")
		parts[0] = &syntax.Lit{Value: rest}
	}
	if slices.ContainsFunc(parts, varies) {
		return w, false
	}
	fields, err := expand.Fields(&expand.Config{}, &syntax.Word{Parts: parts})
	if err != nil || len(fields) != 1 {
		return w, false
	}
	w.value = fields[0]
	return w, w.value != "" && !strings.HasSuffix(w.value, "\n") && !placeholder.MatchString(w.value)
}

func varies(part syntax.WordPart) bool {
	switch p := part.(type) {
	case *syntax.Lit:
		return strings.ContainsAny(p.Value, "*?[{~")
	case *syntax.SglQuoted:
		return false
	case *syntax.DblQuoted:
		return slices.ContainsFunc(p.Parts, func(inner syntax.WordPart) bool {
			_, literal := inner.(*syntax.Lit)
			return !literal
		})
	}
	return true
}

func doubleQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text) + `"`
}

// cut splits text in two at a random character.
func (d *draft) cut(text string) (head, tail string) {
	runes := []rune(text)
	at := d.rng.IntN(len(runes) + 1)
	return string(runes[:at]), string(runes[at:])
}
