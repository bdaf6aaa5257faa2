package finder

// Live watches nothing on macOS, where kqueue would take a descriptor for each directory. Each search is made afresh.
type Live struct{}

// NewLive returns one.
func NewLive() *Live { return &Live{} }

// Run is Search.Run.
func (*Live) Run(s Search) (Result, error) { return s.Run() }

// WatchFiles reports that it cannot.
func (*Live) WatchFiles([]string) bool { return false }

// Changed never tells of anything.
func (*Live) Changed() <-chan struct{} { return nil }

// Close does nothing.
func (*Live) Close() {}
