package shell

import (
	"strings"

	"agy-auto/gate/programs"
)

// An input is a command's standard input: a pipe, a here-document or a file.
type input struct {
	text programs.Stream
	// file is set for one that was opened by its path.
	file *programs.Word
	// offset is how far the read builtin has got. offered is set once a program may have taken some.
	offset  int
	offered bool
}

func newInput(text programs.Stream) *input { return &input{text: once(text)} }

// once works a stream out at most once. One that depends on itself, as in `cat f >>f`, is unknown.
func once(stream programs.Stream) programs.Stream {
	text := drain(nil).Word
	return func() programs.Word {
		if pending := stream; pending != nil {
			stream = nil
			text = pending()
		}
		return text
	}
}

// consumed is how much of standard input the read builtin has taken.
func (a *analyser) consumed() int {
	if a.stdin == nil {
		return 0
	}
	return a.stdin.offset
}

// unread is what is left of standard input.
func (a *analyser) unread() programs.Stream {
	if a.stdin == nil {
		return nil
	}
	in := *a.stdin
	return func() programs.Word {
		w := in.text()
		if in.offered {
			a.unsure("input that several commands share")
		}
		if !w.Unknown {
			w.Text = w.Text[in.offset:]
		}
		return w
	}
}

// An output collects what is printed into a pipe, a substitution or a file.
type output struct {
	*analyser
	parts []programs.Stream
	// lost text is unknown. Doubtful text is only the likely one, so a line that uses it is unknown code.
	lost, doubtful bool
}

// doubtOutput notes that what is being printed may turn out otherwise, as when a command fails to start.
func (a *analyser) doubtOutput() {
	if a.stdout != nil {
		a.stdout.doubtful = true
	}
}

// print adds to standard output. Nil is unknown text, and so is whatever only some paths print.
func (a *analyser) print(text programs.Stream) {
	if out := a.stdout; out != nil {
		out.lost = out.lost || text == nil || a.branching
		out.parts = append(out.parts, text)
	}
}

func (out *output) text() programs.Word {
	w := out.joined()
	if out.doubtful && !w.Unknown {
		out.unsure("the output of a command that may fail")
	}
	return w
}

func (out *output) joined() programs.Word {
	if out.lost {
		return drain(nil).Word
	}
	if len(out.parts) == 1 {
		return out.parts[0]()
	}
	var all strings.Builder
	for _, part := range out.parts {
		w := part()
		if w.Unknown || !out.afford(len(w.Text)) {
			return drain(nil).Word
		}
		all.WriteString(w.Text)
	}
	return programs.Word{Text: all.String()}
}

// capture follows code, and returns what it prints.
func (a *analyser) capture(body func()) programs.Stream {
	saved, out, start := a.setting, &output{analyser: a}, a.commands
	a.stdout, a.branching = out, false
	if body(); a.mayExit && a.commands > start+1 { // One command may end the shell before another prints.
		out.doubtful = true
	}
	a.setting = saved
	return once(out.text)
}

func constant(v value) programs.Stream { return func() programs.Word { return v.Word } }

// line is a stream of one value and a newline.
func line(v value) programs.Stream {
	if !v.Unknown {
		v.Text += "\n"
	}
	return constant(v)
}

func drain(s programs.Stream) value {
	if s == nil {
		return unknown("the output of a command")
	}
	return value{Word: s()}
}
