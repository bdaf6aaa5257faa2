package jail

import "sync"

// launches is held for reading while a command starts, and for writing during a pause, which no new command may slip past.
var launches sync.RWMutex

// Pause halts all jailed code that this process has started, until resume is called or this process ends.
// Commands that start meanwhile wait. After an error nothing is paused.
func Pause() (resume func(), err error) {
	launches.Lock()
	release, err := haltJailed()
	if err != nil {
		launches.Unlock()
		return nil, err
	}
	return func() {
		release()
		launches.Unlock()
	}, nil
}
