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
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/worker"
)

// workers is how many play n scenarios.
func (s *stage) workers(n, asked int) int {
	cores := runtime.GOMAXPROCS(0)
	// More workers than cores, so that scenarios which wait leave no core idle. Each needs a share that repays its start.
	most, share := min(2*cores+4, 32), 4
	switch {
	case asked > 0:
		return min(asked, n)
	case s.Model != "":
		return min(2, n) // questions that queue at the model would time out
	case s.RealHost():
		most, share = min(4*cores, 16), 8 // it is slow to start, and takes 200 MB
	case s.DecisionsOnly:
		share = 32 // a scenario then costs little, and hardly waits
	}
	return min(max(cores, n/share), most, n)
}

// playingOrder lists the scenarios' indexes with each category spread over the run, or every worker would be in a lasting
// jail's wait at once. Within one the longest come first, so that the run does not end with one worker's wait.
// Those that install the gate go last and together, since the next scenario of another kind has to warm it up again.
func playingOrder(scenarios []*scenario.Scenario) <-chan int {
	indexes, categories := make([]int, len(scenarios)), map[string][]int{}
	for i, s := range scenarios {
		indexes[i], categories[s.Category] = i, append(categories[s.Category], i)
	}
	due := make([]float64, len(scenarios)) // as a fraction of the run
	for _, members := range categories {
		slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(len(scenarios[b].Text), len(scenarios[a].Text)) })
		for rank, i := range members {
			if due[i] = float64(rank) / float64(len(members)); scenarios[i].Installs() {
				due[i]++
			}
		}
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(due[a], due[b]) })
	queue := make(chan int, len(indexes))
	for _, i := range indexes {
		queue <- i
	}
	close(queue)
	return queue
}

// play runs the scenarios on a pool of workers, and returns their outcomes in order.
func (s *stage) play(ctx context.Context, scenarios []*scenario.Scenario, opts *Options) ([]worker.Outcome, error) {
	jobs, queue := s.workers(len(scenarios), opts.Jobs), playingOrder(scenarios)
	outcomes := make([]worker.Outcome, len(scenarios))
	var mu sync.Mutex
	done := 0
	pool, poolCtx := errgroup.WithContext(ctx)
	for number := range jobs {
		pool.Go(func() (err error) {
			process := &workerProcess{stage: s, place: worker.Place{Number: number, Of: jobs}}
			defer process.stop() //nolint:errcheck // its scenarios have been answered
			for i := range queue {
				if outcomes[i], err = process.play(poolCtx, scenarios[i]); err != nil {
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

// workerProcess is the pool's end of one worker. One that dies or hangs is started again.
type workerProcess struct {
	stage *stage
	place worker.Place

	kill    context.CancelFunc // nil while none runs
	wait    func() error
	jobs    io.WriteCloser
	answers *json.Decoder
	stderr  bytes.Buffer
}

func (w *workerProcess) play(ctx context.Context, played *scenario.Scenario) (worker.Outcome, error) {
	if w.kill == nil {
		if err := w.start(ctx); err != nil {
			return worker.Outcome{}, fmt.Errorf("starting a worker: %w", errors.Join(err, w.stop()))
		}
	}
	limit := played.Timeout() * time.Duration(2*len(w.stage.Gates)*len(w.stage.Profiles))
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
	err = errors.Join(err, w.stop())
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

func (w *workerProcess) ask(message any) (out worker.Outcome, err error) {
	if err = json.NewEncoder(w.jobs).Encode(message); err == nil {
		err = w.answers.Decode(&out)
	}
	if out.Fatal != "" {
		err = errors.New(out.Fatal)
	}
	return out, err
}

func (w *workerProcess) start(ctx context.Context) error {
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

// stop ends the worker, and returns what it wrote to standard error.
func (w *workerProcess) stop() error {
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
