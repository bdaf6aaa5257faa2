package checkpoint

// watcher watches nothing on macOS, where kqueue would take a descriptor for each file.
type watcher struct{}

func newWatcher() *watcher       { return nil }
func (*watcher) add(int, string) {}
func (*watcher) watches() bool   { return false }
func (*watcher) take() *marks    { return nil }
func (*watcher) close()          {}
