package finder

// Use is a read or a write of a file, whose path holds no links.
type Use struct {
	Path  string
	Write bool
}
