package classifier

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"agy-auto/internal/filelock"
	"agy-auto/sandbox/jail"
)

// Ollama abandons the loading of a model when its client leaves, so one that
// takes longer than timeout_s would never be ready. After a timeout the gate
// therefore leaves a process behind, the loader, to ask once more and wait.
const (
	loaderName = "agy-auto-load-model"
	// loadTimeout is how long Ollama itself waits for a load that makes no progress.
	loadTimeout = 5 * time.Minute
)

// Main takes over, and never returns, in a process that was started as the loader. Call it first in main, and in TestMain.
func Main() {
	if os.Args[0] != loaderName {
		return
	}
	var c Classifier
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &c.Settings) != nil {
		os.Exit(1)
	}
	c.Settings.TimeoutS = loadTimeout.Seconds()
	// A whole question also leaves the instructions in the server's prompt cache.
	if c.Ping(context.Background()) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// startLoader reports whether a loader is now running. The loader inherits a lock, so there is one at most.
func (s server) startLoader() bool {
	if s.cache.Dir == "" { // as in the loader itself
		return false
	}
	lock, err := filelock.Create(s.cache.loaderLock(s.Endpoint), 0, filelock.Exclusive|filelock.NoWait)
	if err != nil {
		return errors.Is(err, filelock.ErrHeld)
	}
	defer lock.Close()
	settings, _ := json.Marshal(s.settings) // strings and finite numbers always encode
	cmd := &exec.Cmd{
		Args: []string{loaderName, string(settings)}, Dir: "/",
		ExtraFiles: []*os.File{lock}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if cmd.Path, err = jail.Self(); err != nil || cmd.Start() != nil {
		return false
	}
	go func() { _ = cmd.Wait() }()
	return true
}
