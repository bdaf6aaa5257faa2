//go:build !linux

package sockdiag

import "errors"

// List needs Linux.
func List(int) ([]Listener, error) { return nil, errors.ErrUnsupported }
