package repair

import "path"

// GitConfig returns a repository's configuration file, less what jailed code may have added to it.
func (r *Repair) GitConfig(file string) (string, error) { return r.guard.Config(r.locate(file)) }

// SetGitConfig gives a repository the configuration that a brokered git has written.
func (r *Repair) SetGitConfig(file, text string) error {
	base, name := r.locate(file)
	return r.guard.SetConfig(base, name, text)
}

// locate splits a path at a directory that jailed code cannot replace.
func (r *Repair) locate(file string) (base, name string) {
	if project, rel, ok := r.plan.Grant.Where.Project(file); ok {
		return project, rel
	}
	return path.Dir(file), path.Base(file)
}
