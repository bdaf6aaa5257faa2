//go:build !linux

package worker

// cores does nothing where a process cannot choose its core.
type cores struct{}

func coresOf(Place) *cores { return &cores{} }

func (*cores) share(bool) {}
