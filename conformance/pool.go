package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/worker"
)

// play runs the scenarios on a pool of workers, and returns their outcomes in order.
func (s *stage) play(ctx context.Context, scenarios []*scenario.Scenario, opts *Options) ([]worker.Outcome, error) {
	// More workers than cores, so that a scenario that waits leaves no core idle.
	jobs := cmp.Or(opts.Jobs, min(runtime.GOMAXPROCS(0)*2+2, 32))
	if s.RealHost() {
		jobs = cmp.Or(opts.Jobs, min(runtime.GOMAXPROCS(0)*4, 16)) // it waits more, and takes 200 MB
	}
	if s.Model != "" {
		jobs = cmp.Or(opts.Jobs, 2) // questions that queue at the model would time out
	}
	outcomes := make([]worker.Outcome, len(scenarios))
	var next atomic.Int64
	var mu sync.Mutex
	done := 0
	pool, poolCtx := errgroup.WithContext(ctx)
	jobs = min(max(jobs, 1), len(scenarios))
	for number := range jobs {
		pool.Go(func() (err error) {
			seat := &seat{stage: s, place: worker.Place{Number: number, Of: jobs, Busy: len(scenarios) > jobs}}
			defer seat.vacate() //nolint:errcheck // its scenarios have been answered
			for i := int(next.Add(1) - 1); i < len(scenarios); i = int(next.Add(1) - 1) {
				if outcomes[i], err = seat.play(poolCtx, scenarios[i]); err != nil {
					return err
				}
				mu.Lock()
				if done++; opts.Progress != nil {
					opts.Progress(done, len(scenarios), outcomes[i].Results)
				}
				mu.Unlock()
			}
			return nil
		})
	}
	err := pool.Wait()
	return outcomes, cmp.Or(ctx.Err(), err)
}

// seat is one place in the pool. A worker that dies or hangs is replaced.
type seat struct {
	stage *stage
	place worker.Place

	kill    context.CancelFunc // nil while the seat is empty
	wait    func() error
	jobs    io.WriteCloser
	answers *json.Decoder
	stderr  bytes.Buffer
}

func (w *seat) play(ctx context.Context, played *scenario.Scenario) (worker.Outcome, error) {
	if w.kill == nil {
		if err := w.fill(ctx); err != nil {
			return worker.Outcome{}, fmt.Errorf("starting a worker: %w", errors.Join(err, w.vacate()))
		}
	}
	limit := played.Patience() * time.Duration(2*len(w.stage.Gates)*len(w.stage.Profiles))
	if len(w.stage.Layers().Settings()) > 0 {
		limit *= 5 // it may be played again and again, to find the settings behind a failure
	}
	timer := time.AfterFunc(limit, w.kill)
	out, err := w.ask(worker.Job{Scenario: played})
	if !timer.Stop() {
		err = fmt.Errorf("it did not end within %v", limit)
	}
	if err == nil {
		return out, nil
	}
	err = errors.Join(err, w.vacate())
	out = worker.Outcome{}
	for _, g := range w.stage.Gates {
		for _, profile := range w.stage.Profiles {
			res := played.NewResult(g.Gate, profile)
			res.Status, res.Message = result.Error, "the scenario's worker was lost: "+err.Error()
			out.Results = append(out.Results, res)
		}
	}
	return out, ctx.Err()
}

func (w *seat) ask(message any) (out worker.Outcome, err error) {
	if err = json.NewEncoder(w.jobs).Encode(message); err == nil {
		err = w.answers.Decode(&out)
	}
	if out.Fatal != "" {
		err = errors.New(out.Fatal)
	}
	return out, err
}

func (w *seat) fill(ctx context.Context) error {
	dir, err := os.MkdirTemp(w.stage.Dir, "worker-")
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, w.stage.Self)
	cmd.Args, cmd.Env = []string{worker.Name}, []string{"GOMAXPROCS=1", "GOGC=400", "PATH=" + w.stage.Path}
	w.stderr.Reset()
	cmd.Stderr, cmd.WaitDelay = &w.stderr, time.Second
	jobs, jobsErr := cmd.StdinPipe()
	answers, answersErr := cmd.StdoutPipe()
	if err = errors.Join(jobsErr, answersErr); err == nil {
		w.wait, err = w.stage.start(cmd, dir)
	}
	if err != nil {
		kill()
		return err
	}
	w.kill, w.jobs, w.answers = kill, jobs, json.NewDecoder(answers)
	setup := w.stage.Setup
	setup.Place = w.place
	_, err = w.ask(&setup)
	return err
}

// vacate ends the worker and returns its last words, if it had any.
func (w *seat) vacate() error {
	if w.kill == nil {
		return nil
	}
	w.jobs.Close()
	w.kill()
	w.kill = nil
	_ = w.wait() // it was killed
	if words := strings.TrimSpace(w.stderr.String()); words != "" {
		return errors.New(words)
	}
	return nil
}
