package repair

import "slices"

// vouchForHooks picks the changed git hooks that jailed code did not write unasked: those that the user has saved over a
// read-only mount, that a person has approved, or that git has checked out.
func (m *Monitor) vouchForHooks(changed []string) (vouched []string) {
	var doubtful []string
	first := m.commands[0]
	for _, file := range changed {
		unmounted := func(r *Repair) bool { return !r.files.wasMounted(file) }
		checkedOut, byGit := m.checkedOut[file]
		switch {
		case !slices.ContainsFunc(m.commands, unmounted), byGit && checkedOut == stampOf(file):
			vouched = append(vouched, file)
		case first.indexed == nil: // The watchdog has no plan.
		case slices.ContainsFunc(m.commands, func(r *Repair) bool { return r.Approved(file) }):
			vouched = append(vouched, file)
		case !first.indexIsOpen(file):
			doubtful = append(doubtful, file)
		}
	}
	if len(doubtful) == 0 {
		return vouched
	}
	return append(vouched, first.indexed(doubtful)...)
}
