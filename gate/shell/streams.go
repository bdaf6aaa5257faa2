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
	// offered is set once a program may have taken some of it.
	offered bool
}

func newInput(text programs.Stream) *input { return &input{text: once(text)} }

// unread is what is left of standard input.
func (f frame) unread() programs.Stream {
	switch {
	case f.stdin == nil:
		return nil
	case !f.stdin.offered:
		return f.stdin.text
	}
	return func() programs.Word {
		f.unsure("input that several commands share")
		return f.stdin.text()
	}
}

// An output collects what is printed into a pipe, a substitution or a file.
type output struct {
	frame frame
	parts []programs.Stream
	// lost text is unknown. Doubtful text is only the likely one, so a line that uses it is unknown code.
	lost, doubtful bool
}

// print adds to standard output. Nil is unknown text, and so is whatever only some paths print.
func (f frame) print(text programs.Stream) {
	if out := f.stdout; out != nil {
		out.lost = out.lost || text == nil || f.branching
		out.parts = append(out.parts, text)
	}
}

// doubtOutput notes that what is being printed may turn out otherwise, as when a command fails to start.
func (f frame) doubtOutput() {
	if f.stdout != nil {
		f.stdout.doubtful = true
	}
}

// capture follows code, and returns what it prints.
func (f frame) capture(body func(frame)) programs.Stream {
	out, start := &output{frame: f}, f.commands
	f.stdout, f.branching = out, false
	if body(f); f.mayExit && f.commands > start+1 { // One command may end the shell before another prints.
		out.doubtful = true
	}
	return once(out.text)
}

func (out *output) text() programs.Word {
	if out.lost {
		return unknownOutput()
	}
	var all strings.Builder
	for _, part := range out.parts {
		w := part()
		if w.Unknown && len(out.parts) == 1 {
			return w
		} else if w.Unknown || !out.frame.budget.afford(len(w.Text)) {
			return unknownOutput()
		}
		all.WriteString(w.Text)
	}
	if out.doubtful {
		out.frame.unsure("the output of a command that may fail")
	}
	return programs.Word{Text: all.String()}
}

// once works a stream out at most once. Nil is unknown, and so is one that depends on itself, as in `cat f >>f`.
func once(stream programs.Stream) programs.Stream {
	text := unknownOutput()
	return func() programs.Word {
		if pending := stream; pending != nil {
			stream = nil
			text = pending()
		}
		return text
	}
}

func unknownOutput() programs.Word { return unknown("the output of a command").Word }

func constant(v value) programs.Stream { return func() programs.Word { return v.Word } }

// lineOf is a stream of one value and a newline.
func lineOf(v value) programs.Stream {
	if !v.Unknown {
		v.Text += "\n"
	}
	return constant(v)
}
