package finder

// AwaitUse never sees a use: macOS tells of no reads.
func AwaitUse([]Use) (used <-chan struct{}, stop func()) { return nil, func() {} }
