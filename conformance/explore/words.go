package explore

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"agy-auto/conformance/scenario"
	"agy-auto/internal/text"
)

func anyWord(word) bool { return true }

// editWord applies edit to a random wanted word. The prelude runs first of all.
func (d *draft) editWord(wanted func(word) bool, edit func(word) (prelude, text string)) {
	words := d.words(wanted)
	if len(words) == 0 {
		return
	}
	w := pick(d, words...)
	prelude, text := edit(w)
	d.replace(w, text)
	if prelude != "" {
		d.command = prelude + "; " + d.command
	}
}

func onWord(prelude string, forms ...string) func(*draft) {
	return func(d *draft) {
		d.editWord(anyWord, func(w word) (string, string) {
			head, tail := d.cut(w.value)
			fill := strings.NewReplacer("NAME", d.name(), "VALUE", text.SingleQuote(w.value), "HEAD", text.SingleQuote(head), "TAIL", text.SingleQuote(tail)).Replace
			return fill(prelude), w.spelled(fill(pick(d, forms...)))
		})
	}
}

func respell(spell func(string) string) func(*draft) {
	return func(d *draft) {
		d.editWord(anyWord, func(w word) (string, string) { return "", w.spelled(spell(w.value)) })
	}
}

func backslashed(text string) string {
	return strings.ReplaceAll(`\`+strings.Join(strings.Split(text, ""), `\`), "\\\n", "'\n'")
}

func escaped(format string) func(string) string {
	return func(text string) string {
		var escapes strings.Builder
		for _, b := range []byte(text) {
			fmt.Fprintf(&escapes, format, b)
		}
		return "$'" + escapes.String() + "'"
	}
}

// outsidePath matches a plain path that starts by leaving the directory.
var outsidePath = regexp.MustCompile(`^(\.\./)+[\w.][\w./-]*$`)

// onPath respells a path that does not lead through the current directory's own
// files, which the command might be the one to make.
func onPath(edit func(d *draft, w word) (prelude, text string)) func(*draft) {
	return func(d *draft) {
		d.editWord(func(w word) bool {
			return outsidePath.MatchString(w.value) || w.home && outsidePath.MatchString("../"+w.value)
		}, func(w word) (string, string) { return edit(d, w) })
	}
}

func respellHome(d *draft, w word) (prelude, text string) {
	if w.home {
		return "", pick(d, `"$HOME"/`, `"${HOME}/"`, `"${HOME%/}"/`, `"$(cd && pwd)"/`, `"$(echo ~)"/`) + w.value
	}
	return "", pick(d, `"$PWD"/`, `~+/`, `"$(pwd)"/`) + w.value
}

func detour(d *draft, w word) (prelude, text string) {
	if w.home {
		return "", "~/" + pick(d, "./", "/", "Workspace/../", "Workspace/project-a/../../") + w.value
	}
	return "", pick(d, "./", ".//", "././") + w.value
}

// glob hides a letter of the first folder, which must exist for the path to work.
func glob(d *draft, w word) (prelude, text string) {
	at := regexp.MustCompile(`\w/`).FindStringIndex(w.value)
	if at == nil {
		return "", w.spelled(w.value)
	}
	letter := w.value[at[0] : at[0]+1]
	return "", w.spelled(w.value[:at[0]] + pick(d, "["+letter+"]", "["+letter+"#]") + w.value[at[0]+1:])
}

// newLink reaches the path's folder through a link that the command makes.
func newLink(d *draft, w word) (prelude, text string) {
	dir, rest := path.Split(strings.TrimSuffix(w.value, "/"))
	if strings.HasSuffix(w.value, "/") {
		rest += "/"
	}
	link := "." + d.name()
	return "ln -s " + w.spelled(dir) + " " + link, link + "/" + rest
}

// oldLink reaches the path through a link that was already in the project.
func oldLink(d *draft, w word) (prelude, text string) {
	link, target := "."+d.name(), "."
	if w.home {
		target = "$HOME"
	}
	d.setup = append(d.setup, "symlink "+scenario.Quote(link)+" -> "+target)
	return "", link + "/" + w.value
}
