package holder

import (
	"errors"
	"os"
	"slices"

	"agy-auto/internal/agy"
)

// Busy reports whether a process runs in a jail of the home that has a project which matters. A holder that hangs counts.
func Busy(home agy.Home, matters func(project string) bool) bool {
	return slices.ContainsFunc(places(placesDir(home)), func(p Place) bool {
		info, err := p.describe()
		return errors.Is(err, os.ErrDeadlineExceeded) || info.Commands > 0 && slices.ContainsFunc(info.Projects, matters)
	})
}
