package guard

// Notify returns nil: no file events are read on macOS.
func (*Guard) Notify(func()) (stop func()) { return nil }
