package review

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"agy-auto/internal/activity"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/checkpoint"
)

var happened = []verb{{Added, span{green, "added"}}, {Modified, span{yellow, "modified"}}, {Deleted, span{red, "deleted"}}}

// Print writes the report for a person. The diffs come first, so that the summary is what stays on the screen.
func (r *Report) Print(w io.Writer) error {
	p, c := newPrinter(w), r.Conversation
	if c == nil {
		r.project.printNone(p)
		return p.Flush()
	}
	r.printDiffs(p)
	p.line(span{bold, "Conversation " + shortID(c.ID, r.all...)}, span{plain, " in " + r.project.name() + ", started " + when(c.Started)})
	r.printFiles(p)
	r.printRemovals(p)
	p.events("Guarded files", r.Guarded, p.guarded)
	p.events("Denied", r.Denied, p.denial)
	p.events("Withheld by the jail", r.Withheld, p.withheld)
	opens := slices.ContainsFunc(slices.Concat(r.Guarded, r.Denied, r.Withheld), func(e Event) bool { return e.Opens != "" })
	if opens || r.Undo != "" {
		p.line()
	}
	if opens {
		p.line(span{dim, "Policy lines go in ~" + strings.TrimPrefix(r.project.Home.PolicyFile(), string(r.project.Home))})
	}
	switch {
	case r.Undo != "" && c.next != 0:
		p.offer("To take the files back to before it, later conversations' changes too: ", r.Undo)
	case r.Undo != "":
		p.offer("To take the files back: ", r.Undo)
	case len(r.all) > 1:
		p.offer("The other conversations: ", r.project.command("review", "--list"))
	}
	r.project.printOthers(p, c.OtherProjects, "review")
	return p.Flush()
}

// printOthers offers the same command for a conversation's other workspaces.
func (p Project) printOthers(out printer, others []string, command string) {
	for _, root := range others {
		out.offer("The conversation has another workspace: ", Project{p.Home, root, p.Here}.command(command))
	}
}

func (p Project) printNone(out printer) {
	out.sayf("No conversation has been recorded in %s yet.", p.name())
}

func (r *Report) printFiles(p printer) {
	files := slices.DeleteFunc(slices.Clone(r.Files), func(f File) bool { return f.isRebuildable() })
	switch {
	case r.Conversation.Checkpoint == 0:
		p.heading(bold, "No checkpoint", ": it ran nothing that changes files, or its checkpoints were off or are gone")
	case len(files) == 0:
		p.heading(bold, "No files changed", "")
	default:
		p.heading(bold, "Files", ": "+tally(files, happened))
		p.files(files, happened)
	}
	if len(files) < len(r.Files) {
		rebuildable := slices.DeleteFunc(slices.Clone(r.Files), func(f File) bool { return !f.isRebuildable() })
		p.line(span{dim, "  Also changed, and left to be rebuilt: " + someOf(rebuildable)})
	}
}

func (r *Report) printRemovals(p printer) {
	const mostCalls, mostFiles = 10, 8
	if len(r.Removed) > 0 {
		p.heading(alarm, "Your uncommitted work was removed", "")
	}
	for _, removal := range r.Removed[:min(len(r.Removed), mostCalls)] {
		p.sayf("  %s", cmp.Or(brief(removal.Call), "A call"))
		listed := removal.Files[:min(len(removal.Files), mostFiles)]
		for _, loss := range listed {
			p.line(span{red, fmt.Sprintf("    %-9s ", loss.How)}, span{plain, loss.Path})
		}
		if more := len(removal.Files) + removal.More - len(listed); more > 0 {
			p.line(span{dim, "    and " + count(more, "more file")})
		}
		p.offer("    To bring it back: ", removal.Undo)
	}
	p.more(len(r.Removed) - mostCalls)
}

func (p printer) events(title string, events []Event, show func(Event)) {
	const most = 15
	if len(events) > 0 {
		p.heading(bold, title, "")
	}
	for _, e := range events[:min(len(events), most)] {
		show(e)
		p.opens(e.Opens)
	}
	p.more(len(events) - most)
}

// opens shows each key after its table's header, as the manual does.
func (p printer) opens(toml string) {
	lead, table := "    To allow it: ", ""
	for line := range strings.Lines(toml) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") && !strings.Contains(line, "=") {
			table = line + " "
		} else if line != "" {
			p.offer(lead, table+line)
			lead = "            and: "
		}
	}
}

func (p printer) more(n int) {
	if n > 0 {
		p.line(span{dim, fmt.Sprintf("  and %d more, which --json lists", n)})
	}
}

func times(e Event) span {
	if e.Count == 1 {
		return span{}
	}
	return span{dim, fmt.Sprintf("  %d times", e.Count)}
}

