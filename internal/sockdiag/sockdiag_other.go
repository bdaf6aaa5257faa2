//go:build !linux

package sockdiag

import "errors"

// Inodes needs Linux.
func Inodes(int) ([]string, error) { return nil, errors.ErrUnsupported }
