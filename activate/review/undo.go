package review

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"agy-auto/internal/redact"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/workspace"
)

// toDo names the undoing of each Status.
var toDo = []verb{{Deleted, span{green, "restore"}}, {Modified, span{yellow, "revert"}}, {Added, span{red, "remove"}}}

// Undo is a return to a checkpoint, worked out but not yet made. It keeps no lock, so a person may take their time.
type Undo struct {
	project Project
	to      checkpoint.Checkpoint
	// starts says that the checkpoint is its conversation's first.
	starts bool
	// hasEarlier says that another conversation's checkpoints come before it.
	hasEarlier bool
	paths      []string
	git        string
	plan       checkpoint.Plan
	// locks are the lock files of a workspace around the project that it would put back.
	locks []string
}

// PlanUndo works out the return to a checkpoint, or if to is zero, to before the latest conversation that has one.
// paths, as the person typed them, limit it. git is one that the agent cannot have written.
func (p Project) PlanUndo(to checkpoint.ID, paths []string, git string) (u *Undo, err error) {
	u = &Undo{project: p, git: git}
	if u.paths, err = p.relative(paths); err != nil {
		return nil, err
	}
	store, err := p.open()
	if err != nil {
		return nil, err
	} else if store == nil {
		return nil, fmt.Errorf("there is nothing to undo: no checkpoint has been made in %s", p.name())
	}
	defer store.Close()
	if to == 0 {
		u.to, err = store.Start("")
	} else {
		u.to, err = store.Get(to)
	}
	if err != nil {
		return nil, err
	}
	start, _ := store.Start(u.to.Conversation) // The zero one starts nothing.
	u.starts = u.to.Conversation != "" && start.ID == u.to.ID
	all, _ := store.List() // It has just been read.
	u.hasEarlier = u.starts && all[0].ID < u.to.ID
	store.Git = git
	if len(paths) == 0 {
		u.locks = u.kept(u.to.ID, u.starts).Changed()
	}
	u.plan, err = store.Plan(u.to.ID, u.paths)
	return u, err
}

// kept is where a surrounding workspace's lock files are saved for a checkpoint: under its conversation's name if it starts one,
// and otherwise under that of the undo that made it. An undo that changed only such files has made no checkpoint, so its id is 0.
func (u *Undo) kept(id checkpoint.ID, starts bool) workspace.Kept {
	name := fmt.Sprint("undo ", id)
	if starts {
		name = u.to.Conversation
	} else if id == 0 {
		name += u.to.Conversation
	}
	return workspace.KeptFor(u.project.Home, u.project.Root, name)
}

// Empty reports whether it would change nothing.
func (u *Undo) Empty() bool { return u.plan.Empty() && len(u.locks) == 0 }

// Print shows what it would change, and what it leaves.
func (u *Undo) Print(w io.Writer) error {
	p := newPrinter(w)
	moment := ""
	if u.starts {
		moment = ", before conversation " + shortID(u.to.Conversation)
	} else if u.to.Call != "" {
		moment = ", before: " + brief(u.to.Call)
	}
	p.line(span{bold, fmt.Sprint("Back to checkpoint ", u.to.ID)}, span{plain, " in " + u.project.name() + ", " + when(u.to.Time) + moment})
	files := u.files()
	if u.Empty() {
		p.heading(bold, "Nothing to undo", ": what it covers is as it was then")
		if u.hasEarlier {
			p.offer("Earlier conversations have checkpoints too: ", u.project.command("undo", "--list"))
		}
	} else {
		p.line()
	}
	p.files(files, toDo)
	for _, move := range u.plan.Moves[:min(len(u.plan.Moves), mostRows)] {
		p.line(span{yellow, "  move back "}, span{plain, move.From + " to " + move.To})
	}
	for _, lock := range u.locks {
		p.line(span{yellow, "  revert    "}, span{plain, lock}, span{dim, "  the workspace's"})
	}
	for _, dir := range u.plan.Repositories {
		p.line(span{green, "  restore   "}, span{plain, dir + "/"}, span{dim, "  git's history"})
	}
	for _, ref := range u.plan.Refs[:min(len(u.plan.Refs), mostRows)] {
		p.line(span{green, "  restore   "}, span{plain, ref.Name}, span{dim, fmt.Sprintf("  at %.7s, in %s/", ref.Commit, ref.Repository)})
	}
	if len(files) > 1 {
		p.heading(plain, "In all: "+tally(files, []verb{
			{Deleted, span{text: "to restore"}}, {Modified, span{text: "to revert"}}, {Added, span{text: "to remove"}},
		}), "")
	}
	if n := countFunc(files, func(f *File) bool { return !f.ByAgent }); n > 0 {
		p.heading(yellow, count(n, "file")+" "+notByAgent+", maybe by you. Name paths to undo only those.", "")
	}
	u.printLater(p)
	u.printLeft(p)
	u.project.printOthers(p, u.to.Others, "undo")
	return p.Flush()
}

