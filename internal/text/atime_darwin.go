package text

// KeepAccessTime does nothing: macOS has no such flag.
func KeepAccessTime(int) {}