func (p printer) detail(text string) {
	if text != "" {
		p.line(span{dim, "    " + redact.Cut(text, 400)})
	}
}

func (p printer) guarded(e Event) {
	what := span{yellow, "  appeared  "}
	if e.Kind == activity.TakenOut {
		what = span{red, "  taken out "}
	}
	p.line(what, span{plain, e.Subject}, times(e))
	p.detail(e.Detail)
}

func (p printer) denial(e Event) {
	var state span
	if e.Approved {
		state = span{green, "  approved later"}
	} else if e.Forbidden {
		state = span{red, "  never allowed"}
	}
	p.line(span{plain, "  " + cmp.Or(brief(e.Call), "A malformed call")}, times(e), state)
	if e.Rule != "" {
		e.Detail += " (rule " + e.Rule + ")"
	}
	p.detail("It " + e.Detail)
}

func (p printer) withheld(e Event) {
	p.line(span{plain, "  " + e.Subject}, times(e))
	p.detail(e.Detail)
	if e.Failed {
		p.line(span{red, "    Then this failed: "}, span{plain, brief(e.Call)})
	} else if e.Call != "" {
		p.detail("Asked for by: " + brief(e.Call))
	}
}

func (r *Report) printDiffs(p printer) {
	left := 0
	for _, f := range r.Files {
		switch {
		case f.NotShown == tooMany:
			left++
		case f.NotShown != "":
			p.line(span{bold, f.Path}, span{dim, "  not shown: " + f.NotShown})
			p.line()
		case f.Diff != "":
			p.diff(f.Diff)
			p.line()
		}
	}
	if left > 0 {
		p.offer(fmt.Sprintf("No diff is shown for %s. To choose: ", count(left, "more file")), r.project.command("review", "--diff", "PATH..."))
		p.line()
	}
	if r.masked {
		p.line(span{dim, "What looks like a secret is masked; in your own terminal, --show-secrets shows it."})
		p.line()
	}
}

func (p printer) diff(diff string) {
	// Carriage returns are spelled out only where some lines have one and others not.
	body := strings.Count(diff, "\n+") + strings.Count(diff, "\n-") + strings.Count(diff, "\n ") - 1
	if strings.Count(diff, "\r\n") == body {
		diff = strings.ReplaceAll(diff, "\r\n", "\n")
	}
	for i, line := range strings.Split(strings.TrimSuffix(diff, "\n"), "\n") {
		s := plain
		switch {
		case i < 2:
			s = bold
		case strings.HasPrefix(line, "@"):
			s = cyan
		case strings.HasPrefix(line, "+"):
			s = green
		case strings.HasPrefix(line, "-"):
			s = red
		}
		parts := strings.Split(line, "\t")
		for i := range parts {
			parts[i] = redact.Line(parts[i])
		}
		p.write(s, strings.Join(parts, "\t"))
		p.line()
	}
}

// PrintConversations lists them, the latest last.
func (p Project) PrintConversations(w io.Writer, all []*Conversation) error {
	out := newPrinter(w)
	for _, c := range all {
		out.line(span{bold, fmt.Sprintf("%-8s", shortID(c.ID, all...))}, span{dim, fmt.Sprintf("  %15s  ", when(c.Started))}, span{plain, brief(c.FirstCall)})
	}
	if len(all) == 0 {
		p.printNone(out)
	} else {
		out.line()
		out.offer("To see one: ", p.command("review", "--conversation", "ID"))
	}
	return out.Flush()
}

// PrintCheckpoints lists them, the latest last, each with the call that followed it.
func (p Project) PrintCheckpoints(w io.Writer) error {
	store, err := p.open()
	if err != nil {
		return err
	}
	var all []checkpoint.Checkpoint
	if store != nil {
		all, err = store.List()
		store.Close() // A pager must not hold the lock.
	}
	out, conversation := newPrinter(w), ""
	for i, c := range all {
		followed := span{dim, "after the call above"}
		if c.Conversation != "" && c.Conversation != conversation {
			followed.text = "at its start"
			if conversation = c.Conversation; i > 0 {
				out.line()
			}
			out.line(span{bold, "Conversation " + shortID(conversation)})
		}
		if c.Call != "" {
			followed = span{plain, "before: " + brief(c.Call)}
		}
		out.line(span{cyan, fmt.Sprintf("%6d", c.ID)}, span{dim, fmt.Sprintf("  %15s  ", when(c.Time))}, followed)
	}
	if len(all) > 0 {
		out.line()
		out.offer("To go back to one: ", p.command("undo", "--to", "ID"))
	} else if err == nil {
		out.sayf("No checkpoint has been made in %s yet.", p.name())
	}
	return errors.Join(err, out.Flush())
}
