//go:build !linux

package conformance

// cores does nothing where a process cannot choose its core.
type cores struct{}

func coresOf(place) *cores { return &cores{} }

func (*cores) share(bool) {}