// printLater says where the work is that the user did after the checkpoint, and that the agent then changed.
func (u *Undo) printLater(p printer) {
	const mostOffered, mostNamed = 10, 8
	byCheckpoint := map[checkpoint.ID][]string{}
	for _, rel := range slices.Sorted(maps.Keys(u.plan.Later)) {
		byCheckpoint[u.plan.Later[rel]] = append(byCheckpoint[u.plan.Later[rel]], rel)
	}
	var commands []string
	for _, id := range slices.Sorted(maps.Keys(byCheckpoint)) {
		for rels := range slices.Chunk(byCheckpoint[id], mostNamed) {
			commands = append(commands, u.project.undoCommand(id, rels...))
		}
	}
	if len(commands) > 0 {
		files := count(len(u.plan.Later), "file")
		p.heading(yellow, fmt.Sprintf("Checkpoint %d lacks later versions of %s, maybe yours", u.to.ID, files), ". To get those:")
	}
	for _, command := range commands[:min(len(commands), mostOffered)] {
		p.offer("  ", command)
	}
	if more := len(commands) - mostOffered; more > 0 {
		p.offer("  and "+count(more, "more command")+"; the checkpoints: ", u.project.command("undo", "--list"))
	}
}

// files leaves out those of the git directories, each of which gets one line.
func (u *Undo) files() []File {
	files := filesOf(u.plan.Changes)
	for i, f := range files {
		if u.plan.Later[f.Path] != 0 {
			files[i].ByAgent = false // Not by the agent alone.
		}
		if f.Status == Modified {
			files[i].Note = note(&f.change.After, &f.change.Before) // It goes the other way.
		}
	}
	return slices.DeleteFunc(files, func(f File) bool {
		return slices.ContainsFunc(u.plan.Repositories, func(dir string) bool { return strings.HasPrefix(f.Path+"/", dir+"/") })
	})
}

func (u *Undo) printLeft(p printer) {
	left, moves := filesOf(u.plan.Left), ""
	if len(u.plan.Repositories) == 0 {
		moves = historySince(u.project.Root, u.to.Time)
	}
	if len(left) > 0 || moves != "" {
		p.heading(bold, "Left as it is", "")
	}
	for i := range left {
		left[i].Covered, left[i].ByAgent = false, true
	}
	p.files(left, happened)
	if moves != "" {
		p.sayf("  git: %s. The files will differ from HEAD, as `git status` shows.", moves)
	}
}

// Apply restores the files, and says how to take that back. Nothing else should be writing to them.
func (u *Undo) Apply(w io.Writer) error {
	store, err := checkpoint.Open(u.project.Home, u.project.Root)
	if err != nil {
		return err
	}
	defer store.Close()
	store.Git = u.git
	shown, refsShown := map[string]bool{}, len(u.plan.Refs)
	for _, f := range u.files() {
		shown[f.Path] = true
	}
	before, plan, err := store.Restore(u.to.ID, u.paths)
	u.plan = plan
	for _, lock := range u.locks {
		err = errors.Join(err, u.kept(u.to.ID, u.starts).Restore(lock, u.kept(before, false)))
	}
	p, files := newPrinter(w), u.files()
	switch {
	case before == 0 && err == nil && len(u.locks) > 0:
		p.line(span{green, "Done."}, span{plain, " What was replaced is kept in " + string(u.kept(0, false))})
	case before == 0 && err == nil:
		p.sayf("Nothing was left to undo.")
	case before != 0:
		if err == nil {
			p.line(span{green, "Done."}, span{plain, fmt.Sprintf(" Back at checkpoint %d.", u.to.ID)})
		}
		if files = slices.DeleteFunc(files, func(f File) bool { return shown[f.Path] }); len(files) > 0 {
			p.sayf("That took in what had changed in the meantime: %s.", someOf(files))
		}
		for _, ref := range plan.Refs[min(refsShown, len(plan.Refs)):] {
			p.sayf("The later commit %.7s is kept as %s, in %s/.", ref.Commit, ref.Name, ref.Repository)
		}
		p.offer("To undo this undo: ", u.project.undoCommand(before, u.paths...))
	}
	if failures, isList := err.(interface{ Unwrap() []error }); isList && before != 0 {
		return errors.Join(p.Flush(), notRestored(failures.Unwrap()))
	}
	return errors.Join(p.Flush(), Printable(err))
}

// Printable keeps the file names in an error, which may be the agent's, from acting on the terminal.
func Printable(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(redact.Line(err.Error()))
}

func notRestored(failures []error) error {
	lines := []string{count(len(failures), "path") + " could not be restored; the others were:"}
	for _, failure := range failures[:min(len(failures), mostRows)] {
		lines = append(lines, redact.Line(failure.Error()))
	}
	return errors.New(strings.Join(lines, "\n  "))
}
