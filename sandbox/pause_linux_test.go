package sandbox_test

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/holder"
)

// ticking starts jobs that keep starting processes, each of which adds to a file. It returns that file's size.
func (w *world) ticking() (ticks func() int64) {
	w.Helper()
	w.works(`: >ticks; for i in 1 2 3; do nohup sh -c 'while :; do /bin/echo >>ticks; (/bin/echo >>ticks &); done' >/dev/null 2>&1 & done`, "")
	return func() int64 {
		info, err := os.Stat(w.project + "/ticks")
		w.must(err)
		return info.Size()
	}
}

func (w *world) pause() *holder.Pause {
	w.Helper()
	pause, err := w.place().Pause()
	if w.must(err); pause == nil {
		w.Fatal("nothing was paused")
	}
	return pause
}

func TestNothingRunsDuringAPauseAndAllGoesOnAfterIt(t *testing.T) {
	eachBackend(t, func(w *world) {
		ticks := w.ticking()
		for range 30 {
			pause := w.pause()
			before := ticks()
			if time.Sleep(10 * time.Millisecond); ticks() != before {
				w.Fatal("a job ran during the pause")
			}
			pause.Close() // As when the hook is killed.
			w.eventually("the jobs go on", func() bool { return ticks() > before })
		}
	})
}

func TestAPauseOutlastsItsHookButEndsThoughTheFileIsNeverUsed(t *testing.T) {
	eachBackend(t, func(w *world) {
		ticks := w.ticking()
		pause := w.pause()
		w.must(pause.Until([]holder.Use{{Path: w.project + "/unused"}}))
		pause.Close()
		before := ticks()
		if time.Sleep(50 * time.Millisecond); ticks() != before {
			w.Fatal("a job ran before the file was used")
		}
		w.eventually("the jobs go on", func() bool { return ticks() > before })
	})
}

func TestAKilledHolderLeavesNothingPaused(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.background("job")
		family := w.family()
		defer w.pause().Close()
		w.must(unix.Kill(family[0], unix.SIGKILL))
		w.leavesNothing(family)
	})
}

func TestOnlyAJailWithAJobNeedsAPause(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.works("true", "")
		w.eventually("there is nothing to pause", func() bool { return !w.place().Busy() })
		if w.background("job"); !w.place().Busy() {
			w.Fatal("a jail with a job passes for empty")
		}
	})
}

func TestAJobUnderADebuggerCannotBePaused(t *testing.T) {
	eachBackend(t, func(w *world) {
		runtime.LockOSThread() // The tracer is a thread.
		defer runtime.UnlockOSThread()
		w.background("job")
		var job int
		w.eventually("the job sleeps", func() bool {
			family := w.family()
			for _, pid := range family {
				if args := procfs.Args(pid); len(args) > 0 && args[0] == "sleep" {
					job = pid
				}
			}
			return job != 0
		})
		w.must(unix.PtraceSeize(job))
		_, err := w.place().Pause()
		w.must(unix.Kill(job, unix.SIGKILL))
		_, _ = unix.Wait4(job, nil, unix.WALL, nil) // Its parent hears of its end only after its tracer.
		if err == nil || !strings.Contains(err.Error(), "debugger") {
			w.Fatalf("pausing process %d: %v", job, err)
		}
	})
}
