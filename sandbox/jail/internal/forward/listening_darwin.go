package forward

import "errors"

// No jail on macOS has a loopback of its own.
func listeningPorts(Sockets) ([]int, error) { return nil, errors.ErrUnsupported }
