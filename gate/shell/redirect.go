package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
)

const redirectSteps = 2

// redirected follows a command with its redirections in place.
func redirected(f frame, redirs []*syntax.Redirect, st *state, body func(frame) flow) flow {
	if len(redirs) == 0 {
		return body(f)
	}
	r := redirection{command: command{f, st}}
	for _, redir := range redirs {
		if f.spend(redirectSteps) {
			r.apply(redir)
		}
	}
	result := body(r.frame)
	if r.written != nil {
		p := r.process(">")
		p.Wrote(r.file, r.written.text)
		p.exit()
	}
	if r.mayFail {
		f.doubtOutput()
		return result.plus(fails(st))
	}
	return result
}

// A redirection is the opening of one statement's files. It changes the streams of its frame.
type redirection struct {
	command
	// file is the one that standard output goes to, and written what it will hold.
	file    programs.Word
	written *output
	mayFail bool
}

func (r *redirection) apply(redir *syntax.Redirect) {
	standard := redir.N == nil || redir.N.Value == "1" && redir.Op != syntax.RdrIn
	switch redir.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		r.readFrom(standard, newInput(constant(r.expander(r.st).heredoc(redir))))
	case syntax.WordHdoc:
		r.readFrom(standard, newInput(lineOf(r.expander(r.st).text(redir.Word))))
	default:
		targets := r.expander(r.st).fields(redir.Word)
		r.mayFail = r.mayFail || len(targets) != 1
		if r.dialect == posix && (len(targets) != 1 || targets[0].glob != "") {
			r.unsure("a redirection that sh neither splits nor matches")
		}
		for _, target := range targets {
			r.open(redir.Op, target, standard)
		}
	}
}

func (r *redirection) readFrom(standard bool, in *input) {
	if r.dialect == zsh && r.stdin != nil {
		r.unsure("a second input, which zsh reads too")
	}
	if standard {
		r.stdin = in
	}
}

func (r *redirection) open(op syntax.RedirOperator, target value, standard bool) {
	duplicates := op == syntax.DplIn || op == syntax.DplOut
	if duplicates && (target.isNumber() || target.is("-")) {
		r.doubtOutput() // Error messages may join the output, or the output them.
		if standard && op == syntax.DplOut && !target.is("1") {
			r.stdout = nil
		}
		return
	}
	if r.openSocket(target) {
		r.mayFail = true
		r.readFrom(standard && op == syntax.RdrIn, newInput(nil))
		return
	}
	p := r.process(op.String())
	defer p.exit()
	if op == syntax.RdrIn || op == syntax.DplIn || op == syntax.RdrInOut {
		r.openInput(p, target.Word, standard)
	}
	if op != syntax.RdrIn && op != syntax.DplIn {
		r.openOutput(p, op, target.Word, standard)
	}
}

func (r *redirection) openInput(p *process, target programs.Word, standard bool) {
	p.Touch(target, programs.Access{Kind: effect.Read})
	at, in := p.locate(target, true), newInput(p.open(target, true))
	if _, isDescriptor := descriptorNamed(at); isDescriptor {
		r.unsure("the descriptor " + target.Text)
	} else {
		changed := r.files.changedRights || r.files.Noted(at.Text) || r.parallel
		r.mayFail = r.mayFail || changed || at.Unknown || !r.files.Permits(at.Text, vfs.Read)
		in.file = &at
	}
	r.readFrom(standard, in)
}

func (r *redirection) openOutput(p *process, op syntax.RedirOperator, target programs.Word, standard bool) {
	p.Touch(target, programs.Access{Kind: effect.Write})
	at := p.locate(target, true)
	r.mayFail = r.mayFail || at.Text != "/dev/null"
	// zsh writes to a pipe and a file at once.
	if _, isDescriptor := descriptorNamed(at); isDescriptor || r.dialect == zsh && standard {
		r.print(nil)
	}
	if !standard {
		return
	}
	r.file, r.written = at, &output{frame: r.frame, lost: op == syntax.RdrAll || op == syntax.AppAll}
	if op == syntax.AppOut && (at.Unknown || r.files.Kind(at.Text) != vfs.Absent) {
		r.written.parts = []programs.Stream{p.open(target, true)}
	}
	r.stdout, r.branching = r.written, false
}

// openSocket handles bash's /dev/tcp/HOST/PORT. A socket works both ways, however it was opened.
func (r *redirection) openSocket(target value) bool {
	text := target.Text
	if target.Unknown {
		text = target.Prefix
	}
	if !strings.HasPrefix(text, "/dev/tcp/") && !strings.HasPrefix(text, "/dev/udp/") {
		return false
	}
	e := effect.Effect{Kind: effect.Send, Detail: brief(target.Text)}
	if !target.Unknown {
		e.Host = strings.ToLower(strings.Replace(text[len("/dev/tcp/"):], "/", ":", 1))
	}
	r.emit(e)
	return true
}

// descriptorNamed recognises the resolved paths that name a descriptor.
func descriptorNamed(path programs.Word) (fd int, ok bool) {
	if path.Unknown {
		return 0, false
	}
	for fd, name := range [...]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"} {
		if path.Text == name {
			return fd, true
		}
	}
	for _, dir := range [...]string{"/dev/fd/", "/proc/self/fd/"} {
		if number, ok := strings.CutPrefix(path.Text, dir); ok {
			fd, err := strconv.Atoi(number)
			return fd, err == nil
		}
	}
	return 0, false
}

func (x *expander) heredoc(redir *syntax.Redirect) value {
	if redir.Hdoc == nil {
		return known("")
	}
	delimiter := redir.Word.Lit()
	quoted := delimiter == "" || strings.Contains(delimiter, `\`)
	var w pieces
	for _, part := range redir.Hdoc.Parts {
		switch lit, ok := part.(*syntax.Lit); {
		case !ok:
			w = x.part(w, part, true)
		case quoted:
			w = x.add(w, known(lit.Value), true)
		default:
			w = x.add(w, known(unescapeOnly(lit.Value, "$`\\")), true)
		}
	}
	text := x.join(w)
	if redir.Op == syntax.DashHdoc && !text.Unknown {
		var stripped strings.Builder
		for line := range strings.Lines(text.Text) {
			stripped.WriteString(strings.TrimLeft(line, "\t"))
		}
		return known(stripped.String())
	}
	return text
}
