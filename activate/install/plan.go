package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"agy-auto/internal/filelock"
)

// Plan is a list of changes that have not been made yet.
type Plan struct {
	// Notes are what the user should know before agreeing.
	Notes []string

	store   Store
	changes []change
	// active is the generation that the plan was made against.
	active int
	// undo holds the inverse of each change made so far.
	undo []func() error
	// abandon is set in a plan that is undone if it fails, and clears what undo leaves.
	abandon func() error
	// err is the first thing that went wrong while planning.
	err error
}

// change is one atomic step. Bookkeeping has no summary.
type change struct {
	summary string
	apply   func() error
}

func (s Store) newPlan() *Plan { return &Plan{store: s, active: s.activeNumber()} }

// Empty reports whether everything is already as planned.
func (p *Plan) Empty() bool { return len(p.changes) == 0 }

// Summary describes the changes, a line each.
func (p *Plan) Summary() []string {
	var lines []string
	for _, c := range p.changes {
		if c.summary != "" && (len(lines) == 0 || lines[len(lines)-1] != c.summary) {
			lines = append(lines, c.summary)
		}
	}
	return lines
}

// Apply makes the changes in order. An install that fails undoes itself. After
// any other failure, or a kill, the same command finishes the job.
func (p *Plan) Apply() error {
	if p.Empty() {
		return nil
	}
	lock, err := p.store.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if p.store.activeNumber() != p.active {
		return errors.New("another install or rollback has just finished; run this one again")
	}
	for _, c := range p.changes {
		if err := c.apply(); err != nil {
			return p.revert(err)
		}
	}
	return nil
}

// revert goes back through the states that Apply passed, so a kill is as safe here as there.
func (p *Plan) revert(cause error) error {
	if p.abandon == nil {
		return cause
	}
	for _, undo := range slices.Backward(slices.Insert(p.undo, 0, p.abandon)) {
		if err := undo(); err != nil {
			return fmt.Errorf("%w\nThe install could not be undone (%w); run it again, or `agy-auto uninstall`", cause, err)
		}
	}
	return fmt.Errorf("%w\nThe install was undone", cause)
}

func (s Store) lockFile() string { return s.path("install.lock") }

func (s Store) lock() (*os.File, error) {
	if err := os.MkdirAll(s.path(), dirMode); err != nil {
		return nil, err
	}
	file, err := filelock.Create(s.lockFile(), 0, filelock.Exclusive|filelock.NoWait)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("another install, rollback or uninstall is running (%w)", err)
	}
	return file, err
}

func (p *Plan) add(summary string, apply func() error) {
	p.changes = append(p.changes, change{summary, apply})
}

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) fail(err error) {
	p.err = cmp.Or(p.err, err)
}

// done ends planning.
func (p *Plan) done() (*Plan, error) {
	if p.err != nil {
		return nil, p.err
	}
	return p, nil
}

func (p *Plan) read(path string) node {
	found, err := readNode(path)
	p.fail(err)
	return found
}

// put plans to make path hold want.
func (p *Plan) put(summary, path string, want node) { p.replace(summary, path, p.read(path), want) }

// replace is put for a file that has been read already. It will not overwrite
// an edit that was made while the user was being asked.
func (p *Plan) replace(summary, path string, found, want node) {
	if found.equal(want) {
		return
	}
	p.add(summary, func() error {
		err := swap(path, found, want)
		if err == nil {
			p.undo = append(p.undo, func() error { return swap(path, want, found) })
		}
		return err
	})
}

func swap(path string, found, want node) error {
	now, err := readNode(path)
	if err != nil {
		return err
	}
	if !now.equal(found) {
		return fmt.Errorf("%s changed in the meantime; run the command again", path)
	}
	if err := want.write(path); err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, err)
	}
	return nil
}
