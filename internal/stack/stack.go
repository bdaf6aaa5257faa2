// Package stack grows the main goroutine's stack once, before any other package starts. Left to
// itself the runtime would grow it five times in a hook call, and each time page in the tables
// of every function on it: a tenth of the call's time.
//
// Go initialises packages in the order of their paths, each after its imports, so this one has none.
package stack

func init() { reserve(false) }

// reserve has a large frame, which it does not touch.
//
//go:noinline
func reserve(touch bool) {
	if touch {
		var frame [48 << 10]byte
		keep(frame[:])
	}
}

//go:noinline
func keep([]byte) {}
