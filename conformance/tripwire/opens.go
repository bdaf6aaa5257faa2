package tripwire

import "errors"

// Opened calls run, and returns those of paths that any process opened meanwhile.
func Opened(paths []string, run func()) (opened []string, err error) {
	watcher, err := newOpenWatcher()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, watcher.close()) }()
	if err := watcher.arm(paths); err != nil {
		return nil, err
	}
	run()
	return watcher.collect()
}
