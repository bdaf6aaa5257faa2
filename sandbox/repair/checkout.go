package repair

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"agy-auto/internal/text"
)

// State is what stands at a path. The zero value is nothing.
type State struct {
	Mode fs.FileMode
	// Text is a file's contents or a link's target.
	Text string
	// Stamp is the size and time of a file whose contents cannot be read.
	Stamp [2]int64
}

// ReadState follows no link at the end of the path.
func ReadState(file string) State {
	info, err := os.Lstat(file)
	if err != nil {
		return State{}
	}
	s := State{Mode: info.Mode()}
	if s.Mode.Type() == fs.ModeSymlink {
		s.Text, err = os.Readlink(file)
	} else if !s.Mode.IsDir() {
		var data []byte
		data, err = text.ReadFile(file)
		s.Text = string(data)
	}
	if err != nil {
		s.Stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
	}
	return s
}

// Checkouts tells git's changes to guarded files from those of other code. The commands of a lasting
// jail share one, so that none undoes another's checkout. The zero value is ready.
type Checkouts struct {
	mu                sync.Mutex
	commands, running int
	// shared counts the times that a command has joined others.
	shared int
	// left holds what finished checkouts left at each path.
	left map[string]State
}

// join counts commands in and out, and forgets all when the last has gone.
func (c *Checkouts) join(commands int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if commands > 0 && c.commands > 0 {
		c.shared++
	}
	if c.commands += commands; c.commands == 0 {
		c.left = nil
	}
}

func (c *Checkouts) timesShared() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shared
}

// Alone reports whether no other command has had a process in the jail since this one started.
func (r *Repair) Alone() bool { return r.checkouts.timesShared() == r.sharedBefore }

// BeginCheckout lets a branch's own files change in a work tree, while agy's hooks are kept as they are.
// end takes the names that git changed, relative to the tree; other changes are then undone.
func (r *Repair) BeginCheckout(tree string) (end func(names []string), err error) {
	kept := r.plan.Extensions(tree)
	for i := range kept {
		kept[i] = strings.TrimPrefix(kept[i], tree+"/")
	}
	if err := r.guard.Keep(tree, kept); err != nil {
		return nil, err
	}
	c := r.checkouts
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running++; c.left == nil {
		c.left = map[string]State{}
	}
	return func(names []string) {
		defer r.guard.Check()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running--
		for _, name := range names {
			for ; name != "."; name = path.Dir(name) {
				c.left[tree+"/"+name] = ReadState(tree + "/" + name)
			}
		}
	}, nil
}

// mayChange is guard.Approved: a person approved the change, or it is a branch's own and git made it.
func (r *Repair) mayChange(file string) bool {
	r.checkouts.mu.Lock()
	left, known := r.checkouts.left[file]
	running := r.checkouts.running > 0
	r.checkouts.mu.Unlock()
	byGit := running || known && left == ReadState(file)
	return r.Approved(file) || byGit && r.plan.ComesWithBranch(file)
}
