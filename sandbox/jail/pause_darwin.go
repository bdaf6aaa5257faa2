package jail

// haltJailed halts nothing: macOS does not tell which processes a command has left.
func haltJailed() (release func(), err error) { return func() {}, nil }
